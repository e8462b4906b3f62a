//! Each way to read zero hits gets its own name.

use serde_json::{Value, json};

use crate::lab::{Lab, SMALL, assert_says, points};

const SWEEP: &str = "sweep --device sim:d.toml --addresses computed --variants l2 --lines 16,17";

#[test]
fn failed_timing_controls_give_no_points_and_name_the_cause() {
    for (device, flags, diagnosis, remedy) in [
        (
            format!("memory = 'uncached'\n{SMALL}"),
            "",
            "uncached",
            "device memory (hipMalloc) already",
        ),
        (SMALL.to_owned(), "--memory managed", "uncached", "--memory device"),
        (SMALL.to_owned(), "--memory host", "uncached", "--memory device"),
        (
            format!("{SMALL}[operators]\nglc.skips_l2 = true\n'glc+slc'.skips_l2 = true"),
            "",
            "not-allocating",
            "several dies",
        ),
        (
            format!("ignore_cache_bits = true\n{SMALL}[latency]\njitter = 45"),
            "",
            "served-by-l1",
            "target",
        ),
        (format!("ignore_cache_bits = true\n{SMALL}"), "", "served-by-l1", "target"),
        (format!("{SMALL}[latency]\njitter = 200"), "", "noisy", "run again"),
    ] {
        let run = Lab::with_device(&device).json(&format!("{SWEEP} {flags}"), 3);
        assert_eq!(
            (&run["controls"]["passed"], &run["controls"]["diagnosis"]),
            (&json!(false), &json!(diagnosis))
        );
        assert_says(&run["error"]["message"], &[diagnosis, remedy]);
        assert!(points(&run).is_empty());
    }
}

#[test]
fn failed_counters_leave_the_timings_unchecked() {
    for (fault, diagnosis, remedy) in [
        ("dead = true", "dead-counters", "stable_std"),
        ("background = 1000000", "background-traffic", "other jobs"),
        ("flushes = true", "profiler-flushes", "--counters"),
    ] {
        let lab = Lab::with_device(&format!("{SMALL}[counters]\n{fault}"));
        let run = lab.json(&format!("{SWEEP} --out run"), 0);
        assert_eq!(
            (&run["controls"]["passed"], &run["controls"]["diagnosis"]),
            (&json!(true), &json!(diagnosis))
        );
        let seen: Vec<Value> = points(&run)
            .iter()
            .map(|point| json!([point["conflict"], point["verdict"], point["counters"]]))
            .collect();
        assert_eq!(seen, [json!([false, "unchecked", null]), json!([true, "unchecked", null])]);
        assert_says(&points(&run)[0]["reason"], &[remedy]);
    }
}

#[test]
fn a_device_without_a_faster_l1_is_no_fault() {
    let run = Lab::with_device(&format!("{SMALL}[latency]\nl1 = 265")).json(SWEEP, 0);
    assert_eq!(run["controls"]["diagnosis"], Value::Null);
}

#[test]
fn a_sequence_that_cannot_hit_l2_says_why() {
    let lab = Lab::with_device(SMALL);
    assert_eq!(
        lab.json("seq --device sim:d.toml --variant plain A,A?", 3)["controls"]["diagnosis"],
        "served-by-l1"
    );
    assert_eq!(lab.json("seq --device sim:d.toml A,B,C", 0)["controls"]["diagnosis"], "no-reuse");
}
