//! From a run to a simulator and back.
//!
//! The two logs are what Accel-Sim (73f9fac, with GPGPU-Sim 667834c) printed for our traces, less the
//! lines that setclash does not read: `sweep.log` under the overlay of an H100, and `sequences.log`
//! under that of `SMALL` with four ways.

use std::path::Path;

use serde_json::{Value, json};

use crate::lab::{Lab, SMALL, assert_says};

const SWEEP_LOG: &str = include_str!("accel-sim/sweep.log");
const SEQUENCES_LOG: &str = include_str!("accel-sim/sequences.log");
const SEQUENCES: &str = "A B C D A E A\nA B C D E A\nA:store A B:atomic B\n\
    A:plain A:plain <invalidate-l1> A:plain\n";

/// With the data sheet of a real H100 as `card`.
fn lab_with_the_reference() -> Lab {
    let (lab, root) = (Lab::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    std::fs::create_dir(lab.path("card")).unwrap();
    std::fs::copy(root.join("results/reference/card/run.json"), lab.path("card/run.json")).unwrap();
    lab
}

/// The value and the status of the item that has this `name`.
fn named<'a>(list: &'a Value, name: &str) -> [&'a Value; 2] {
    let item = list.as_array().unwrap().iter().find(|item| item["name"] == name).unwrap();
    [&item["value"], &item["status"]]
}

#[test]
fn an_h100s_forty_banks_and_12800_sets_are_approximated_and_say_so() {
    let lab = lab_with_the_reference();
    let gem5 = lab.json("export gem5 card", 0);
    assert_eq!(named(&gem5["options"], "--num-tccs"), ["32", "approximated"]);
    assert_eq!(named(&gem5["options"], "--tcc-size"), ["32MiB", "approximated"]);
    assert_eq!(named(&gem5["options"], "--tcc-assoc"), ["16", "measured"]);
    assert_says(&gem5["options"], &["the 40 banks", "25 MiB"]);
    lab.write("sequences.txt", "A B A?");
    lab.json(gem5["emit"].as_str().unwrap().trim_start_matches("setclash "), 0);

    let overlay = lab.json("export accel-sim card", 0);
    assert_eq!(overlay["base"], "SM90_H100");
    assert_eq!(named(&overlay["options"], "-gpgpu_n_mem"), ["50", "approximated"]);
    assert_eq!(named(&overlay["figures"], "size"), ["26214400", "measured"]);
    assert_says(&overlay["options"], &["S:256:128:16,L:"]);
    assert_says(&overlay["limits"], &["l2-far"]);
}

#[test]
fn a_log_of_the_sweep_stands_beside_the_card() {
    let lab = lab_with_the_reference();
    lab.write("sweep.log", SWEEP_LOG);
    let files = lab.json("emit --accel-sim --run card --out traces", 0);
    let list = lab.read("traces/kernelslist.g");
    let name = |file: &str| {
        let trace = lab.read(&format!("traces/{file}"));
        trace.lines().find_map(|line| line.strip_prefix("-kernel name = ")).unwrap().to_owned()
    };
    let emitted = Vec::from_iter(list.lines().filter(|line| !line.starts_with('#')).map(name));
    let ran = SWEEP_LOG.lines().filter_map(|line| line.strip_prefix("kernel_name = "));
    assert_eq!(emitted, Vec::from_iter(ran.map(str::trim)));
    assert_eq!(files["files"].as_array().unwrap().len(), emitted.len() + 1);

    let both = lab.json("counters sweep.log --run card --out both", 0);
    // On the card the far L2 serves such a ring.
    assert_says(&both["finding"], &["in 5 of 6 figures; they differ in: ring of ways + 1."]);
    // The overlay of that log had latencies of 36, 272 and 397, to which Accel-Sim adds 4, 12 and 3.
    let simulated =
        both["figures"].as_array().unwrap().iter().map(|own| &own["simulator"]["value"]);
    assert_eq!(
        json!(Vec::from_iter(simulated)),
        json!([17.0, 26214400.0, 40.0, 284.0, 684.0, 684.0])
    );
    assert_says(lab.read("both/index.html"), &["<th>Card</th>", "<th>Accel-Sim</th>", "17 lines"]);
    assert_says(lab.read("both/plots/rings.svg"), &["PARTLY SIMULATED"]);
    assert_says(lab.json("counters sweep.log", 0), &["--run RUN"]);
    assert_says(lab.refusal("counters sweep.log --run card --out card"), &["holds a run"]);
}

#[test]
fn a_simulator_that_differs_or_stopped_early_does_not_agree() {
    let lab = lab_with_the_reference();
    let mut other: Value = serde_json::from_str(&lab.read("card/run.json")).unwrap();
    for part in ["probe", "map"] {
        other[part]["ways"]["value"] = json!(8);
    }
    other["levels"]["levels"][1]["latency"] = json!(265.0);
    lab.write("other.json", other.to_string());
    lab.write("sweep.log", SWEEP_LOG);
    assert_says(
        &lab.json("counters sweep.log --run other.json", 0)["finding"],
        &["2 of 6", "differ in: first ring that misses, size and L2 hit;"],
    );

    let end = SWEEP_LOG.find("kernel_name = setclash_ring_17_long").unwrap();
    lab.write("cut.log", &SWEEP_LOG[..end]);
    let cut = lab.json("counters cut.log --run card", 0);
    assert_says(&cut["finding"], &["1 of 6", "nothing compares: first ring that misses, size"]);
    assert_eq!(cut["figures"][0]["simulator"]["text"], "17 or more lines");

    lab.write("sequences.log", SEQUENCES_LOG);
    assert_says(
        lab.refusal("counters sequences.log --run card"),
        &["no whole ring", "seq --accel"],
    );
}

#[test]
fn sequences_go_to_accel_sim_and_their_hits_come_back() {
    let lab = Lab::with_device(&format!("{SMALL}ways = 4"));
    lab.json("probe --device sim:d.toml --out run", 0);
    lab.write("s.txt", SEQUENCES);
    let files = lab.json("emit --accel-sim --run run --file s.txt --out traces", 0);
    for file in files["files"].as_array().unwrap() {
        assert_says(lab.read(file.as_str().unwrap()), &["SIMULATED"]);
    }
    let opcodes = |file: &str| {
        let trace = lab.read(file);
        let is_opcode = |word: &&str| word.contains(".E") || word.starts_with("MEMBAR");
        Vec::from_iter(trace.split_whitespace().filter(is_opcode)).join(" ")
    };
    assert_eq!(
        opcodes("traces/kernel-3.traceg"),
        "STG.E LDG.E.STRONG.GPU ATOMG.E.ADD.STRONG.GPU LDG.E.STRONG.GPU"
    );
    assert_eq!(opcodes("traces/kernel-4.traceg"), "LDG.E LDG.E MEMBAR.SC.GPU LDG.E");

    lab.write("s.log", SEQUENCES_LOG);
    let both = lab.json("seq --device sim:d.toml --file s.txt --accel-sim s.log --out both", 0);
    // Four ways under LRU keep A through three other lines, and not through four.
    let hits = both["sequences"].as_array().unwrap().iter().map(|own| &own["accel_sim_hits"]);
    assert_eq!(Vec::from_iter(hits), [2, 0, 2, 1]);
    assert_says(lab.read("both/index.html"), &["<th>Clock</th>", "<th>Accel-Sim</th>"]);

    lab.write("other.txt", SEQUENCES.replacen("A E A", "A E B", 1));
    let other = lab.refusal("seq --policy lru --file other.txt --accel-sim s.log");
    assert_says(other, &["setclash_sequence_1_", "another sequence"]);
    lab.write("sweep.log", SWEEP_LOG);
    assert_says(lab.refusal("seq --policy lru A --accel-sim sweep.log"), &["no log of a sequence"]);

    let limits = &lab.json("export accel-sim run", 0)["limits"];
    assert_says(limits, &["latency", "setclash probe --all --device sim:d.toml"]);
}

#[test]
fn what_an_export_cannot_use_is_refused_with_the_remedy() {
    let lab = lab_with_the_reference();
    lab.write("d.toml", SMALL);
    lab.json("probe --device sim:d.toml --only ways --out ways", 0);
    lab.json("probe --device sim:d.toml --only ways --level l1 --out l1", 0);
    let remedy = "setclash probe --all --device sim:d.toml";
    assert_says(lab.refusal("export accel-sim ways"), &["L2's line or sets", remedy]);
    assert_says(lab.refusal("export gem5 l1"), &["L1 alone", remedy]);
    for (arguments, words) in [
        ("--run ways", remedy),
        ("--run card A:prefetch", "no `prefetch`"),
        ("--run card A+128", "128 B line"),
        ("--run card --bank 50", "0 to 49"),
        ("--run card --stride 100", "multiple"),
        ("--run card --variant plain", "with a sequence"),
        ("--run card --ways 4", "--ways"),
        ("--run card --lines 4 A", "--lines"),
        ("A", "--run"),
    ] {
        assert_says(lab.refusal(&format!("emit --accel-sim {arguments} --out traces")), &[words]);
    }
    assert!(!lab.path("traces").exists());
}
