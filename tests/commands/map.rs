use serde_json::json;

use crate::lab::{self, Lab, assert_says, number};
use crate::planted::Planted;

/// 96 sets in 3 banks, which no XOR describes.
const TINY: &str = "target = 'gfx908'\n[l2]\nsize = '48K'\nways = 8\nbanks = 3\n";

#[test]
fn textbook_hashed_and_formless_caches_are_mapped_in_full() {
    let lab = Lab::new();
    for (seed, policy) in [(3, "rrip"), (4, "tree-plru"), (5, "lru"), (8, "fifo")] {
        let cache = Planted::to_map(seed, policy, 6..=6);
        let grade = cache.map(&lab.path(""), &["--span", "256K"]);
        assert!(
            grade.wrong.is_empty() && grade.open.is_empty(),
            "{}{grade:?}",
            cache.device_file()
        );
    }
}

/// Noise drops the last set's lines one by one, until they are too few to form a class. Those that
/// stray into other classes can then pass for one.
#[test]
fn a_set_with_few_lines_left_is_found_by_a_search() {
    let cache = Planted::to_map(41, "fifo", 8..=14);
    assert_eq!(cache.sets, 256);
    let grade = cache.map(&Lab::new().path(""), &["--span", "256K"]);
    assert!(grade.wrong.is_empty() && grade.open.is_empty(), "{grade:?}");
}

#[test]
fn a_policy_that_defeats_the_census_gives_no_false_count() {
    let lab = Lab::new();
    for (seed, policy) in [(0, "random"), (1, "lip"), (3, "brrip")] {
        let cache = Planted::to_map(seed, policy, 5..=5);
        let grade = cache.map(&lab.path(""), &["--span", "64K"]);
        assert!(grade.wrong.is_empty(), "{}{grade:?}", cache.device_file());
    }
}

#[test]
fn a_census_ends_when_its_misses_fade() {
    let cache = Planted::wild(337, u64::MAX);
    assert_says(cache.device_file(), &["miss = 0.1", "far_miss = 120"]);
    let grade = cache.probe(&Lab::new().path(""), &[]);
    assert!(grade.wrong.is_empty(), "{grade:?}");
    assert_says(grade.open.concat(), &["no longer do"]);
}

#[test]
fn a_census_ends_when_no_pool_overfills_the_cache() {
    let l2 = "l2 = { size = '160K', ways = 4, banks = 2, index = 'random', bank_index = 'random' }";
    let lab = Lab::with_device(&format!("target = 'gfx908'\n{l2}"));
    let command = "map --device sim:d.toml --span 64K --size 8K --ways 4 --banks 2";
    let reason =
        |seed| lab.json(&format!("{command} --seed {seed}"), 3)["sets"]["reason"].to_string();
    // Floods of that size evict little, so controls that run again may end it first.
    let (of_controls, others): (Vec<_>, Vec<_>) =
        (1..=7).map(reason).partition(|reason| reason.contains("no longer do"));
    assert!(of_controls.len() < others.len(), "{of_controls:?}");
    others.iter().for_each(|reason| assert_says(reason, &["does not seem to overfill", "--size"]));
}

#[test]
fn many_waves_time_the_census_unless_they_hold_each_other_up() {
    for (in_order, waves) in [(false, 16), (true, 1)] {
        let l2 = "l2 = { size = '512K', ways = 4, banks = 4, index = 'random' }";
        let lab = Lab::with_device(&format!("target = 'gfx908'\nin_order = {in_order}\n{l2}"));
        let map = lab.json("map --device sim:d.toml --size 512K --ways 4 --span 256K", 0);
        assert_eq!([&map["waves"], &map["sets"]["value"]], [waves, 2048], "{map}");
    }
}

#[test]
fn a_cache_of_two_ways_is_mapped() {
    let lab = Lab::with_device("target = 'gfx908'\nl2 = { size = '256K', banks = 4, ways = 2 }");
    assert_eq!(lab.json("map --device sim:d.toml --span 256K", 0)["sets"]["value"], 2048);
}

#[test]
fn a_map_checks_itself_and_has_the_channels_for_a_second_witness() {
    let map =
        Lab::with_device(TINY).json("map --device sim:d.toml --size 48K --ways 8 --banks 3", 0);
    assert_eq!(
        [&map["sets"]["value"], &map["banks"]["value"], &map["interleave"]["value"]],
        [96, 3, 256]
    );
    assert_eq!((&map["span"], &map["labelled"]), (&json!(8 * 48 * 1024), &json!(1.0)));
    assert_eq!(
        map["check"],
        json!({"labels": 96, "confirmed": 96, "mixed": 96, "mixed_that_fit": 96})
    );
    assert_says(&map["banks"]["reason"], &["agrees", "3 groups"]);
}

#[test]
fn one_bank_is_not_told_from_a_limit_that_all_banks_share() {
    let lab = Lab::with_device(&TINY.replace("banks = 3", "banks = 1"));
    let map = lab.json("map --device sim:d.toml --span 64K", 0);
    assert_eq!(
        (&map["sets"]["value"], &map["banks"]["status"]),
        (&json!(96), &json!("inconclusive"))
    );
}

/// 40 sets in 5 banks. Lines 4 KiB apart share set 0, and the others follow no formula.
fn lab_with_a_table() -> Lab {
    let lab = Lab::with_device("target = 'gfx908'\n[l2]\nsize = '20K'\nways = 8\nmap = 'm.csv'\n");
    let row = |nth: u64| {
        let set =
            if nth.is_multiple_of(64) { 0 } else { 1 + ((nth * nth * 2_654_435_761) >> 13) % 39 };
        format!("{},{set},{}\n", 64 * nth, set % 5)
    };
    lab.write("m.csv", "offset,set,bank\n".to_owned() + &String::from_iter((0..8192).map(row)));
    lab
}

#[test]
fn probe_counts_sets_and_banks_that_follow_no_formula() {
    let lab = lab_with_a_table();
    let probe = lab.json("probe --device sim:d.toml --out run", 0);
    assert_eq!([&probe["sets"]["value"], &probe["banks"]["value"]], [40, 5]);
    assert_eq!(probe["mapping"]["status"], "inconclusive");
    assert_says(lab.json("export gem5 run", 0), &["the 5 banks"]);
}

#[test]
fn a_mapped_sweep_predicts_strides_from_the_map() {
    let lab = lab_with_a_table();
    let line =
        "sweep --device sim:d.toml --strides 4K,4160 --lines 8,9 --variants l2 --addresses stride";
    let rates = |run: &serde_json::Value, id| {
        ["predicted_miss_rate", "timed_miss_rate"].map(|rate| number(&lab::point(run, id)[rate]))
    };
    assert_eq!(rates(&lab.json(line, 0), "stride-4KiB-glc/9"), [0.0, 1.0]);
    let run = lab.json(&format!("{line},mapped"), 0);
    for (id, rate) in [
        ("stride-4KiB-glc/9", 1.0),
        ("stride-4160B-glc/9", 0.0),
        ("mapped-glc/8", 0.0),
        ("mapped-glc/9", 1.0),
    ] {
        assert_eq!(rates(&run, id), [rate; 2], "{id}");
        assert_eq!(lab::point(&run, id)["verdict"], "agree", "{id}");
    }
    assert_eq!((&run["ways"]["value"], &run["map"]["sets"]["value"]), (&json!(8), &json!(40)));
}

#[test]
fn what_cannot_be_mapped_is_refused() {
    let lab = Lab::new();
    assert_says(lab.refusal("map --device sim:mi100 --span 5G"), &["--span", "4 GiB"]);
    assert_says(lab.refusal("map --device cpu"), &["single loads"]);
    assert_says(lab.refusal("sweep --device cpu --addresses mapped"), &["mapped"]);
    assert_says(lab.refusal("seq A --device sim:mi100 --addresses mapped"), &["--addresses found"]);
}
