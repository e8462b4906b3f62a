//! Maps, and data sheets that hold one.

use super::*;
use crate::cache::{Class, LineMap};
use crate::instrument::census::shape;

/// Of 256 sets, whose lowest bit is the XOR of two.
pub fn map(banks: u32) -> Map {
    let sets = (0..4096).map(|line| (line % 256) ^ (line >> 10 & 1)).collect();
    let lines = LineMap { line: 64, sets, banks: (0..256).map(|set| Some(set % banks)).collect() };
    Map {
        sets: Answer::measured(256, "counted"),
        banks: Answer::measured(banks, "raced"),
        ways: Answer::measured(16, "17 lines conflict"),
        labelled: 1.0,
        check: Some(MapCheck { labels: 100, confirmed: 99, mixed: 50, mixed_that_fit: 50 }),
        shape: Some(shape::of(&lines)),
        ..Map::inconclusive(lines.span(), "not tried")
    }
}

pub fn sheet(banks: u32) -> Run {
    let level = |name, latency| CacheLevel {
        status: crate::record::Status::Measured,
        latency: Some(latency),
        ..CacheLevel::inconclusive(name, String::new())
    };
    let operator = |op: &str, class| Operator {
        op: op.to_owned(),
        served_by: None,
        latency: None,
        on_miss: Answer::measured(vec![class], "seen"),
        on_hit: Answer::measured(vec![Class::Normal], "seen"),
        outlives: Outlives::default(),
        behaviours: Vec::new(),
    };
    let mut run = probe_run(|probe| {
        (probe.sets, probe.banks) =
            (Answer::inconclusive("hashed"), Answer::measured(banks, "raced"))
    });
    run.map = Some(map(banks));
    run.levels = Some(CacheLevels {
        levels: vec![level(LevelName::L2, 265.0), level(LevelName::Memory, 545.0)],
        tlb: Answer::inconclusive("no step"),
        variant: "plain".to_owned(),
        curve: vec![WorkingSet { bytes: 4096, latency: 265.0, quartiles: (260.0, 270.0) }],
    });
    run.operators = Some(Operators {
        operators: vec![operator("glc", Class::Normal), operator("slc", Class::EvictFirst)],
        protected_ways: Answer::measured(0, "none"),
        ways: probe().ways,
        policy: probe().policy,
        writes: None,
    });
    run
}

#[test]
fn a_map_says_what_it_found_how_it_was_checked_and_where_it_holds() {
    let mut run = Run { map: Some(map(4)), ..without_axes() };
    assert_eq!(
        finding(&run),
        "L2 has 256 sets in the buffer's reach and 4 banks; 100% of the lines in 256 KiB are labelled, for this allocation."
    );
    let page = page(&run);
    for text in [&page.html, &summary(&run)] {
        for part in ["99 of 100 labels", "this allocation only", "die or half", "8 XOR masks"] {
            assert_has(text, part);
        }
    }
    assert_has(&page.html, "6 ⊕ 16");
    assert_has(&page.html, "The run started from it, and found the figure that is given above.");
    let names = Vec::from_iter(page.plots.iter().map(|plot| plot.name.as_str()));
    assert_eq!(names, ["map-sets", "map-banks", "lines-per-set", "lines-per-bank", "address-bits"]);

    run.map = Some(Map::inconclusive(4096, "the policy is random"));
    assert_eq!(finding(&run), "The sets of L2 could not be counted; no line is labelled.");
}

#[test]
fn a_sheet_gives_each_answer_once_before_any_evidence() {
    let run = sheet(4);
    let sentence = finding(&run);
    for part in
        ["16 ways", "256 sets", "4 banks", "mapped", "265 and 545 cycles", "1 of 2 operations"]
    {
        assert_has(&sentence, part);
    }
    let html = page(&run).html;
    let first = html.split("<h2").next().unwrap();
    let count = |name| first.matches(&format!("\"Property\">{name}<")).count();
    for name in
        ["ways", "sets", "banks", "set form", "memory", "TLB reach", "slc", "protected ways"]
    {
        assert_eq!(count(name), 1, "{name}");
    }
    for anchor in first.split("href=\"#").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert_has(&html, &format!("<h2 id=\"{anchor}\""));
    }
    assert_has(first, "<small>no step</small>");
    assert_has(&summary(&run), "inconclusive: no step");
}

#[test]
fn two_cards_differ_in_what_both_measured() {
    let (first, second) = (sheet(4), sheet(8));
    assert_eq!(differing(&first, &second), ["banks", "bank form"]);
    assert_has(&comparing(&[&first, &second], 0.05, report::comparison_text), "8 (differs)");
    assert_eq!(comparing(&[&first, &second], 0.05, report::comparison_page).plots.len(), 5);
}

#[test]
fn an_answer_on_which_two_parts_disagree_is_inconclusive_with_what_rests_on_it() {
    let mut run = sheet(4);
    run.map.as_mut().unwrap().line = probe().line;
    assert_has(&summary(&run), "256 KiB  ");
    run.operators.as_mut().unwrap().ways = Answer::measured(8, "9 lines conflict");
    let text = summary(&run);
    assert_has(
        &text,
        "inconclusive: two parts of the run disagree: one measured 16, and that under Operations 8",
    );
    assert_has(&text, "inconclusive: needs the ways");
    assert_has(&text, "its parts disagree on the ways");
    assert!(!finding(&run).contains("16 ways"));
}

#[test]
fn a_maps_ways_do_not_hide_that_a_sweeps_ring_contradicts_them() {
    let run = Run { map: Some(map(4)), sets: vec![found_set(16)], ..hashed_sweep(8, 1) };
    assert_has(&summary(&concluded(run)), "inconclusive: the search found 17 lines that conflict");
}
