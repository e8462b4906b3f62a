//! The planted caches, and the instructions that probe them, as a kernel sees them.

use setclash_standin::{Geometry, Groups, Level, Report, TARGETS};

use crate::snippet::Snippet;

const LOAD: &str = "global_load_dword v2, v1, s[4:5]";
const WAIT: &str = "s_waitcnt vmcnt(0)";

fn levels(report: &Report) -> Vec<Level> {
    report.accesses.iter().map(|access| access.level).collect()
}

fn cycles(report: &Report) -> Vec<u64> {
    report.accesses.iter().map(|access| access.completed - access.issued).collect()
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn each_unit_has_its_own_l1_for_one_dispatch() {
    use Level::{L1, L2, Memory};
    let mut snippet = Snippet::new("gfx908", &format!("v_mov_b32 v1, 0\n{LOAD}\n{WAIT}"), |_| {});
    assert_eq!(levels(&snippet.run(4, 1)), [Memory, L2, L1, L1]);
    assert_eq!(levels(&snippet.run(4, 1)), [L2, L2, L1, L1]);
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn lanes_fill_each_short_line_of_l1_with_one_request_to_l2() {
    use Level::{L1, L2, Memory};
    // Two lanes, 32 bytes apart, in a line of L2 that has 128.
    let body = format!("v_lshlrev_b32 v1, 5, v0\n{LOAD}\n{WAIT}\n{LOAD} offset:32\n{WAIT}");
    let mut snippet = Snippet::new("gfx942", &body, |caches| {
        caches.l1 = Geometry { line: 32, interleave: 32, ..caches.l1 }
    });
    let report = snippet.run(1, 2);
    assert_eq!(levels(&report), [Memory, Memory, L1, L2]);
    assert_eq!((report.channels[0].hits, report.channels[0].misses), (1, 1));
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn neighbouring_lanes_fill_a_sector_together() {
    // Each lane stores 16 bytes. Then all load one word of the second line.
    let body = format!(
        "v_lshlrev_b32 v1, 4, v0
        .irp n, 4, 5, 6, 7
        v_mov_b32 v\\n, 0
        .endr
        global_store_dwordx4 v1, v[4:7], s[4:5]
        v_mov_b32 v1, 64
        {LOAD}
        {WAIT}"
    );
    for (lanes, level) in [(5, Level::Memory), (6, Level::L2)] {
        let mut snippet = Snippet::new("gfx908", &body, |caches| {
            (caches.writes.sector, caches.writes.through) = (32, true)
        });
        let report = snippet.run(1, lanes);
        assert_eq!((levels(&report).pop(), report.writes), (Some(level), 2));
    }
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn units_share_an_l2_by_the_order_of_their_ids() {
    let body = format!("v_mov_b32 v1, 0\n{LOAD}\n{WAIT}");
    // With four shader engines, ids ascend over units 0, 4, 1, 5, 2 and 3. Those are in groups 0, 1,
    // 1, 0, 0 and 1.
    let mut snippet = Snippet::new("gfx906", &body, |caches| caches.groups.count = 2);
    snippet.gpu.dealing.units = 6;
    let mut finds_the_line_of_unit_0 = |unit| {
        snippet.gpu.flush_l2();
        let [_, report] = [0, unit].map(|unit| {
            snippet.gpu.dealing.next_unit = unit;
            snippet.run(1, 1)
        });
        levels(&report) == [Level::L2]
    };
    let sharers = (0..6).filter(|&unit| finds_the_line_of_unit_0(unit));
    assert_eq!(Vec::from_iter(sharers), [0, 2, 5]);
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn a_home_in_another_group_costs_more() {
    let (load, atomic) = (&format!("{LOAD} glc")[..], "global_atomic_add v2, v1, v0, s[4:5] glc");
    let steps = [load, load, atomic, load, load].map(|step| format!("{step}\n{WAIT}\n")).concat();
    let mut snippet = Snippet::new("gfx908", &format!("v_mov_b32 v1, 0x1000\n{steps}"), |caches| {
        caches.groups = Groups { count: 2, is_mirrored: true }
    });
    // The line's home is group 1, which has unit 1.
    snippet.gpu.dealing.next_unit = 0;
    assert_eq!(cycles(&snippet.run(1, 1)), [745, 265, 465, 465, 265]);
    assert_eq!(cycles(&snippet.run(1, 1)), [265; 5]);
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn every_target_runs_wide_stores_atomics_with_results_comparisons_and_sleep() {
    for target in TARGETS.iter().map(|target| target.name) {
        let returns = match target {
            "gfx942" | "gfx950" => "sc0",
            "gfx1200" | "gfx1201" => "th:TH_ATOMIC_RETURN",
            _ => "glc",
        };
        let body = format!(
            "s_cmp_eq_u32 3, 4
            s_cselect_b32 s8, 11, 10
            s_cmp_lg_u32 3, 4
            s_cselect_b32 s9, 21, 20
            s_cmp_lt_u32 -1, 4
            s_cselect_b32 s10, 31, 30
            s_cmp_ge_u32 4, 4
            s_cselect_b32 s11, 41, 40
            v_mov_b32 v4, s8
            v_mov_b32 v5, s9
            v_mov_b32 v6, s10
            v_mov_b32 v7, s11
            global_store_dwordx4 v0, v[4:7], s[4:5]
            s_sleep 3
            global_atomic_add v2, v0, v5, s[4:5] {returns}
            {WAIT}
            global_store_dword v0, v2, s[6:7]"
        );
        let mut snippet = Snippet::new(target, &body, |caches| caches.writes.through = true);
        let report = snippet.run(1, 1);
        assert_eq!(snippet.words(snippet.buffer), [31, 21, 30, 41], "{target}");
        assert_eq!((snippet.words(snippet.out), report.writes), ([10], 2), "{target}");
        assert_eq!(cycles(&report), [545, 265, 545], "{target}");
        assert_eq!(report.accesses[1].issued - report.accesses[0].issued, 4 + 3 * 64 + 4);
    }
}
