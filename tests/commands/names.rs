//! Simulated cards by the names that people give them.

use crate::lab::{Lab, SMALL, assert_says};

#[test]
fn a_simulated_card_is_never_headed_as_another_card() {
    let lab = Lab::with_device(&SMALL.replace("gfx908", "Instinct MI250X"));
    for (given, heading) in [
        ("MI-300X", "simulated MI300X"),
        ("gfx908", "simulated MI100"),
        ("mi300a", "simulated gfx942"),
        ("d.toml", "simulated gfx90a"),
        ("rx6700xt", "simulated gfx1031"),
    ] {
        let line = format!("seq --device sim:{given} --addresses computed --counters off A A");
        assert_eq!(lab.json(&line, 0)["device"]["name"], heading);
    }
}

#[test]
fn a_run_given_as_a_device_is_refused_in_one_short_line() {
    let lab = Lab::with_device(SMALL);
    lab.json("seq --device sim:d.toml --counters off --out card A A", 0);
    lab.write("renamed.toml", format!("\n{}", lab.read("card/run.json").replace('\n', "")));
    for (file, fault) in [
        ("card/run.json", "a run is no device file"),
        ("card/", "a run is no device file"),
        ("renamed.toml", "line 2"),
    ] {
        let refusal = lab.refusal(&format!("sweep --device sim:{file}"));
        assert!(refusal.len() < 200 && !refusal.contains('\n'), "{refusal}");
        assert_says(refusal, &[file, fault]);
    }
}
