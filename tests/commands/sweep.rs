use serde_json::{Value, json};

use crate::lab::{self, Lab, SMALL, assert_says, number, point, points};

/// The fewest lines at which the clock, and the counters, see a ring miss.
fn steps(run: &Value, family: &str) -> [Option<u64>; 2] {
    let ring = || {
        points(run)
            .iter()
            .filter(|point| point["id"].as_str().unwrap().starts_with(&format!("{family}/")))
    };
    let first = |misses: fn(&Value) -> bool| {
        ring().filter(|point| misses(point)).map(|point| point["lines"].as_u64().unwrap()).min()
    };
    assert!(ring().count() > 1, "{family}");
    [
        first(|point| point["conflict"] == true && number(&point["latency"]["median"]) > 330.0),
        first(|point| number(&point["counters"]["miss_rate"]) > 0.2),
    ]
}

#[test]
fn the_default_sweep_steps_between_16_and_17_lines() {
    let lab = Lab::new();
    let run = lab.json("sweep --device sim:mi100 --out run", 0);
    assert_eq!(
        (&run["complete"], &run["device"]["simulated"], points(&run).len()),
        (&json!(true), &json!(true), 144)
    );
    for family in ["stride-512KiB-glc", "computed-glc", "found-glc", "found-glc+slc"] {
        assert_eq!(steps(&run, family), [Some(17); 2], "{family}");
    }
    assert_eq!(steps(&run, "stride-128KiB-glc"), [None; 2]);
    assert!(
        points(&run)
            .iter()
            .all(|point| point["verdict"] == "agree" && point["counters"]["source"] == "simulated")
    );
    assert_eq!(point(&run, "found-plain/17")["served_by"], "l1");
    assert_eq!(run["control_rings"].as_array().unwrap().len(), 7 * 9);
    assert_eq!(serde_json::from_str::<Value>(&lab.read("run/run.json")).unwrap(), run);
    assert_eq!(lab.read("run/points.csv").lines().count(), 145);
    assert_says(lab.read("run/index.html"), &["17 lines conflict: 16 ways", "simulated"]);
}

#[test]
fn the_step_moves_with_the_planted_ways_and_the_prediction_does_not() {
    for ways in [8, 12, 24] {
        let lab = Lab::with_device(&format!(
            "target = 'gfx908'\n[l2]\nsize = '{}K'\nbanks = 4\nways = {ways}",
            16 * ways
        ));
        let run = lab.json("sweep --device sim:d.toml --addresses found --variants l2", 0);
        assert_eq!(steps(&run, "found-glc"), [Some(ways + 1); 2]);
        assert_eq!(
            [16, 17].map(|lines| number(
                &point(&run, &format!("found-glc/{lines}"))["predicted_miss_rate"]
            )),
            [0.0, 1.0]
        );
    }
}

#[test]
fn on_a_hashed_cache_only_found_addresses_collide() {
    let lab = Lab::new();
    let run = lab.json("sweep --device sim:mi100-hashed --addresses computed,found --variants l2 --lines 16,17,32 --out run", 0);
    assert_eq!((steps(&run, "computed-glc"), steps(&run, "found-glc")), ([None; 2], [Some(17); 2]));
    let channels = |id| &point(&run, id)["counters"]["channels"];
    assert_eq!(channels("found-glc/17")["lit"].as_array().unwrap().len(), 1);
    assert_eq!(
        (&channels("found-glc/17")["refuted"], &channels("computed-glc/17")["refuted"]),
        (&json!(false), &json!(true))
    );
    assert_says(lab.read("run/index.html"), &["hash", "hypothesis"]);
}

#[test]
fn a_partial_cliff_counts_as_a_conflict() {
    let lab =
        Lab::with_device(&format!("{SMALL}policy = 'bit-plru'\n[counters]\ncounts_per_miss = 2"));
    let run =
        lab.json("sweep --device sim:d.toml --addresses computed --variants l2 --lines 8,17", 0);
    let overfull = point(&run, "computed-glc/17");
    assert_eq!((&overfull["conflict"], &overfull["verdict"]), (&json!(true), &json!("agree")));
    assert!((0.3..0.7).contains(&number(&overfull["counters"]["miss_rate"])), "{overfull}");
    assert_eq!(run["counters"]["counts_per_miss"], 2.0);
}

#[test]
fn a_tlb_step_is_no_conflict() {
    let lab = Lab::with_device(&format!("{SMALL}[latency]\ntlb_miss = 300"));
    let run = lab.json(
        "sweep --device sim:d.toml --addresses stride --strides 2097216 --variants l2 --lines 48",
        0,
    );
    let (ring, control) = (&points(&run)[0], &run["control_rings"][0]);
    assert!(
        number(&ring["latency"]["median"]) > 500.0 && number(&control["latency"]["median"]) > 500.0
    );
    assert_eq!((&ring["conflict"], &ring["verdict"]), (&json!(false), &json!("agree")));
}

#[test]
fn tlb_refills_do_not_push_a_ring_out_of_l1() {
    let run = Lab::new().json(
        "sweep --device sim:mi100 --addresses stride --strides 2M --variants plain --lines 33,64",
        0,
    );
    for point in points(&run) {
        assert_eq!(
            json!([point["served_by"], point["conflict"], point["verdict"]]),
            json!(["l1", false, "agree"])
        );
    }
}

#[test]
fn a_set_is_found_under_policies_that_defeat_a_plain_eviction_test() {
    let masks: Vec<u64> = (6..11).map(|bit| 1 << bit | 0x35 << (bit + 5)).collect();
    for (policy, mapping) in [
        ("random", format!("xor_masks = {masks:?}")),
        ("lip", String::new()),
        ("brrip", String::new()),
    ] {
        let lab = Lab::with_device(&format!(
            "target = 'gfx908'\n[l2]\nsize = '16K'\nways = 8\nbanks = 1\npolicy = '{policy}'\n{mapping}"
        ));
        let run = lab.json(
            "sweep --device sim:d.toml --addresses found --variants l2 --lines 9 --counters off",
            0,
        );
        assert_eq!(
            json!([run["sets"][0]["ways"], points(&run)[0]["conflict"]]),
            json!([8, true]),
            "{policy}"
        );
    }
}

#[test]
fn the_cliff_does_not_depend_on_the_number_of_laps() {
    let session = setclash::Session::open("sim:vega20", 3).unwrap();
    let set = session.find_set(20).unwrap();
    let ring = |count| setclash::Ring::new(set.lines().into_iter().take(count), "l2");
    for loads in [1, 1000, 50_000] {
        let slow =
            |&count: &usize| ring(count).unwrap().time(loads).unwrap() > 400.0 * loads as f64;
        assert_eq!((14..=20).find(slow), Some(17));
    }
    assert!(ring(0).is_err() && session.line(session.buffer_bytes()).is_err());
}

#[test]
fn a_seed_fixes_the_result() {
    let lab = Lab::with_device(SMALL);
    let run = |seed| {
        lab.json(
            &format!("sweep --device sim:d.toml --addresses found --lines 4,17 --seed {seed}"),
            0,
        )
    };
    let (first, again, other) = (run(5), run(5), run(6));
    assert_eq!((&first["points"], &first["sets"]), (&again["points"], &again["sets"]));
    assert_ne!(first["sets"], other["sets"]);
    assert_eq!(lab.read("results/runs/index.html").matches("/index.html").count(), 3);
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_file() {
    let lab = Lab::with_device(SMALL);
    lab.write("c.toml", "device = 'sim:d.toml'\naddresses = 'stride'\nstrides = ['4K', 8192]\nlines = [1]\nvariants = 'plain'\ncounters = 'off'");
    let mut sweep = lab.command("sweep --json --config c.toml --lines 3");
    let run = lab::json(
        sweep.env("SETCLASH_LINES", "2").env("SETCLASH_VARIANTS", "glc,dlc").output().unwrap(),
        0,
    );
    let ids: Vec<&Value> = points(&run).iter().map(|point| &point["id"]).collect();
    assert_eq!(ids, ["stride-4KiB-glc/3", "stride-8KiB-glc/3"]);
    assert_says(&run["warnings"], &["dlc", "gfx1030"]);
    assert_eq!(
        (&points(&run)[0]["verdict"], &points(&run)[0]["reason"]),
        (&json!("unchecked"), &json!("counters are off"))
    );
}

#[test]
fn a_failed_search_keeps_the_other_points() {
    let lab = Lab::with_device(&format!("{SMALL}policy = 'mru'"));
    let run = lab
        .json("sweep --device sim:d.toml --addresses computed,found --variants l2 --lines 1,4", 3);
    assert_eq!((points(&run).len(), &run["complete"]), (2, &json!(false)));
    assert_says(&run["error"]["message"], &["no conflict set was found"]);
}

#[test]
fn addresses_follow_the_textbook_mapping() {
    let lab = Lab::new();
    let reply = lab.json("addresses --target vega20", 0);
    assert_eq!(reply["offsets"], json!((0..17).map(|line| line << 18).collect::<Vec<u64>>()));
    assert_says(&reply, &["hypothesis", "inferred"]);
    let odd = lab.json(
        "addresses --size 6MiB --line 128 --banks 24 --ways 16 --bank 5 --set 3 --count 2",
        0,
    );
    assert_eq!(odd["offsets"], json!([29 * 256 + 128, 29 * 256 + 128 + (384 << 10)]));
}
