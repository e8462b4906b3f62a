//! Caches and flags on which a confident wrong answer is easy to give.

use serde_json::{Value, json};

use crate::lab::{Lab, SMALL, assert_says, number, point, points};
use crate::planted::Planted;

const STRIDES: &str = "sweep --variants l2 --counters off --addresses stride";

fn on_mi100(tables: &str, line: &str) -> Value {
    Lab::with_device(&format!("target = 'gfx908'\n{tables}"))
        .json(&format!("{line} --device sim:d.toml"), 0)
}

#[track_caller]
fn assert_ways(run: &Value, ways: u32) {
    assert_eq!(
        (&run["ways"]["status"], &run["ways"]["value"]),
        (&json!("measured"), &json!(ways)),
        "{}",
        run["ways"]
    );
    assert_says(&run["finding"], &[&format!(": {ways} ways")]);
}

#[track_caller]
fn assert_no_ways(run: &Value) {
    assert_eq!(
        (&run["ways"]["status"], &run["ways"]["value"]),
        (&json!("inconclusive"), &Value::Null)
    );
    assert!(!run["finding"].as_str().unwrap().contains(" ways in"), "{}", run["finding"]);
}

#[track_caller]
fn assert_misses(point: &Value) {
    assert_eq!((&point["conflict"], &point["verdict"]), (&json!(true), &json!("agree")), "{point}");
    assert!(number(&point["timed_miss_rate"]) > 0.98, "{point}");
}

#[test]
fn misses_behind_a_slow_tlb_are_misses() {
    let run = on_mi100(
        "[latency]\ntlb_miss = 400",
        "sweep --addresses stride --strides 2M --lines 48,96,128 --variants plain",
    );
    assert_eq!(point(&run, "stride-2MiB-plain/48")["served_by"], "l1");
    points(&run)[1..].iter().for_each(assert_misses);
    assert_ways(&run, 16);
}

#[test]
fn misses_that_are_slow_under_one_variant_are_misses() {
    let lab = Lab::with_device(
        "target = 'gfx942'\n[l2]\nsize = '256K'\nbanks = 4\n[operators.nt]\nslow_miss = 420",
    );
    let run =
        lab.json("sweep --device sim:d.toml --addresses found --variants sc1,nt --lines 16,17", 0);
    assert_misses(point(&run, "found-nt/17"));
    assert_eq!(point(&run, "found-nt/16")["conflict"], false);
    assert_says(&run["warnings"], &["`nt` loads", "counted as misses"]);
    let reply = lab.json("seq --device sim:d.toml --variant nt --counters off A A B", 0);
    assert_eq!(reply["sequences"][0]["outcomes"], "MHM");
}

#[test]
fn misses_that_are_cheap_under_one_variant_are_no_hits() {
    let cache = Planted::wild(1600000, u64::MAX);
    let grade = cache.sweep(&Lab::new().path(""), &cache.random_axes());
    assert!(grade.wrong.is_empty(), "{grade:?}");
    // Those that fit, of up to 4 lines, are still said to.
    assert!(
        grade
            .open
            .iter()
            .all(|ring| ["/1\"", "/2\"", "/3\"", "/4\""].iter().all(|short| !ring.contains(short))),
        "{grade:?}"
    );

    // The controls' misses cost 3,000 cycles more, so they pass whatever hides the others.
    let lab = |trouble: &str| {
        Lab::with_device(&format!("{trouble}\n{SMALL}[operators.glc]\nslow_miss = 3000"))
    };
    let sweep = "sweep --device sim:d.toml --addresses found --variants glc,glc+slc --lines 16,17 --counters off";
    let wander = "ignore_pin = true\nlatency.unit_offset = 60\nlatency.unit_spread = 60";
    for trouble in [wander, "latency.jitter = 90", "drift = { after = 0, miss = 0.05 }"] {
        let run = lab(trouble).json(sweep, 0);
        assert_ways(&run, 16);
        assert_eq!(point(&run, "found-glc/16")["timed_miss_rate"], 0.0, "{trouble}");
        assert!(point(&run, "found-glc+slc/17")["timed_miss_rate"].is_null(), "{trouble}");
        assert_says(&run["warnings"], &["a `glc+slc` load that must miss", "left unclear"]);
    }
    let reply = lab(wander).json("seq --device sim:d.toml --variant glc+slc --counters off A B", 0);
    assert!(!reply["sequences"][0]["outcomes"].as_str().unwrap().contains('H'), "{reply}");

    let run = lab("").json(sweep, 0);
    let rates = ["16", "17"]
        .map(|lines| &point(&run, &format!("found-glc+slc/{lines}"))["timed_miss_rate"]);
    assert_eq!(rates, [0.0, 1.0]);
}

/// The controls' floods empty this L3, so only rings meet it.
#[test]
fn misses_to_a_level_within_the_wander_are_no_hits() {
    let latency =
        "[latency]\njitter = 2\nl3 = 400\nmemory = 1000\nunit_offset = 60\nunit_spread = 60";
    let lab = Lab::with_device(&format!(
        "ignore_pin = true\nreported_size = '1M'\n{SMALL}[l3]\nsize = '320K'\n{latency}"
    ));
    for seed in 0..4 {
        let axes = "--strides 16K --lines 16,17,24,32";
        let run = lab.json(&format!("{STRIDES} {axes} --device sim:d.toml --seed {seed}"), 0);
        for point in points(&run) {
            assert_eq!(point["timed_miss_rate"] == 0.0, point["lines"] == 16, "{seed}: {point}");
        }
    }
}

/// As `lu` does on Hopper, where a ring's latency once showed misses beside a verdict of none.
#[test]
fn latency_and_verdict_agree_for_loads_that_are_evicted_first() {
    let tables = "[operators.'glc+slc']\non_miss = 'evict-first'\non_hit = 'evict-first'";
    let run = Lab::with_device(&format!("{SMALL}{tables}")).json(
        "sweep --device sim:d.toml --addresses computed --variants glc+slc --lines 4,8,16,32",
        0,
    );
    for point in points(&run) {
        let is_slow = number(&point["latency"]["median"]) > 300.0;
        assert_eq!(
            json!([point["conflict"], is_slow, point["verdict"]]),
            json!([point["lines"] == 32, point["lines"] == 32, "agree"])
        );
    }
}

#[test]
fn strides_that_spread_over_sets_give_the_ways_of_one() {
    assert_ways(&on_mi100("", &format!("{STRIDES} --strides 256K,768K --lines 30..36")), 16);
    let five_banks = "[l2]\nsize = '5MiB'\nbanks = 5\nscatter_pages = true";
    assert_ways(&on_mi100(five_banks, &format!("{STRIDES} --lines 40..70")), 16);
}

#[test]
fn long_rings_give_what_was_seen_and_no_ways() {
    let run = on_mi100("", &format!("{STRIDES} --strides 4K,12K --lines 2048,2049,4096"));
    assert_no_ways(&run);
    assert_says(&run["finding"], &["lines 4 KiB and 12 KiB apart conflict from"]);
    let run = on_mi100(
        "",
        &format!("{STRIDES} --strides 16K,16448,32K,32832 --lines 64,256,512,1024,4096"),
    );
    assert_no_ways(&run);
    assert_says(
        &run["finding"],
        &[
            "16 KiB and 32 KiB apart conflict from 1024 and 512 lines",
            "16448 B and 32832 B apart do not",
        ],
    );
}

#[test]
fn ways_that_old_lines_hold_under_lfu_give_no_answer() {
    let lfu = "[l2]\nsize = '1MiB'\nways = 8\nbanks = 8\npolicy = 'lfu'";
    let run = on_mi100(lfu, &format!("{STRIDES} --lines 1..20"));
    assert_no_ways(&run);
    assert_says(&run["ways"]["reason"], &["LFU"]);
}

#[test]
fn sets_are_counted_whatever_their_number() {
    let probe =
        on_mi100("[l2]\nsize = '12MiB'\nbanks = 12\ninterleave = 524288", "probe --only sets");
    assert_eq!(probe["sets"]["value"], 12288);
    // A page reaches four banks of the six, so two pages share some sets and not others.
    let probe = on_mi100(
        "[l2]\nsize = '384K'\nways = 4\nbanks = 6\ninterleave = 524288",
        "probe --only sets,ways",
    );
    assert_eq!(probe["sets"]["value"], 1536, "{}", probe["sets"]);
}

#[test]
fn the_sets_counted_are_said_to_be_those_that_the_buffer_reaches() {
    let masks: Vec<u64> = (6..16).chain([30]).map(|bit| 1 << bit).collect();
    let probe = on_mi100(
        &format!("[l2]\nsize = '2MiB'\nbanks = 8\nxor_masks = {masks:?}"),
        "probe --only sets",
    );
    assert_says(&probe["finding"], &["1024 sets in the buffer's reach"]);
    assert_says(&probe["sets"]["reason"], &["1 GiB buffer reaches"]);
}

#[test]
fn latencies_that_drift_after_the_controls_change_no_verdict() {
    for drift in ["miss = 2.4", "miss = 0.4", "hit = 2.0", "hit = 0.6\nover = 100"] {
        let run = Lab::with_device(&format!("{SMALL}[drift]\nafter = 60\n{drift}"))
            .json("sweep --device sim:d.toml --addresses computed --variants l2 --lines 12..20 --counters off", 0);
        for point in points(&run) {
            let is_overfull = number(&point["lines"]) > 16.0;
            assert_eq!(
                json!([point["conflict"], point["timed_miss_rate"]]),
                json!([is_overfull, f64::from(is_overfull)]),
                "{drift}: {}",
                point["id"]
            );
        }
        assert_ways(&run, 16);
        assert_says(&run["warnings"], &["drifted"]);
    }
}

#[test]
fn misses_that_become_as_fast_as_hits_leave_no_verdict() {
    let run = Lab::with_device(&format!("{SMALL}[drift]\nmiss = 0.0"))
        .json("sweep --device sim:d.toml --addresses computed --variants l2 --lines 1,17,32", 0);
    assert_says(&run["finding"], &["Cannot tell", "too few loads were clear"]);
    for point in points(&run) {
        assert_eq!(
            json!([point["conflict"], point["timed_miss_rate"], point["verdict"]]),
            json!([false, null, "unchecked"])
        );
    }
}

/// As on an H100, whose other half answers a miss in under half the time that memory takes.
#[test]
fn a_cheap_miss_to_a_nearer_level_does_not_hide_the_policy() {
    let tables = "[l2]\nsize = '256K'\nbanks = 4\nfetch = 32\n[l3]\nsize = '512K'\n[latency]\nl3 = 400\njitter = 4";
    let probe = on_mi100(tables, "probe --only policy,line");
    assert_eq!(
        json!([probe["policy"]["value"], probe["line"]["value"], probe["fetch"]]),
        json!([["lru"], 64, 32])
    );
}

#[test]
fn another_variant_stands_in_where_l2_does_not_allocate() {
    let lab = Lab::with_device(
        "target = 'gfx942'\n[l2]\nsize = '256K'\nbanks = 4\n[operators.sc1]\nskips_l2 = true",
    );
    let run = lab.json("sweep --device sim:d.toml --addresses computed --lines 16,17", 0);
    assert_says(&run["warnings"], &["`sc1` loads leave no line in L2"]);
    assert_misses(point(
        &run,
        &format!("computed-{}/17", run["controls"]["substitute"].as_str().unwrap()),
    ));
    assert_eq!(point(&run, "computed-sc1/16")["conflict"], false);
    assert_ways(&run, 16);
}

/// Hits that refresh nothing make LRU look like FIFO.
#[test]
fn the_policy_of_a_variant_that_stands_in_is_not_the_caches() {
    let tables = "[l2]\nsize = '256K'\nbanks = 4\n[operators]\nglc.skips_l2 = true\n'glc+slc'.on_hit = 'unchanged'";
    let probe = on_mi100(tables, "probe --only ways,policy");
    assert_eq!(
        json!([probe["ways"]["value"], probe["policy"]["status"]]),
        json!([16, "inconclusive"])
    );
    assert_says(&probe["policy"]["reason"], &["fifo predicts", "--variant glc+slc"]);
    let asked = on_mi100(tables, "probe --only policy --variant glc+slc");
    assert_eq!(asked["policy"]["value"], json!(["fifo"]));
}

#[test]
fn the_hardest_search_needs_nothing_to_outlive_a_dispatch() {
    let masks: Vec<u64> = (6..11).map(|bit| 1 << bit | 0x35 << (bit + 5)).collect();
    let tables = format!(
        "[l2]\nsize = '16K'\nways = 8\nbanks = 1\npolicy = 'random'\nxor_masks = {masks:?}\nemptied_between_dispatches = true"
    );
    assert_ways(
        &on_mi100(&tables, "sweep --addresses found --variants l2 --lines 9 --counters off"),
        8,
    );
}

#[test]
#[ignore = "needs a CPU whose sysfs states the ways of its L1d"]
fn the_cpu_is_right_or_silent() {
    let stated =
        std::fs::read_to_string("/sys/devices/system/cpu/cpu0/cache/index0/ways_of_associativity");
    let ways: u32 = stated.unwrap().trim().parse().unwrap();
    for seed in 1..=3 {
        let line =
            format!("sweep --device cpu --addresses stride --lines 1..16 --seed {seed} --json");
        let run: Value =
            serde_json::from_slice(&Lab::new().command(&line).output().unwrap().stdout).unwrap();
        if run["ways"]["status"] == "measured" {
            assert_ways(&run, ways)
        } else {
            assert_no_ways(&run)
        }
    }
}

/// A slice of the `planted` benchmark.
#[test]
fn rings_that_missed_stand_when_the_controls_stop_holding() {
    let cache = Planted::wild(1600018, 16 << 10);
    let grade = cache.sweep(&Lab::new().path(""), &cache.random_axes());
    assert!(grade.wrong.is_empty(), "{grade:?}");
}

#[test]
fn on_wild_caches_sweeps_are_never_wrong_and_usually_answer() {
    let (lab, mut open) = (Lab::new(), vec![]);
    for seed in 5000..5028 {
        let cache = Planted::wild(seed, 16 << 10);
        let grade = cache.sweep(&lab.path(""), &cache.random_axes());
        assert!(
            grade.wrong.is_empty(),
            "{}{}\n{grade:?}",
            cache.device_file(),
            cache.random_axes()
        );
        open.extend(grade.open.first().map(|claim| format!("{seed}, {}: {claim}", cache.policy)));
    }
    assert!(open.len() <= 9, "{} of 28 are open: {open:#?}", open.len());
}
