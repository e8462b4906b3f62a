use serde_json::{Value, json};

use crate::lab::{Lab, SMALL, assert_says, number, point};
use crate::planted::levels::Hierarchy;

/// An MI300X's latencies, with caches small enough to fill in moments.
const WITH_L3: &str =
    "target = 'mi300x'\nl2.size = '128K'\nl2.banks = 4\nl1.size = '8K'\nl3.size = '1M'\n";

fn column(reply: &Value, field: &str) -> Vec<Value> {
    reply["levels"].as_array().unwrap().iter().map(|level| level[field].clone()).collect()
}

#[track_caller]
fn assert_near(found: &[Value], wanted: &[f64], share: f64) {
    let is_near = |(found, wanted): (&Value, &f64)| (number(found) / wanted - 1.0).abs() <= share;
    assert!(found.len() == wanted.len() && found.iter().zip(wanted).all(is_near), "{found:?}");
}

#[test]
fn random_hierarchies_are_found_in_full() {
    let lab = Lab::new();
    for seed in 3000..3002 {
        let card = Hierarchy::usual(seed, 512 << 10);
        let grade = card.levels(&lab.path(""));
        assert!(grade.wrong.is_empty() && grade.open.is_empty(), "{card:?}\n{grade:?}");
    }
    // An L2 that admits lines slowly, one that gives them one way behind a larger L1, an L3 that is
    // nearly as slow as memory behind short lines, and long lines that would spoil the timer's cost, or
    // memory's time. Then a narrow GL1 within L2's spread, and an L2 of near and far banks behind GL1.
    // Last, four banks whose times are skewed.
    for seed in [200075, 200198, 200094, 200117, 300139, 400134, 400149, 500080] {
        let card = Hierarchy::awkward(seed, 512 << 10);
        let grade = card.levels(&lab.path(""));
        let has_every_level = grade.open.iter().all(|open| open.starts_with("TLB"));
        assert!(grade.wrong.is_empty() && has_every_level, "{card:?}\n{grade:?}");
    }
}

#[test]
fn an_l3_whose_near_half_passes_for_l2_is_not_given_its_far_halfs_time() {
    let grade = Hierarchy::awkward(600035, 512 << 10).levels(&Lab::new().path(""));
    assert!(grade.wrong.is_empty() && !grade.open.is_empty(), "{grade:?}");
}

#[test]
fn a_near_bank_counts_in_the_mean_and_l2_is_no_level_in_front_of_itself() {
    for seed in [1500018, 1500026] {
        let grade = Hierarchy::awkward(seed, 512 << 10).levels(&Lab::new().path(""));
        assert!(grade.wrong.is_empty(), "{grade:?}");
    }
}

#[test]
fn a_card_that_never_gets_back_to_its_clock_gives_no_time_for_memory() {
    let clock = "[clock]\nrecovers_ms = 300\npause_rate = 0.02\n[throughput]\nlaunch_us = 200";
    let reply = Lab::with_device(&format!("{SMALL}{clock}"))
        .json("levels --device sim:d.toml --max 1M --seed 2", 0);
    let memory = reply["levels"].as_array().unwrap().last().unwrap();
    assert!(memory["name"] == "memory" && memory["latency"].is_null(), "{memory}");
    assert_says(&memory["reason"], &["stayed below its clock"]);
}

#[test]
fn a_card_that_is_still_gaining_its_clock_gives_no_time_for_memory() {
    let clock = "[clock]\nidle = 0.5\nrecovers_ms = 3000\npause_rate = 0";
    let reply =
        Lab::with_device(&format!("{SMALL}{clock}")).json("levels --device sim:d.toml --max 1M", 0);
    let memory = reply["levels"].as_array().unwrap().last().unwrap();
    assert!(memory["name"] == "memory" && memory["latency"].is_null(), "{memory}");
    assert_says(&memory["reason"], &["once the card was kept busy"]);
}

#[test]
fn loads_of_like_times_do_not_bend_a_levels_figures() {
    for (seed, level, what) in [
        (600085, "L1", "a skewed hit time in the timer's cost"),
        (600091, "L3", "near and far lines that pass for two levels"),
        (600122, "L2", "L3's loads among L2's"),
        (700131, "L3", "L3's far lines, which are slower than memory's near ones"),
    ] {
        let grade = Hierarchy::awkward(seed, 512 << 10).levels(&Lab::new().path(""));
        // What is left open quotes the finding, with every level that was measured.
        let is_given =
            |open: &String| !open.contains("determined") || open.contains(&format!("from {level}"));
        assert!(grade.wrong.is_empty() && grade.open.iter().all(is_given), "{what}: {grade:?}");
    }
}

#[test]
fn loads_that_fill_nothing_invent_no_l2_and_no_l3_of_a_few_lines() {
    let grade = Hierarchy::awkward(8, 512 << 10).levels(&Lab::new().path(""));
    assert!(grade.wrong.is_empty(), "{grade:?}");
}

#[test]
fn an_l3_that_short_lines_stretch_over_the_whole_curve_is_not_called_memory() {
    let grade = Hierarchy::awkward(800021, 512 << 10).levels(&Lab::new().path(""));
    assert!(grade.wrong.is_empty(), "{grade:?}");
    assert_says(&grade.open[0], &["may still fit L3"]);
}

#[test]
fn a_variant_whose_misses_are_slow_does_not_add_l3_to_l2s_size() {
    let more = "[l3]\nsize = '1M'\n[latency]\nl3 = 315\n[operators.'glc+slc']\nslow_miss = 900";
    assert_size(&measured(more, "--max 4M --variant glc+slc"), 0, 256.0);
}

#[test]
fn a_tlb_is_found_beyond_512_mib_or_said_to_have_no_step_within_the_buffer() {
    let tlb = |pages: u32| {
        let file = format!("{SMALL}[tlb]\npages = {pages}\n[latency]\ntlb_miss = 10");
        Lab::with_device(&file).json("levels --device sim:d.toml --max 8M", 0)["tlb"].clone()
    };
    assert_eq!(tlb(700)["value"], 1400 << 20);
    assert_says(&tlb(1024)["reason"], &["no step within 2 GiB"]);
}

/// The levels of `SMALL` with `more` in its file, which must all be measured.
fn measured(more: &str, flags: &str) -> Value {
    let reply = Lab::with_device(&format!("{SMALL}{more}"))
        .json(&format!("levels --device sim:d.toml {flags}"), 0);
    assert!(
        column(&reply, "status").iter().all(|status| status == "measured"),
        "{}",
        reply["levels"]
    );
    reply
}

/// The level at `place` has a range that holds `kib`, and ends within twice that.
#[track_caller]
fn assert_size(reply: &Value, place: usize, kib: f64) {
    let size = &reply["levels"][place]["size"];
    let [low, high] = ["low", "high"].map(|end| number(&size[end]) / 1024.0);
    assert!(low <= kib && (kib..=2.0 * kib).contains(&high), "{size}");
}

#[test]
fn levels_of_like_latency_each_get_their_own_figures() {
    for (more, cycles, kib) in [
        ("[l3]\nsize = '1M'\n[latency]\nl3 = 300", [134.0, 265.0, 300.0, 545.0], [256.0, 1024.0]),
        ("[l3]\nsize = '1M'\n[latency]\nl3 = 515", [134.0, 265.0, 515.0, 545.0], [256.0, 1024.0]),
        ("[gl1]\nsize = '64K'\n[latency]\ngl1 = 252", [134.0, 252.0, 265.0, 545.0], [64.0, 256.0]),
        ("[gl1]\nsize = '64K'\n[latency]\ngl1 = 142", [134.0, 142.0, 265.0, 545.0], [64.0, 256.0]),
    ] {
        let reply = measured(more, "--max 4M");
        assert_near(&column(&reply, "latency"), &cycles, 0.01);
        assert_size(&reply, 1, kib[0]);
        assert_size(&reply, 2, kib[1]);
    }
}

#[test]
fn an_l3_as_fast_as_l2_leaves_both_open() {
    let lab = Lab::with_device(&format!("{SMALL}[l3]\nsize = '1M'\n[latency]\nl3 = 266"));
    let reply = lab.json("levels --device sim:d.toml --max 4M", 0);
    assert_eq!(column(&reply, "status"), ["measured", "inconclusive", "inconclusive", "measured"]);
    assert_eq!([&reply["levels"][1]["size"], &reply["levels"][1]["latency"]], [&Value::Null; 2]);
    assert_says(&reply["levels"][1]["reason"], &["L2 and L3 together"]);
    assert_says(&reply["finding"], &["L2 and L3 could not be determined"]);
}

#[test]
fn a_cache_that_gives_new_lines_one_way_has_a_least_size_only() {
    // The second is stated to be as small as it seems.
    for (ways, flags, why) in
        [(8, "", "far less than the stated"), (4, "--size 64K", "only one of its ways")]
    {
        let reply =
            measured(&format!("ways = {ways}\npolicy = 'mru'"), &format!("--max 2M {flags}"));
        let (l2, way) = (&reply["levels"][1], 262_144.0 / f64::from(ways));
        assert!((0.8 * way..=way).contains(&number(&l2["size"]["low"])), "{l2}");
        assert_eq!(l2["size"]["high"], Value::Null);
        assert_says(&l2["reason"], &[why]);
    }
}

#[test]
fn a_coarse_interleave_hides_no_bank() {
    let reply = measured("interleave = '4M'", "--max 2M");
    assert_size(&reply, 1, 256.0);
    assert_near(&column(&reply, "bandwidth")[1..], &[4.0 * 64e9; 2], 0.05);
}

#[test]
fn loads_that_fill_no_line_are_not_said_to_come_from_l2() {
    let lab = Lab::with_device(&format!("{SMALL}[operators.'glc+slc']\non_miss = 'no-allocate'"));
    let reply = lab.json("levels --device sim:d.toml --max 2M --variant glc+slc", 0);
    assert_eq!(column(&reply, "status"), ["inconclusive", "measured"]);
    assert_says(&reply["levels"][0]["reason"], &["not seen to leave a line"]);
    assert!(!reply["finding"].to_string().contains("from L2"));
}

#[test]
fn a_sheet_counts_the_parts_that_an_l3_near_l2_defeats() {
    let small = SMALL.replace("256K", "64K");
    let lab = Lab::with_device(&format!("{small}[l3]\nsize = '512K'\n[latency]\nl3 = 300"));
    let run = lab.json("probe --all --device sim:d.toml --out run", 3);
    assert_says(&run["parts"][0]["error"]["message"], &["L3 seems to answer so soon after L2"]);
    // The three parts, the probe's six answers and the TLB's reach; four levels and two rules are known.
    assert_says(
        &run["finding"],
        &["it lacks probe, map and operators; 10 of 16 answers not determined"],
    );
    assert_says(lab.read("run/index.html"), &["so soon after L2"]);
}

/// Under this hash a stretch of the buffer uses half of the sets, unless it crosses a multiple of 8 MiB.
#[test]
fn a_hash_that_crowds_every_stretch_does_not_make_l2_seem_smaller() {
    let masks = Vec::from_iter((8..15).chain([23]).map(|bit| 1 << bit));
    let lab = Lab::with_device(&format!("{SMALL}line = 256\nways = 4\nxor_masks = {masks:?}"));
    let reply = lab.json("levels --device sim:d.toml --max 8M --variant l2", 0);
    let size = &reply["levels"][0]["size"];
    assert!((262_144.0..=524_288.0).contains(&number(&size["high"])), "{size}");
}

/// The figures are from RRZE-HPC/gpu-benches, gpu-latency/*.txt. The sizes do not bear on them, so
/// the caches are shrunk.
#[test]
fn the_simulated_instinct_cards_give_the_published_plateaus() {
    for (file, published) in [
        (SMALL, &[134.0, 265.0, 545.0][..]),
        (&SMALL.replace("gfx908", "mi210"), &[128.0, 250.0, 585.0]),
        (WITH_L3, &[118.0, 213.0, 458.0, 880.0]),
    ] {
        let reply = Lab::with_device(file).json("levels --device sim:d.toml --max 4M", 0);
        assert_near(&column(&reply, "latency"), published, 0.1);
    }
}

#[test]
fn a_variant_shows_whether_its_loads_stay_in_the_infinity_cache() {
    let lab = Lab::with_device(&format!("{WITH_L3}operators.nt.skips_l3 = true"));
    let of =
        |variant| lab.json(&format!("levels --device sim:d.toml --max 4M --variant {variant}"), 0);
    let (stays, passes) = (of("sc1"), of("nt"));
    assert_eq!(column(&stays, "name"), ["l2", "l3", "memory"]);
    assert_eq!(column(&passes, "name"), ["l2", "memory"]);
    assert_says(
        &passes["finding"],
        &["nt loads", "no working set was seen to stay in the Infinity Cache"],
    );
    assert!(!stays["finding"].to_string().contains("no working set"));
}

#[test]
fn a_point_names_the_level_that_serves_it() {
    let sweep =
        "sweep --device sim:d.toml --addresses computed --lines 4,32 --counters off --variants";
    let lab = Lab::with_device(&format!("{WITH_L3}operators.nt.skips_l3 = true"));
    let reply = lab.json(&format!("{sweep} plain,sc1,nt"), 0);
    for (id, served_by, level) in [
        ("computed-plain/4", "l1", "l1"),
        ("computed-sc1/4", "l2", "l2"),
        ("computed-sc1/32", "memory", "l3"),
        ("computed-nt/32", "memory", "memory"),
    ] {
        let point = point(&reply, id);
        assert_eq!([&point["served_by"], &point["level"]], [served_by, level], "{id}");
    }
}

#[test]
fn the_json_the_folder_and_the_report_hold_the_levels() {
    let lab = Lab::with_device(&format!(
        "{SMALL}[tlb]\npages = 2\n[latency]\ntlb_miss = 300\n[throughput]\nmemory = 100"
    ));
    let reply = lab.json("levels --device sim:d.toml --max 8M --out a", 0);
    assert_eq!(column(&reply, "name"), ["l1", "l2", "memory"]);
    assert_eq!(column(&reply, "reported"), [json!(16 << 10), json!(256 << 10), Value::Null]);
    assert_eq!(reply["levels"][2]["size"], Value::Null);
    assert_near(&column(&reply, "latency"), &[134.0, 265.0, 545.0], 0.02);
    // Bytes a cycle at 1 GHz: 120 compute units, 4 banks, and memory.
    assert_near(&column(&reply, "bandwidth"), &[120.0 * 64e9, 4.0 * 64e9, 100e9], 0.03);
    // A store that misses fetches its line and writes it back.
    assert_near(&column(&reply, "write_bandwidth")[1..], &[4.0 * 64e9, 50e9], 0.03);
    assert_eq!(
        [&reply["tlb"]["status"], &reply["tlb"]["value"]],
        [&json!("measured"), &json!(4 << 20)]
    );

    let stored: Value = serde_json::from_str(&lab.read("a/run.json")).unwrap();
    assert_eq!(stored["levels"]["levels"], reply["levels"]);
    let csv = lab.read("a/levels.csv");
    assert!(
        csv.starts_with("bytes,variant,latency,lower_quartile,upper_quartile,device,simulated")
    );
    assert_eq!(csv.lines().count(), 1 + reply["curve"].as_array().unwrap().len());
    let page = lab.read("a/index.html");
    assert_says(&page, &["Latency against working set", "Simulated, not measured", "TLB reach"]);
    lab.json("report a --out again", 0);
    assert_eq!(lab.read("again/index.html"), page);

    lab.write("d.toml", SMALL.replace("256K", "512K"));
    lab.json("levels --device sim:d.toml --max 4M --out b", 0);
    let items = &lab.json("report a b --out both", 0)["runs"][1]["items"];
    let differs = |name, differs| json!({ "name": name, "differs": differs });
    assert_eq!(
        *items,
        json!([
            differs("L1", false),
            differs("L2", true),
            // In its bandwidth.
            differs("memory", true),
            // The second card has no TLB to be seen.
            differs("TLB reach", true)
        ])
    );
}

#[test]
fn a_curve_that_ends_in_a_cache_gives_it_no_upper_bound_and_names_no_memory() {
    let reply = Lab::with_device(WITH_L3).json("levels --device sim:d.toml --max 512K", 0);
    assert_eq!(column(&reply, "name"), ["l1", "l2", "l3"]);
    assert_eq!(reply["levels"][2]["size"]["high"], Value::Null);
}

#[test]
fn lines_shorter_than_the_targets_do_not_make_l2_seem_larger() {
    // Bit 6 feeds the same index bit as bit 12, so every other line still reaches all sets.
    let masks = Vec::from_iter((7..15).map(|bit| 1 << bit | u32::from(bit == 12) << 6));
    let lab = Lab::with_device(&format!(
        "{}line = 64\nxor_masks = {masks:?}",
        SMALL.replace("gfx908", "mi300x")
    ));
    assert_size(&lab.json("levels --device sim:d.toml --max 4M", 0), 1, 256.0);
}

#[test]
fn what_cannot_be_measured_is_refused_with_the_reason() {
    let lab = Lab::new();
    for (line, parts) in [
        ("levels --device cpu", &["single loads"][..]),
        ("levels --device sim:mi100 --max 1K", &["--max", "8 KiB", "16 GiB"]),
        ("levels --device sim:mi100 --max 17G", &["--max", "limit"]),
        ("levels --device sim:mi100 --variant nt", &["--variant"]),
        ("levels --device sim:mi100 --die 1", &["no die 1"]),
    ] {
        assert_says(lab.refusal(line), parts);
    }
    assert!(!lab.path("results").exists());
}
