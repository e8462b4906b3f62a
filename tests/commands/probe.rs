use std::ops::RangeInclusive;

use serde_json::json;

use crate::lab::{self, Lab, assert_says};
use crate::planted::{AWKWARD, NAMEABLE, Planted};

/// The small end of the range that the `planted` benchmark covers.
const SMALL: RangeInclusive<u64> = 256 << 10..=512 << 10;
/// For policies under which a search tries everything before it gives up.
const TINY: RangeInclusive<u64> = 16 << 10..=32 << 10;

#[test]
fn a_random_cache_of_each_nameable_policy_is_recovered_in_full() {
    let lab = Lab::new();
    for (seed, policy) in (1000..).zip(NAMEABLE) {
        let cache = Planted::hashed(seed, policy, &SMALL);
        let grade = cache.probe(&lab.path(""), &[]);
        assert!(grade.wrong.is_empty() && grade.open.is_empty(), "{cache:?}\n{grade:?}");
    }
}

#[test]
fn awkward_policies_and_heavy_noise_give_no_wrong_answer() {
    let lab = Lab::new();
    let awkward = (2000..).zip(AWKWARD).map(|(seed, policy)| Planted::hashed(seed, policy, &TINY));
    let noisy =
        [60, 200].map(|jitter| Planted { jitter, ..Planted::hashed(jitter.into(), "lru", &TINY) });
    for cache in awkward.chain(noisy) {
        let grade = cache.probe(&lab.path(""), &["--only", "ways,line,policy"]);
        assert!(grade.wrong.is_empty(), "{cache:?}\n{grade:?}");
    }
}

#[test]
fn a_modulo_mapping_is_called_not_linear_and_its_sets_are_still_counted() {
    let lab = Lab::with_device("target = 'gfx90a'\n[l2]\nsize = '768K'\nbanks = 6\nways = 4");
    let probe = lab.json("probe --device sim:d.toml --only sets,mapping", 0);
    assert_eq!(
        (&probe["sets"]["status"], &probe["sets"]["value"]),
        (&json!("measured"), &json!(1536))
    );
    assert_eq!(
        (&probe["mapping"]["status"], &probe["mapping"]["value"]),
        (&json!("inconclusive"), &json!(null))
    );
    assert_says(&probe["mapping"]["reason"], &["not linear", "%"]);
}

#[test]
fn sets_are_counted_beyond_what_one_page_reaches() {
    let masks: Vec<u64> = (7..16).map(|bit| 1 << bit).chain([1 << 23 | 1 << 27]).collect();
    let lab = Lab::with_device(&format!(
        "target = 'gfx90a'\n[l2]\nsize = '512K'\nbanks = 2\nways = 4\nscatter_pages = true\nxor_masks = {masks:?}"
    ));
    let probe = lab.json("probe --device sim:d.toml --only sets,mapping", 0);
    assert_eq!(
        (&probe["sets"]["value"], &probe["mapping"]["value"]["masks"]),
        (&json!(1024), &json!(masks[..9]))
    );
}

#[test]
fn what_is_not_asked_is_not_called_measured() {
    let lab =
        Lab::with_device("target = 'gfx908'\n[l2]\nsize = '256K'\nline = 128\nbanks = 4\nways = 8");
    let probe = lab.json("probe --device sim:d.toml --only ways", 0);
    assert_eq!(
        (&probe["ways"]["status"], &probe["ways"]["value"]),
        (&json!("measured"), &json!(8))
    );
    assert!(
        ["line", "sets", "policy", "mapping"]
            .iter()
            .all(|name| probe[name]["status"] != "measured")
    );
}

#[test]
fn the_few_ways_that_streaming_loads_get_are_not_the_caches() {
    let streaming = "[operators.'glc+slc']\non_miss = 'evict-first'\non_hit = 'evict-first'";
    let probe = |file: &str, status| {
        let line = "probe --device sim:d.toml --size 32K --banks 4 --only ways --variant glc+slc";
        Lab::with_device(&file.replace("256K", "32K")).json(line, status)["ways"].take()
    };
    assert_eq!(probe(lab::SMALL, 0)["value"], 16);
    assert_eq!(probe(&format!("{}{streaming}", lab::SMALL), 3)["status"], "inconclusive");
}

#[test]
fn all_parts_share_one_run_and_go_on_after_one_that_fails() {
    // No class fits an operation under a policy that cannot be reset.
    let lab = Lab::with_device(&format!("{}policy = 'lfu'", lab::SMALL.replace("256K", "64K")));
    let run = lab.json("probe --all --device sim:d.toml --out run", 3);
    assert_says(&run["error"]["message"], &["probe"]);
    assert_eq!(run["levels"]["levels"][0]["name"], "l1");
    assert!(run["pad"]["rules"].as_array().is_some_and(|rules| rules.len() == 2));
    assert_eq!(run["command"].as_array().unwrap().last().unwrap(), "--all");
}
