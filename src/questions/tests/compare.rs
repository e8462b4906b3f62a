use super::*;

struct Compared {
    /// The second run's points that were compared.
    points: Vec<serde_json::Value>,
    text: String,
    page: Page,
}

fn compare(baseline: Run, other: Run, smallest_effect: f64) -> Compared {
    comparing(&[&baseline, &other], smallest_effect, |comparison| Compared {
        points: comparison.record()["runs"][1]["points"].as_array().unwrap().clone(),
        text: report::comparison_text(comparison),
        page: report::comparison_page(comparison),
    })
}

impl Compared {
    fn marked(&self) -> Vec<&str> {
        let marked = self.points.iter().filter(|point| point["significant"] == true);
        marked.map(|point| point["id"].as_str().unwrap()).collect()
    }
}

fn scaled(mut run: Run, factor: f64) -> Run {
    for point in &mut run.points {
        let latency = &mut point.latency;
        latency.samples.iter_mut().chain([&mut latency.median]).for_each(|value| *value *= factor);
    }
    run
}

#[test]
fn exactly_the_points_that_changed_are_marked() {
    let compared = compare(hashed_sweep(16, 1), hashed_sweep(8, 2), 0.05);
    assert_eq!(compared.marked(), ["found-glc/15", "found-glc/16"]);
    assert_has(&compared.text, "differ significantly at 2 of 54 compared points");
    assert_has(&compared.page.plots[0].svg, "differs significantly");
}

#[test]
fn chance_alone_seldom_marks_a_sweep() {
    // Without the correction, nearly every one of these would have a mark.
    let marked = |seed: &u64| {
        !compare(hashed_sweep(16, *seed), hashed_sweep(16, seed + 100), 0.0).marked().is_empty()
    };
    assert!((0..40).filter(marked).count() <= 4);
}

#[test]
fn a_sure_but_small_change_is_not_marked() {
    let marks = |effect| {
        compare(hashed_sweep(16, 1), scaled(hashed_sweep(16, 2), 1.025), effect).marked().len()
    };
    assert_eq!((marks(0.05), marks(0.005)), (0, 54));
}

#[test]
fn too_few_samples_are_not_passed_off_as_no_change() {
    let mut other = scaled(hashed_sweep(16, 2), 2.0);
    other.points.iter_mut().for_each(|point| point.latency.samples.truncate(1));
    let compared = compare(hashed_sweep(16, 1), other, 0.05);
    assert!(compared.marked().is_empty());
    assert_has(&compared.text, "too few or too spread to tell");
}

#[test]
fn vendors_are_matched_by_role_and_shown_in_nanoseconds_too() {
    let mut other = empty_run();
    (other.device.l2_variant, other.device.clock_mhz) = ("cg".to_owned(), Some(2000.0));
    add_curve(&mut other, Placement::Found, "cg", &LINES, 8);
    // The same spelling as the baseline's `l2`, in another role.
    add_curve(&mut other, Placement::Found, "glc", &LINES, 16);
    let compared = compare(hashed_sweep(16, 1), other, 0.05);
    assert_eq!(compared.points.len(), LINES.len());
    assert_eq!(compared.marked(), ["found-cg/15", "found-cg/16"]);
    let names: Vec<&str> = compared.page.plots.iter().map(|plot| plot.name.as_str()).collect();
    assert_eq!(names, ["found-l2-cycles", "found-l2-ns"]);
    assert_has(&compared.page.html, "cycles ≈ 27");
}

#[test]
fn cycles_meet_nanoseconds_only_through_a_known_clock() {
    let mut in_ns = scaled(hashed_sweep(16, 2), 0.5);
    in_ns.device.unit = Unit::Nanoseconds;
    let mut baseline = hashed_sweep(16, 1);
    baseline.device.clock_mhz = Some(2000.0);
    let compared = compare(baseline.clone(), in_ns.clone(), 0.05);
    assert_eq!((compared.points.len(), compared.marked().len()), (54, 0));
    baseline.device.clock_mhz = None;
    assert_has(&compare(baseline, in_ns, 0.05).text, "the clock rate is unknown");
}

#[test]
fn a_simulated_run_marks_every_overlay() {
    let compared = compare(hashed_sweep(16, 1), simulated(hashed_sweep(16, 2)), 0.05);
    assert_has(&compared.text, "2 runs (1 simulated)");
    assert!(!compared.page.plots.is_empty());
    for plot in &compared.page.plots {
        assert_has(&plot.svg, "PARTLY SIMULATED");
        assert_has(&plot.svg, "B: simulated Test card (b)");
    }
}

#[test]
fn a_plot_takes_its_mark_from_the_runs_that_are_in_it() {
    let runs = [&simulated(hashed_sweep(16, 1)), &simulated(hashed_sweep(16, 2)), &empty_run()];
    let page = comparing(&runs, 0.05, report::comparison_page);
    assert_has(&page.plots[0].svg, ">SIMULATED<");
}
