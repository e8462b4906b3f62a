use super::*;
use crate::report::finding;

fn of_curves(curves: &[(Ring, &[u32], u32)]) -> String {
    let mut run = empty_run();
    for &(ring, lines, ways) in curves {
        add_curve(&mut run, ring, "glc", lines, ways);
    }
    finding(&run)
}

#[test]
fn a_found_set_gives_the_ways() {
    assert_eq!(finding(&hashed_sweep(16, 1)), "17 lines conflict: 16 ways in L2.");
    // No two adjacent counts lie around the step, but the set itself was verified.
    assert_eq!(finding(&hashed_sweep(12, 1)), "13 lines conflict: 12 ways in L2.");
}

#[test]
fn a_found_set_that_is_contradicted_gives_none() {
    for (sets, ring_ways) in
        [(vec![16], 8), (vec![16], 17), (vec![16], 99), (vec![16, 15], 16), (vec![1], 1)]
    {
        let run =
            Run { sets: sets.into_iter().map(found_set).collect(), ..hashed_sweep(ring_ways, 1) };
        assert_has(&finding(&run), "inconclusive");
    }
}

#[test]
fn counts_that_are_not_adjacent_give_a_range() {
    let stride = |factor| Ring::Stride(WAY_SIZE * factor);
    assert_eq!(
        of_curves(&[(stride(1), &[8, 32], 16), (stride(2), &[8, 32], 16)]),
        "32 lines conflict and 8 do not: 8 to 31 ways in L2."
    );
    assert_eq!(of_curves(&[(stride(1), &[32], 16)]), "32 lines conflict: at most 31 ways in L2.");
}

#[test]
fn one_stride_alone_may_cover_several_sets() {
    let half = (Ring::Stride(WAY_SIZE / 2), &[16, 17, 32, 33][..], 32);
    assert_eq!(
        of_curves(&[half]),
        "33 lines conflict: 32 ways in L2, if lines 256 KiB apart share one set."
    );
    let whole = |factor| (Ring::Stride(WAY_SIZE * factor), half.1, 16);
    assert_eq!(of_curves(&[half, whole(1), whole(2)]), "17 lines conflict: 16 ways in L2.");
}

#[test]
fn no_step_is_no_claim() {
    assert_eq!(
        of_curves(&[(Ring::Computed, &LINES, 99)]),
        "No conflict seen in L2, in rings of up to 32 lines."
    );
    let mut run = empty_run();
    assert_eq!(finding(&run), "No result for L2: no point was measured.");
    add_curve(&mut run, Ring::Computed, "plain", &LINES, 16);
    assert_eq!(finding(&run), "No evidence about L2: L1 served every ring.");
    add_curve(&mut run, Ring::Computed, "glc", &LINES, 99);
    run.points[12].conflict = true;
    assert_has(&finding(&run), "longer ones do not");
}

#[test]
fn on_the_cpu_l1_is_the_cache_under_test() {
    let mut run = empty_run();
    run.device.id = "cpu".to_owned();
    for stride in [4096, 8192] {
        add_curve(&mut run, Ring::Stride(stride), "plain", &[12, 13], 12);
    }
    run.points.iter_mut().for_each(|point| point.conflict = point.lines == 13);
    assert_eq!(finding(&run), "13 lines conflict: 12 ways in L1d.");
}

#[test]
fn failed_controls_and_incomplete_runs_say_so() {
    let run = hashed_sweep(16, 1);
    assert_eq!(
        finding(&with_failed_controls(run.clone())),
        "No result for L2: the timing controls failed (uncached)."
    );
    assert_has(&finding(&Run { complete: false, ..run }), "; the run is incomplete.");
}

#[test]
fn a_probe_names_only_what_it_measured() {
    let run = probe_run(|probe| {
        probe.line = Answer::assumed(64, "the table");
        probe.mapping = Answer::inconclusive("not linear");
        probe.policy = Answer::measured(vec![Policy::Lru, Policy::Lip], "");
    });
    assert_eq!(
        finding(&run),
        "L2 has 16 ways, 8192 sets and lru or lip replacement; line and mapping not determined."
    );
}

#[test]
fn sequences_give_totals_differences_and_checks() {
    assert_eq!(
        finding(&Run { sequences: vec![sequence(); 2], ..empty_run() }),
        "2 sequences gave 2 hits and 2 misses in L2; lru mispredicts 2 accesses; 2 checks failed."
    );
}

#[test]
fn every_kind_of_simulated_run_says_so() {
    let mut flat = empty_run();
    add_curve(&mut flat, Ring::Computed, "glc", &LINES, 99);
    let runs = [
        empty_run(),
        flat,
        hashed_sweep(16, 1),
        hashed_sweep(1, 1),
        probe_run(|_| ()),
        with_failed_controls(empty_run()),
        Run { sequences: vec![sequence()], ..empty_run() },
    ];
    for run in runs {
        assert!(!finding(&run).contains("simulated"));
        assert_has(&finding(&simulated(run)), "simulated");
    }
}
