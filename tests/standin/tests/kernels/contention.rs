//! Waves of one workgroup that overlap in time, and hold each other up.

use setclash_standin::{Level, Report};

use crate::snippet::Snippet;

const LOAD: &str = "global_load_dword v2, v1, s[4:5] glc\ns_waitcnt vmcnt(0)";
const CLOCK: &str = "s_memtime s[8:9]\ns_waitcnt lgkmcnt(0)";
/// Sets v1 to 0 in the first wave, and to a line of another bank in the second.
const OWN_LINE: &str = "v_and_b32 v1, 64, v0\nv_lshlrev_b32 v1, 2, v1\ns_mov_b64 exec, 1";

/// The wave and the cycles of each load, in the order in which they reached the caches.
fn loads(report: &Report) -> Vec<(u32, u64)> {
    report.accesses.iter().map(|load| (load.wave, load.completed - load.issued)).collect()
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn waves_that_read_the_clock_reach_the_caches_in_its_order() {
    use Level::{L2, Memory};
    // Both waves load their own line, and then the second wave's.
    let body = format!("{OWN_LINE}\n{LOAD}\nv_mov_b32 v1, 256\n{LOAD}");
    let seen = |body: &str| {
        let accesses = Snippet::new("gfx908", body, |_| {}).run(1, 128).accesses;
        Vec::from_iter(accesses.iter().map(|load| (load.wave, load.level)))
    };
    assert_eq!(seen(&body), [(0, Memory), (0, Memory), (1, L2), (1, L2)]);
    assert_eq!(seen(&format!("{body}\n{CLOCK}")), [(0, Memory), (1, Memory), (0, L2), (1, L2)]);
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn in_order_a_hit_waits_for_an_earlier_miss_but_not_for_a_later_one() {
    // Both waves load one line. Then the wave `late` idles for 8 cycles, and each loads its own.
    for (late, in_order, expected) in [
        (1, false, [(0, 265), (1, 545)]),
        (0, false, [(1, 545), (0, 265)]),
        (1, true, [(0, 265), (1, 545)]),
        (0, true, [(1, 545), (0, 545 - 8)]),
    ] {
        let body = format!(
            "{OWN_LINE}\nv_mov_b32 v3, 0
            global_load_dword v2, v3, s[4:5] glc
            s_waitcnt vmcnt(0)
            s_barrier
            v_cmp_eq_u32 vcc, {late} * 64, v0
            s_cbranch_vccz .Lload
            s_nop 1
            .Lload:\n{LOAD}\n{CLOCK}"
        );
        let mut snippet = Snippet::new("gfx908", &body, |_| {});
        snippet.gpu.returns_loads_in_order = in_order;
        assert_eq!(loads(&snippet.run(1, 128))[2..], expected);
    }
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn requests_queue_at_their_own_bank() {
    for (address, second) in [("", 545), ("v_mov_b32 v1, 0", 265 + 40)] {
        let mut snippet = Snippet::new("gfx908", &format!("{OWN_LINE}\n{address}\n{LOAD}"), |_| {});
        snippet.gpu.latency.queue = 40;
        assert_eq!(loads(&snippet.run(1, 128)), [(0, 545), (1, second)]);
    }
}
