//! Workgroups that wait for each other.

use setclash_standin::{Level, Report};

use crate::snippet::Snippet;

const MOST_POLLS: u32 = 3000;
/// Each target, the bit that bypasses its L1, and the workgroup that comes next on the first one's die.
const TARGETS: [(&str, &str, u32); 2] = [("gfx908", "glc", 1), ("gfx942", "sc1", 8)];

/// Workgroup `writer` loads a line and sets word 0 of `out`. Workgroup `reader` waits for that, loads
/// the line too, and puts its number of polls in word 1.
fn pair(target: &str, bypass: &str, writer: u32, reader: u32) -> Snippet {
    let body = format!(
        "
    v_mov_b32 v1, 0
    s_cmp_eq_u32 s2, {reader}
    s_cbranch_scc1 .Lreader
    s_cmp_lg_u32 s2, {writer}
    s_cbranch_scc1 .Lend
    global_load_dword v2, v1, s[4:5]
    s_waitcnt vmcnt(0)
    v_mov_b32 v2, 1
    global_store_dword v1, v2, s[6:7]
    s_branch .Lend
.Lreader:
    s_mov_b32 s8, 0
.Lpoll:
    global_load_dword v2, v1, s[6:7] {bypass}
    s_add_u32 s8, s8, 1
    s_waitcnt vmcnt(0)
    v_cmp_ne_u32 vcc, 0, v2
    s_cbranch_vccnz .Lload
    s_cmp_lt_u32 s8, {MOST_POLLS}
    s_cbranch_scc1 .Lpoll
.Lload:
    global_load_dword v2, v1, s[4:5]
    v_mov_b32 v3, s8
    global_store_dword v1, v3, s[6:7] offset:4
.Lend:
    s_waitcnt vmcnt(0)"
    );
    Snippet::new(target, &body, |_| {})
}

/// The unit and the level of each load of the line.
fn loads(pair: &Snippet, report: &Report) -> Vec<(usize, Level)> {
    let loads = report.accesses.iter().filter(|access| access.address == pair.buffer);
    loads.map(|load| (load.unit, load.level)).collect()
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn a_workgroup_that_polls_sees_the_flag_whichever_is_dealt_first() {
    for (target, bypass, neighbour) in TARGETS {
        // The first workgroup is on unit 1. A reader gives way at its second poll.
        for (writer, reader, polls, units) in [(0, neighbour, 1, [1, 0]), (neighbour, 0, 3, [0, 1])]
        {
            let mut pair = pair(target, bypass, writer, reader);
            let report = pair.run(16, 1);
            assert_eq!(pair.words(pair.out), [1, polls], "{target}");
            assert_eq!(loads(&pair, &report), [(units[0], Level::Memory), (units[1], Level::L2)]);
        }
    }
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn a_reader_on_another_die_sees_the_flag_but_not_the_line() {
    let mut pair = pair("gfx942", "sc1", 1, 0);
    let report = pair.run(16, 1);
    assert_eq!(pair.words(pair.out), [1, 3]);
    assert_eq!(loads(&pair, &report), [(1, Level::Memory); 2]);
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn one_at_a_time_the_wait_gives_up() {
    for (target, bypass, neighbour) in TARGETS {
        let mut pair = pair(target, bypass, neighbour, 0);
        pair.gpu.runs_one_at_a_time = true;
        let report = pair.run(16, 1);
        assert_eq!(pair.words(pair.out), [1, MOST_POLLS], "{target}");
        assert_eq!(loads(&pair, &report), [(1, Level::Memory), (0, Level::L2)]);
    }
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn sleepers_take_turns_and_keep_their_own_clocks() {
    let load = "global_load_dword v2, v1, s[4:5] glc\ns_waitcnt vmcnt(0)";
    let body = format!("v_lshlrev_b32 v1, 2, v0\n{load}\ns_sleep 2\ns_barrier\n{load}");
    let mut snippet = Snippet::new("gfx908", &body, |_| {});
    let accesses = snippet.run(2, 65).accesses;
    // The first lane of each wave. Unit 1 misses, and unit 0 then hits.
    let firsts = accesses.iter().filter(|access| access.address % 256 == 0);
    let seen =
        firsts.map(|load| (load.unit, load.address % 512 / 256, load.issued - accesses[0].issued));
    // After the load: the wait's 4 cycles, then the sleep's 128 and 4.
    let (slow, fast) = (545 + 136, 265 + 136);
    let before = [(1, 0, 0), (0, 0, 0), (1, 1, 0), (0, 1, 0)];
    let after = [(1, 0, slow), (1, 1, slow), (0, 0, fast), (0, 1, fast)];
    assert_eq!(Vec::from_iter(seen), [before, after].concat());
}
