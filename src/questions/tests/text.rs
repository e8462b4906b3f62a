use super::*;
use crate::report::run_index;
use crate::report::wording::{percent, shell_command};

fn predicted_text(results: &[SequenceResult]) -> String {
    report::blocks_text(&crate::questions::seq::section::blocks(results, None))
}

#[test]
fn the_summary_lists_each_ring_and_ends_in_the_finding() {
    let text = summary(&hashed_sweep(16, 1));
    assert_has(&text, "computed        glc    no conflict up to 32 lines");
    assert_has(&text, "found           glc    conflicts from 17 lines");
    assert!(text.ends_with("17 lines conflict: 16 ways in L2.\n"), "{text}");
}

#[test]
fn a_simulated_probe_is_never_plainly_measured() {
    let text = summary(&simulated(probe_run(|_| ())));
    assert_eq!(text.matches("measured").count(), 7);
    assert_eq!(text.matches("measured in simulation").count(), 7);
}

#[test]
fn outcomes_stand_under_their_accesses() {
    let expected = "\
access     A B A? B?
device     M M H  M
predicted  M M H  H
differs           ^
1 hit, 1 miss among the marked accesses
over all accesses: 1 hit by counters, 1 by clock
the device and lru part at access 4, and differ on 1 in all
check FAILED: 1 hit, not 2

No  Sequence   Expected  Check
1   A B A? B?  2         FAILED
1 count checked, of 1 sequence: 1 failed
";
    assert_eq!(predicted_text(&[sequence()]), expected);
}

#[test]
fn a_long_sequence_wraps_and_keeps_every_outcome() {
    let accesses = (0..200).map(|nth| format!("c_{nth}")).collect();
    let long =
        SequenceResult { accesses, outcomes: "H".repeat(200), predicted: None, ..sequence() };
    let text = predicted_text(&[long]);
    assert!(text.lines().all(|line| line.len() <= 80), "{text}");
    let outcomes = text.lines().filter(|line| line.starts_with("outcome"));
    assert_eq!(outcomes.map(|line| line.matches('H').count()).sum::<usize>(), 200);
}

#[test]
fn labels_cannot_command_a_terminal() {
    let mut run = hashed_sweep(16, 1);
    run.device.name = "card\u{1b}[2J\rnew\u{202e}".to_owned();
    assert_has(&summary(&run), "card\u{fffd}[2J new\u{fffd}");
}

#[test]
fn csv_rows_carry_their_origin_and_no_formula() {
    let mut run = simulated(hashed_sweep(16, 1));
    run.points[0].id = "=1+1".to_owned();
    run.points[0].reason = Some(" @a, \"b\";-c\nd".to_owned());
    let text = csv_files(&run).remove(0).1;
    let rows: Vec<std::collections::BTreeMap<String, String>> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), run.points.len());
    assert!(
        rows.iter().all(|row| row["simulated"] == "true" && row["counted_miss_rate"].is_empty())
    );
    assert_eq!(rows[0]["id"], "'=1+1");
    assert_eq!(rows[0]["reason"], "' @a, \"b\";'-c d");
    assert_eq!(rows[6]["median"].parse(), Ok(run.points[6].latency.median));
}

#[test]
fn the_index_lists_the_newest_first() {
    let entry = |folder: &str, started: &str, run: Run| {
        let command = "setclash sweep --device hip:0 --seed 7 --lines 1..4".split(' ');
        let (started, command) = (started.to_owned(), command.map(str::to_owned).collect());
        let run = serde_json::to_value(Run { started, command, ..run }).unwrap();
        (folder.to_owned(), crate::store::Listed::Run(serde_json::from_value(run).unwrap()))
    };
    let html = run_index(&[
        entry("old", "2026-01-02T10:00:00Z", empty_run()),
        entry(
            "a:b #<c>",
            "2026-01-02T10:00:00.5Z",
            simulated(Run { complete: false, ..empty_run() }),
        ),
    ]);
    let (newer, older) = html.split_once("./old/index.html").unwrap();
    for part in ["href=\"./a%3Ab%20%23%3Cc%3E/index.html\"", ">simulated<", ">incomplete<"] {
        assert_has(newer, part);
    }
    assert_has(older, ">measured<");
    assert_has(older, ">sweep --lines 1..4<");
}

#[test]
fn only_all_and_none_round_to_the_ends() {
    assert_eq!(
        [0.0, 0.0001, 0.5, 0.9999, 1.0].map(percent),
        ["0%", "<0.1%", "50.0%", ">99.9%", "100%"]
    );
}

#[cfg(unix)]
#[test]
fn a_shell_reads_a_quoted_command_back_word_for_word() {
    let words =
        ["printf", "%s|", "--lines=1..4", "two words", "it's", "$HOME", "*", "", "a;b", "~"];
    let line = shell_command(words);
    let output = std::process::Command::new("sh").args(["-c", &line]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), words[2..].join("|") + "|");
}
