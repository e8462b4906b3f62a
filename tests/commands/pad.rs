use serde_json::{Value, json};

use crate::lab::{Lab, SMALL, assert_says, number};
use crate::planted::pad::Reading;

/// [`SMALL`] deals 256 B to each of 4 banks in turn, and a bank gives 64 B a cycle.
const PAD: &str = "pad --device sim:d.toml";

fn with_rates(rates: &str) -> Lab {
    Lab::with_device(&format!("{SMALL}[throughput]\n{rates}"))
}

fn terminal(lab: &Lab, line: &str) -> String {
    String::from_utf8(lab.command(line).output().unwrap().stdout).unwrap()
}

#[test]
fn random_pitches_get_a_pad_near_the_best_and_no_false_cause() {
    let lab = Lab::new();
    // 3 crowds banks that keep up with memory; 132 and 212 are unaligned lanes, with L1 not at fault;
    // 90035 crowds banks that keep up with L1; it and 100380 have half the stated ways.
    // 110234 gains 5%; the last three have unaligned rows that overflow sets.
    let narrow = [0, 1, 3, 4, 132, 212, 90004, 90035, 100380, 110234, 100026, 100253, 100424];
    let wide = (0..4).map(|seed| (seed, Reading::wide(seed)));
    for (seed, card) in narrow.map(|seed| (seed, Reading::draw(seed))).into_iter().chain(wide) {
        let grade = card.pad(&lab.path(""));
        assert!(
            grade.wrong.is_empty() && (seed > 4 || grade.open.is_empty()),
            "{card:?}\n{grade:?}"
        );
    }
}

/// Of 40 banks. The first multiples of 160 B that are raced are all slow, and 4,800 B is not cured.
#[test]
fn a_rule_holds_for_multiples_that_did_not_suggest_it() {
    let grade = Reading::wide(600208).pad(&Lab::new().path(""));
    assert!(grade.wrong.is_empty() && grade.open.is_empty(), "{grade:?}");
}

/// Of two banks, on which eight rows may fall evenly.
#[test]
fn a_few_rows_that_spread_well_by_chance_do_not_blame_the_sets() {
    let grade = Reading::wide(1000044).pad(&Lab::new().path(""));
    assert!(grade.wrong.is_empty(), "{grade:?}");
}

/// Each pitch misses as often as its padded twin, but on fewer channels.
#[test]
fn misses_that_a_pad_only_spreads_are_not_laid_to_the_sets() {
    for seed in [2, 4, 16, 17] {
        let grade = Reading::with_channels(seed).pad(&Lab::new().path(""));
        assert!(grade.wrong.is_empty() && grade.open.is_empty(), "{seed}: {grade:?}");
    }
}

#[test]
fn a_card_that_keeps_falling_below_its_clock_soon_gets_no_rule() {
    let lab = with_rates("launch_us = 4000\n[clock]\nrecovers_ms = 1000\npause_rate = 0.02");
    let reply = lab.json(&format!("{PAD} --rows 512 --width 512"), 3);
    assert_says(&reply["error"]["message"], &["stayed below its clock", "--pitch"]);
}

#[test]
fn each_cause_is_told_from_the_others() {
    for (rates, matrix, cause) in [
        ("", "--pitch 1K --rows 128", "banks"),
        ("memory = 16", "--pitch 16640 --rows 64 --width 2K", "none"),
        ("memory = 8", "--pitch 16K --rows 64 --width 1K", "sets"),
        ("", "--pitch 1296 --rows 128 --width 512", "alignment"),
        ("bank = 1e4\nl1_banks = 32", "--pitch 1280 --rows 128 --access lane", "l1"),
    ] {
        // With one bank, none can be crowded.
        let file = if cause == "sets" { &SMALL.replace("banks = 4", "banks = 1") } else { SMALL };
        let reply = Lab::with_device(&format!("{file}[throughput]\n{rates}"))
            .json(&format!("{PAD} {matrix}"), 0);
        let wanted = if cause == "none" { json!([]) } else { json!([cause]) };
        assert_eq!(reply["cause"]["value"], wanted, "{matrix}: {}", reply["finding"]);
        assert_eq!(reply["advice"]["pad"] == 0, cause == "none", "{matrix}");
    }
}

#[test]
fn the_json_the_folder_and_the_report_hold_the_advice() {
    let lab = with_rates("");
    let reply = lab.json(&format!("{PAD} --ld 512 --element 2 --rows 128 --out a"), 0);
    assert_eq!([&reply["pitch"], &reply["rows"], &reply["width"]], [1024, 128, 1024]);
    let (advice, given) = (&reply["advice"], &reply["points"][0]);
    // One bank serves all rows; with 64 B more, all four do.
    assert_eq!([&advice["pad"], &advice["ld"], &advice["extra_bytes"]], [64, 544, 64 * 128]);
    let [low, median, high] = ["low", "median", "high"].map(|name| number(&advice["gain"][name]));
    assert!(low <= median && median <= high && (median / 4.0 - 1.0).abs() < 0.03, "{advice}");
    assert!(given["pitch"] == 1024 && given["throughput"]["unit"] == "B/s");
    assert!((number(&given["throughput"]["median"]) / 64e9 - 1.0).abs() < 0.02, "{given}");
    assert_says(&reply["finding"], &["simulated", "banks", "add 64 B (leading dimension 544)"]);
    assert!(reply["counted"] == json!([]) && reply["counters"].is_null());

    let code =
        ["hipMalloc(&amp;matrix, sizeof(half) * 544 * rows)", "dtype=torch.float16", "[:, :512]"];
    assert_says(
        lab.read("a/index.html"),
        &[&code[..], &["95% interval", "8 KiB more memory"]].concat(),
    );

    let stored: Value = serde_json::from_str(&lab.read("a/run.json")).unwrap();
    assert_eq!(stored["pad"]["advice"], *advice);
    let (csv, points) = (lab.read("a/pad.csv"), reply["points"].as_array().unwrap().len());
    assert!(csv.starts_with("access,variant,pitch,pad,rows,width,bytes_a_second,low,high,device"));
    assert_eq!(csv.lines().count(), 1 + points);
    lab.json("report a --out again", 0);
    assert_eq!(lab.read("again/index.html"), lab.read("a/index.html"));

    let differences = |rates: &str, out: &str| {
        lab.write("d.toml", format!("{SMALL}[throughput]\n{rates}"));
        lab.json(&format!("{PAD} --pitch 1K --rows 128 --out {out} --seed 2"), 0);
        lab.json(&format!("report a {out} --out a-{out}"), 0)["runs"][1]["differences"].clone()
    };
    assert_eq!([differences("", "same"), differences("bank = 32", "slower")], [0, points]);
}

#[test]
fn a_good_pitch_is_left_as_it_is() {
    let reply = with_rates("").json(&format!("{PAD} --pitch 1280 --rows 128"), 0);
    assert_eq!(reply["advice"]["gain"], json!({ "median": 1.0, "low": 1.0, "high": 1.0 }));
    assert_says(&reply["finding"], &["read 128 rows × 1280 B", "leave it as it is"]);
}

/// The fields `names` of each case.
fn cases(reply: &Value, names: &[&str]) -> Value {
    let fields =
        |case: &Value| Value::from_iter(names.iter().map(|name| case.pointer(name).cloned()));
    reply["cases"].as_array().unwrap().iter().map(fields).collect()
}

#[test]
fn with_no_shape_given_memory_hides_no_slow_pitch() {
    // Memory gives what one bank does, so only rows that L2 holds can show that they crowd one.
    let lab = Lab::with_device(&format!("compute_units = 4\n{SMALL}[throughput]\nmemory = 64"));
    let reply = lab.json(&format!("{PAD} --pitch 17K"), 0);
    let all = cases(&reply, &["/rows", "/width", "/slow/value"]);
    assert_eq!(all, json!([[128, 512, true], [1024, 4096, false]]));
    assert!(reply["slow"]["value"] == true && reply["rows"] == 128);
    assert!((number(&reply["advice"]["gain"]["median"]) / 4.0 - 1.0).abs() < 0.03);
    assert_says(
        &reply["finding"],
        &["slow for tiles that read 128 rows × 512 B", "good for 1024 rows"],
    );
}

#[test]
fn a_shape_that_does_not_load_the_card_is_never_good() {
    // Each row gets a thousandth of a bank's rate, so 16 of them wait for no bank at any pitch.
    let lab = with_rates("row = 0.0625");
    for rows in [1, 16] {
        let reply = lab.json(&format!("{PAD} --pitch 1K --rows {rows}"), 3);
        assert!(reply["slow"]["status"] == "inconclusive" && reply["advice"].is_null());
        assert_says(&reply["slow"]["reason"], &["do not load the card", "more --rows"]);
    }
    let reply = lab.json(&format!("{PAD} --rows 16 --width 512"), 3);
    assert_says(&reply["rules"][0]["reason"], &["do not load the card"]);
}

#[test]
fn a_pitch_that_no_aligned_pad_cures_is_slow() {
    // Lanes 128 B apart all want one of the 32 banks of L1.
    let lab = with_rates("bank = 1e4\nmemory = 1e4\nl1_banks = 32");
    let lanes = "--rows 128 --width 512 --access lane --align 128";
    let reply = lab.json(&format!("{PAD} --pitch 1280 {lanes}"), 0);
    assert!(reply["slow"]["value"] == true && reply["advice"]["pad"] == 0);
    assert_eq!([&reply["finer"]["align"], &reply["finer"]["pad"]], [4, 4]);
    assert_says(
        &reply["finding"],
        &["is slow", "L1", "no pad of the asked alignment", "--align 4"],
    );
    let reply = lab.json(&format!("{PAD} {lanes}"), 3);
    assert_says(&reply["rules"][1]["reason"], &["are slow", "with --align 4"]);

    // No multiple of 16 B brings these rows to the start of a line.
    let reply = with_rates("").json(&format!("{PAD} --ld 321 --rows 128 --width 512"), 0);
    assert!(
        reply["slow"]["value"] == true && reply["finer"]["ld"].as_u64().unwrap().is_multiple_of(16)
    );
}

#[test]
fn lists_give_every_combination_in_their_order() {
    let (lab, line) = (with_rates(""), format!("{PAD} --ld 320,256,128,320 --rows 128,64"));
    let reply = lab.json(&format!("{line} --out run"), 0);
    let wanted = [(1280, false), (1024, true), (512, true)]
        .map(|(pitch, slow)| [128, 64].map(|rows| json!([pitch, rows, slow])));
    assert_eq!(cases(&reply, &["/pitch", "/rows", "/slow/value"]), json!(wanted.concat()));
    // One bank serves these rows, and two those of the last pitch.
    assert_eq!(reply["pitch"], 1024);
    assert_says(terminal(&lab, &line), &["2 of 3 pitches", "slow: banks", "\nfloat *matrix;\n"]);
    let points = cases(&reply, &["/points"]);
    let points = points.as_array().unwrap().iter().map(|own| own[0].as_array().unwrap().len());
    assert_eq!(lab.read("run/pad.csv").lines().count(), 1 + points.sum::<usize>());
}

#[test]
fn the_rule_knows_any_number_of_banks() {
    for (banks, primes) in [(3, &[3][..]), (7, &[7]), (24, &[2, 3]), (40, &[2, 5]), (47, &[47])] {
        let l2 = format!("size = {}, banks = {banks}", banks * (128 << 10));
        let lab =
            Lab::with_device(&format!("target = 'gfx908'\ncompute_units = 1\nl2 = {{ {l2} }}"));
        let reply = lab.json(&format!("{PAD} --rows 256 --width 256 --align 64"), 0);
        let rule = &reply["rule"];
        let numbers =
            rule["also_multiples_of"].as_array().unwrap().iter().chain([&rule["multiple_of"]]);
        let numbers = Vec::from_iter(numbers.map(|own| own.as_u64().unwrap()));
        let is_avoided = |pitch: u64| numbers.iter().any(|own| pitch.is_multiple_of(*own));
        // Banks take turns every 256 B, so these reach only a part of them, and 53 is prime to all.
        assert!(primes.iter().all(|prime| is_avoided(prime * 256 * 53)), "{banks}: {rule}");
        assert!(!is_avoided(256 * 53), "{banks}: {rule}");

        let points =
            reply["points"].as_array().unwrap().iter().filter(|own| own["access"] == "tile");
        let mut given = (&Value::Null, 0.0);
        for point in points {
            let rate = number(&point["throughput"]["median"]);
            if point["pad"] == 0 {
                given = (&point["pitch"], rate);
            }
            let is_listed = rule["slow_pitches"].as_array().unwrap().contains(given.0);
            assert!(is_listed || rate < 1.06 * given.1, "{banks}: {point}");
        }
    }
}

#[test]
fn rates_that_vary_too_much_give_no_advice() {
    let reply = with_rates("jitter = 0.5").json(&format!("{PAD} --pitch 1280 --rows 128"), 3);
    assert!(reply["advice"].is_null() && reply["cause"]["status"] == "inconclusive");
    assert_says(&reply["finding"], &["Cannot tell"]);
}

#[test]
fn any_rows_and_pitch_get_pads_of_whole_elements() {
    let lab = with_rates("");
    for (matrix, unit) in [
        ("--pitch 1 --rows 9 --element 1", 16),
        ("--pitch 1001 --rows 37 --element 1 --align 1", 1),
        ("--ld 341 --rows 97 --element 12 --access lane", 48),
        ("--ld 256 --rows 129 --element 8 --align 96 --width 100", 96),
        ("--pitch 100 --rows 30 --element 4K", 4096),
    ] {
        let reply = lab.json(&format!("{PAD} {matrix}"), 0);
        let points = reply["points"].as_array().unwrap();
        let is_multiple = |own: &Value, unit| own["pad"].as_u64().unwrap().is_multiple_of(unit);
        let element = reply["element"].as_u64().unwrap();
        assert!(points.len() > 2 && points.iter().all(|own| is_multiple(own, element)), "{matrix}");
        assert!(is_multiple(&reply["advice"], unit), "{matrix}");
        assert!(points.iter().any(|point| point["pad"] == reply["advice"]["pad"]), "{matrix}");
    }
}

#[test]
fn the_rule_names_the_least_slow_multiple_or_none() {
    let lab = with_rates("");
    let reply = lab.json(&format!("{PAD} --rows 128 --width 512 --out run"), 0);
    // Odd multiples of 512 B reach two banks of the four.
    assert_eq!([&reply["rule"]["multiple_of"], &reply["rule"]["pad"]], [512, 64]);
    let accesses = reply["rules"].as_array().unwrap().iter().map(|rule| &rule["access"]);
    assert_eq!(Vec::from_iter(accesses), ["tile", "lane"]);
    assert_says(&reply["finding"], &["Simulated", "avoid multiples of 512 B; add 64 B"]);
    assert_says(lab.read("run/index.html"), &["simulated gfx908,tile,512,64", "against pitch"]);

    lab.write("d.toml", SMALL.replace("banks = 4", "banks = 1"));
    let reply = lab.json(&format!("{PAD} --rows 8 --width 512"), 0);
    assert!(reply["rule"].is_null() && reply["rules"][0]["status"] == "measured");
}

#[test]
fn counters_show_the_crowded_channel_and_the_misses() {
    let (lab, line) =
        (with_rates(""), format!("{PAD} --pitch 16K --rows 64 --width 1K --counters"));
    let reply = lab.json(&line, 0);
    // 64 rows in each of a few sets of 16 ways, all in one bank; with the pad, in all sets and banks.
    for (counts, wanted) in
        reply["counted"].as_array().unwrap().iter().zip([[1.0, 1.0], [0.0, 0.25]])
    {
        let found = ["miss_rate", "busiest_share"].map(|name| number(&counts[name]));
        assert!(
            found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 0.02),
            "{counts}"
        );
    }
    assert_eq!(reply["counted"][1]["pad"], reply["advice"]["pad"]);
    assert_says(
        terminal(&lab, &line),
        &["Counted (simulated) with no pad", "busiest of 4 channels"],
    );

    lab.write("d.toml", format!("{SMALL}[counters]\ndead = true"));
    assert_says(terminal(&lab, &line), &["Nothing was counted", "read zero", "is slow"]);
}

#[test]
fn a_sweep_of_strides_points_to_pad_only_if_it_sees_no_conflict() {
    let lab = Lab::with_device(SMALL);
    let sweep = "sweep --device sim:d.toml --addresses stride --variants l2 --lines 8,32 --strides";
    let text = terminal(&lab, &format!("{sweep} 1K"));
    assert_says(&text, &["No stride conflicts", "run: setclash pad --device"]);
    let command = text.lines().find_map(|line| line.split_once("run: setclash ")).unwrap().1;
    let reply = lab.json(&format!("{} --rows 128", command.replace('\'', "")), 0);
    assert_eq!(reply["cause"]["value"], json!(["banks"]));
    assert!(!terminal(&lab, &format!("{sweep} 16K")).contains("setclash pad"));
}

#[test]
fn what_cannot_be_measured_is_refused_with_the_limit() {
    let lab = Lab::with_device(SMALL);
    for (flags, parts) in [
        ("--pitch 1M --rows 100000", &["the matrix", "limit of 64 GiB", "fewer --rows"][..]),
        ("--pitch 4K --width 4097", &["beyond the pitch", "limit of 4 KiB"]),
        ("--ld 100 --width 1K", &["beyond the pitch", "limit of 400 B"]),
        ("--pitch 0", &["--pitch", "limit"]),
        ("--pitch 2G", &["--pitch", "limit"]),
        ("--ld 1G", &["--ld", "limit"]),
        ("--ld 11,008", &["--ld", "comma within a number"]),
        ("--ld 1..1M --rows 1..1M", &["limit of 256 combinations"]),
        ("--pitch 8K,4K --width 8K", &["beyond the pitch", "limit of 4 KiB"]),
        ("--pitch 4K --rows 0", &["--rows", "limit"]),
        ("--pitch 4K --element 0", &["--element", "limit"]),
        ("--pitch 4K --access column", &["--access", "tile", "lane"]),
        ("--pitch 4K --counters perf", &["--counters"]),
        ("--counters", &["--pitch or --ld"]),
    ] {
        assert_says(lab.refusal(&format!("{PAD} {flags}")), parts);
    }
    assert_says(lab.refusal("pad --device cpu --pitch 4K"), &["prefetchers", "sim:mi100"]);
    assert!(!lab.path("results").exists());
}
