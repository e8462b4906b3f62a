use super::*;

fn of_curves(curves: &[(Placement, &[u32], u32)]) -> String {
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
        let finding = finding(&concluded(run));
        assert_has(&finding, "the ways are inconclusive");
        assert!(!finding.contains(" ways in"), "{finding}");
    }
}

#[test]
fn steps_that_agree_at_two_strides_give_what_was_seen_and_no_ways() {
    let stride = |bytes, ways| (Placement::Stride(bytes), &[32, 33, 512, 1024][..], ways);
    assert_eq!(
        of_curves(&[stride(256 << 10, 32), stride(768 << 10, 32)]),
        "In L2, lines 256 KiB and 768 KiB apart conflict from 33 lines; the ways are inconclusive."
    );
    assert_eq!(
        of_curves(&[stride(16 << 10, 512), stride(16448, u32::MAX), stride(32 << 10, 256)]),
        "In L2, lines 16 KiB and 32 KiB apart conflict from 1024 and 512 lines; lines 16448 B \
         apart do not, up to 1024 lines; the ways are inconclusive."
    );
}

#[test]
fn unclear_rings_are_never_called_free_of_conflict() {
    let mut run = empty_run();
    add_curve(&mut run, Placement::Computed, "glc", &LINES, 99);
    (run.points[8].timed_miss_rate, run.points[8].unclear_rate) = (None, Some(0.9));
    const UNCLEAR: &str =
        "Cannot tell whether lines conflict in L2; too few loads were clear to judge 1 ring.";
    assert_eq!(finding(&concluded(run.clone())), UNCLEAR);
    // As the first release stored it.
    (run.points[8].timed_miss_rate, run.points[8].unclear_rate) = (Some(0.0), None);
    run.points[8].latency = latency(944.0, 1);
    assert_eq!(finding(&concluded(run)), UNCLEAR);
}

#[test]
fn no_step_is_no_claim() {
    assert_eq!(
        of_curves(&[(Placement::Computed, &LINES, 99)]),
        "No conflict seen in L2, in rings of up to 32 lines."
    );
    let mut run = empty_run();
    assert_eq!(finding(&run), "No result for L2: no point was measured.");
    add_curve(&mut run, Placement::Computed, "plain", &LINES, 16);
    assert_eq!(finding(&run), "No evidence about L2: L1 served every ring.");
    add_curve(&mut run, Placement::Computed, "glc", &LINES, 99);
    run.points[12].conflict = true;
    assert_has(&finding(&concluded(run)), "longer ones do not");
}

#[test]
fn on_the_cpu_l1_is_the_cache_under_test() {
    let mut run = empty_run();
    run.device.backend = Backend::Cpu;
    add_curve(&mut run, Placement::Stride(4096), "plain", &[12, 13], 12);
    run.points[1].conflict = true;
    run.strided_set = Some(found_set(12));
    assert_eq!(finding(&concluded(run)), "13 lines conflict: 12 ways in L1d.");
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
        "L2 has 16 ways, 8192 sets in the buffer's reach, 32 banks and lru or lip replacement; line and mapping not determined."
    );
}

#[test]
fn sequences_give_totals_differences_and_checks() {
    assert_eq!(
        finding(&Run { sequences: vec![sequence(); 2], ..without_axes() }),
        "2 sequences gave 2 hits and 2 misses in L2; lru mispredicts 2 accesses; 2 checks failed."
    );
}

#[test]
fn every_kind_of_simulated_run_says_so() {
    let mut flat = empty_run();
    add_curve(&mut flat, Placement::Computed, "glc", &LINES, 99);
    let runs = [
        empty_run(),
        flat,
        hashed_sweep(16, 1),
        hashed_sweep(1, 1),
        probe_run(|_| ()),
        with_failed_controls(empty_run()),
        Run { sequences: vec![sequence()], ..without_axes() },
    ];
    for run in runs {
        assert!(!finding(&run).contains("simulated"));
        assert_has(&finding(&simulated(run)), "simulated");
    }
}
