use super::*;

#[test]
fn every_plot_says_where_its_data_come_from() {
    let measured = page(&full_run());
    assert!(measured.plots.len() >= 10);
    assert!(!measured.html.contains("SIMULATED"));
    measured.plots.iter().for_each(|plot| assert_has(&plot.svg, "Measured on Test card"));

    let simulated = page(&simulated(full_run()));
    assert_eq!(simulated.html.matches("<svg").count(), simulated.plots.len());
    for plot in &simulated.plots {
        assert_has(&plot.svg, ">SIMULATED<");
        assert_has(&simulated.html, plot.svg.trim_end());
    }
    assert!(!simulated.html.contains(">measured<") && !simulated.html.contains("Measured on"));
}

#[test]
fn flat_textbook_rings_are_explained_only_where_they_refute_it() {
    const EXPLAINED: &str = "show no step, and found ones do";
    assert_has(&html(&hashed_sweep(16, 1)), EXPLAINED);
    assert_has(&html(&hashed_sweep(16, 1)), "Computed addresses are a hypothesis");
    for (lines, ways) in [(&LINES[..], 16), (&LINES[..4], 99)] {
        let mut run = empty_run();
        add_curve(&mut run, Placement::Found, "glc", &LINES, 16);
        add_curve(&mut run, Placement::Computed, "glc", lines, ways);
        add_curve(&mut run, Placement::Stride(4096), "glc", &LINES, 99);
        assert!(!html(&run).contains("show no step"));
    }
}

#[test]
fn the_evidence_comes_with_its_qualifications() {
    let html = html(&full_run());
    let parts = [
        "control for found",
        "served by L1 or unclear, no evidence",
        "6 of 16 <span class=\"tag bad\">refuted</span> <span class=\"tag neutral\">partial<",
        "These come from other passes",
        "check FAILED",
        "0x000040",
        "On fresh sequences, lru predicted 100% of 900 accesses",
        "Ring and Trace use one lane",
        "1, 2, 4, 8, 15..18, 32",
    ];
    parts.iter().for_each(|part| assert_has(&html, part));
}

#[test]
fn a_figure_given_by_a_flag_is_assumed() {
    let mut run = hashed_sweep(16, 1);
    run.config.geometry.ways = 8;
    assert_has(
        &html(&run),
        ">8</td><td class=\"\" data-label=\"Status\"> <span class=\"tag neutral\">assumed</span>",
    );
}

#[test]
fn only_relative_paths_are_linked() {
    let links = |path: &str| {
        let mut run = hashed_sweep(16, 1);
        run.points[0].criterion = Some(path.to_owned());
        let html = html(&run);
        html.split("<a href=\"").nth(1).and_then(|rest| rest.split('"').next()).map(str::to_owned)
    };
    assert_eq!(links("../c/a b#1/index.html").as_deref(), Some("../c/a%20b%231/index.html"));
    for path in
        ["javascript:void(0)", " https://example.org/", "//example.org", "\\\\host", "/etc", ""]
    {
        assert_eq!(links(path), None, "{path}");
    }
}

#[test]
fn the_page_stays_small_at_ten_thousand_points() {
    let lines: Vec<u32> = (1..=4096).collect();
    for (strides, lines) in [(3, &lines[..]), (100, &lines[..100]), (10_000, &lines[16..17])] {
        let mut run = empty_run();
        for stride in 1..=strides {
            add_points(&mut run, Placement::Stride(stride * 4096), "glc", lines, 16);
        }
        let html = html(&concluded(run));
        assert!(html.len() < 1_000_000, "{} bytes for {strides} strides", html.len());
        assert_has(&html, "points.csv has all");
        assert_has(&html, "conflict at 17 lines");
    }
}

#[test]
fn the_main_plot_puts_strides_that_conflict_first() {
    let mut run = empty_run();
    for nth in 1..=12 {
        let ways = if [2, 3].contains(&nth) { 16 } else { 99 };
        add_curve(&mut run, Placement::Stride(nth << 10), "glc", &LINES, ways);
    }
    let page = page(&run);
    let cliff = &page.plots.iter().find(|plot| plot.name == "cliff").unwrap().svg;
    let place = |kib| cliff.find(&format!(">stride {kib} KiB<")).unwrap();
    assert!(place(2).max(place(3)) < place(12));
}

#[test]
fn a_real_cards_page_gives_each_fact_once_or_says_why_there_are_two() {
    let html = html(&reference("card"));
    let once = [
        // 16 ways of 12,800 sets of 128 B.
        ">25 MiB<",
        "L2 is 25 MiB because 2 groups have an L2 each",
        "that ways × sets × line gives, and holds it. That of far L2 holds the stated 50 MiB",
        ">far L2<small>beyond that",
        ">tiles<small>all rows read",
        ">lanes<small>each thread",
        "partly XOR, 3 masks",
        "include the timer's cost, so they read higher",
        "need not be the average of the cache",
        ">store, store+cg, store+wt, store+evict-unchanged, store+evict-normal<",
    ];
    once.iter().for_each(|part| assert_eq!(html.matches(part).count(), 1, "{part}"));
    assert_has(
        &html,
        "A miss takes a way, but no load can hit the line. A hit has the line passed over once as the victim \
         on near lines, and is like an ordinary load's on far lines.",
    );
    let text = html.split("<script>").next().unwrap().split("</style>").nth(1).unwrap();
    for part in ["`", "map.csv", " title=", "12 more"] {
        assert!(!text.contains(part), "{part}");
    }
}

#[test]
fn a_question_names_every_file_that_its_section_has() {
    for run in [reference("card"), full_run()] {
        for question in crate::questions::ALL {
            let files = (question.section)(&run).into_iter().flat_map(|section| section.files);
            for (name, _) in files.filter(|file| file.0 != report::POINTS_FILE) {
                assert!(question.files.contains(&name), "{name}");
            }
        }
    }
}
