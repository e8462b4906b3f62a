//! Logs of GPGPU-Sim and Accel-Sim.

use super::*;

pub const LOG: &str = include_str!("gpgpu_sim.txt");

/// The lines that `grep` would pick.
fn picked(words: &[&str]) -> Profile {
    let lines = LOG.split_inclusive('\n');
    parse(String::from_iter(lines.filter(|line| words.iter().any(|word| line.contains(word)))))
        .unwrap()
}

#[test]
fn a_kernels_counts_are_the_growth_since_the_last() {
    let long_preamble = "GPGPU-Sim PTX: parsing\n".repeat(HEAD as usize / 10);
    let profile = parse(long_preamble + LOG).unwrap();
    assert_eq!(counts(&profile), ["_Z4warmPi 10/30", "_Z4walkPi 100/17"]);
    assert_eq!(Vec::from_iter(profile.dispatches[1].hits().channels()), [(0, 98), (1, 2)]);
    assert!(profile.notes.len() == 1 && profile.notes[0].contains("pending hits"));
}

#[test]
fn picked_lines_give_what_they_can() {
    for words in [&["L2_cache_bank"][..], &["L2_total"], &["launch_uid", "L2_"]] {
        assert_eq!(counts(&picked(words)), ["(unnamed) 10/30", "(unnamed) 100/17"]);
    }
    let no_pending = picked(&["L2_total_cache_accesses", "L2_total_cache_misses"]);
    assert_eq!(counts(&no_pending), ["(unnamed) -/30", "(unnamed) -/17"]);
    let one_bank = picked(&["bank[0]", "L2_total"]);
    assert_eq!(counts(&one_bank)[1], "(unnamed) 100/17");
    assert!(one_bank.notes[0].contains("banks are incomplete"));
}

#[test]
fn counts_that_are_not_one_kernels_own_are_noted() {
    for (text, note) in [
        (&LOG[LOG.rfind("kernel_name").unwrap()..], "kernel 2 include"),
        (&LOG[..LOG.rfind("L2_cache_bank[0]").unwrap()], "ends before"),
        (&LOG.replace("uid = 1 ", "uid = 1 2 "), "side by side"),
    ] {
        assert!(parse(text).unwrap().notes[0].contains(note), "{note}");
    }
}

#[test]
fn a_log_that_is_not_one_whole_simulation_is_refused() {
    assert_refused(LOG.repeat(2), &["line 27", "second simulation"]);
    assert_refused(LOG.repeat(2).replace("***", ""), &["kernel 1", "counts fall"]);
    assert_refused(&LOG[..LOG.find(", Miss_rate").unwrap()], &["line 9", "cut short"]);
    assert_refused(&LOG[..LOG.find("kernel_name").unwrap()], &["no L2 statistics"]);
    assert_refused(LOG.replace("bank[1]", "bank[1024]"), &["line 10", "limit of 1024"]);
    assert_refused(LOG.replace("= 47", "= 4.7e1"), &["line 23", "not a count"]);
}
