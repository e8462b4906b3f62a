//! `setclash counters`, as a user runs it.

use std::path::Path;

use assert_cmd::Command;
use serde_json::{Value, json};

fn counters(file: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_setclash"));
    command.arg("counters").arg(file);
    command
}

/// The terminal summary and the JSON.
fn read(file: &Path) -> (String, Value) {
    let output =
        |flags: &[&str]| counters(file).args(flags).assert().success().get_output().stdout.clone();
    (String::from_utf8(output(&[])).unwrap(), serde_json::from_slice(&output(&["--json"])).unwrap())
}

fn saved(text: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

/// A rocprof v1 file of one dispatch.
fn one_dispatch(values: impl IntoIterator<Item = (String, u64)>) -> (String, Value) {
    let (names, values): (String, String) =
        values.into_iter().map(|(name, value)| (format!(",{name}"), format!(",{value}"))).unzip();
    read(saved(&format!("Index,KernelName{names}\n0,\"walk(int*) [clone .kd]\"{values}\n")).path())
}

fn sums(values: &[(&str, u64)]) -> Vec<(String, u64)> {
    values.iter().map(|&(name, value)| (format!("{name}_sum"), value)).collect()
}

fn channels(event: &str, count: u32, value: impl Fn(u32) -> u64) -> Vec<(String, u64)> {
    (0..count).map(|index| (format!("TCC_{event}[{index}]"), value(index))).collect()
}

#[track_caller]
fn assert_says(text: &str, words: &[&str]) {
    // Notes are wrapped.
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for word in words {
        assert!(text.contains(word), "no `{word}` in:\n{text}");
    }
}

#[test]
fn zero_hits_get_what_the_numbers_show_and_the_commands_that_decide() {
    let totals = sums(&[("TCC_HIT", 0), ("TCC_MISS", 70), ("TA_FLAT_READ_WAVEFRONTS", 48)]);
    let misses = channels("MISS", 16, |index| if index == 5 { 49 } else { 2 });
    let (text, json) = one_dispatch([totals, misses, channels("HIT", 16, |_| 0)].concat());
    let dispatch = &json["dispatches"][0];
    assert_eq!(
        json!([dispatch["kernel"], dispatch["hits"], dispatch["misses"], dispatch["loads"]]),
        json!(["walk(int*)", 0, 70, 48])
    );
    assert_eq!(dispatch["channels"][5], json!({"index": 5, "hits": 0, "misses": 49}));
    for said in [text, json["warnings"].to_string()] {
        assert_says(
            &said,
            &[
                "70 misses for 48 loads",
                "Channel 5 took 49",
                "does not show why",
                "may be uncached",
            ],
        );
        assert_says(&said, &["setclash seq --device hip:0", "--memory managed", "setclash doctor"]);
        assert_says(
            &said,
            &["TCC_MISS_sum is 70, but its 16 channels add up to 79", "different passes"],
        );
    }
}

#[test]
fn loads_are_of_every_kind_or_say_what_they_lack() {
    let (flat, buffer) = ("TA_FLAT_READ_WAVEFRONTS_sum", "TA_BUFFER_READ_WAVEFRONTS_sum");
    for (values, loads, shown, lacks) in [
        (&[(flat, 30), (buffer, 700)][..], Some(730), "730", None),
        (&[(flat, 0), (buffer, 0)], Some(0), "0", None),
        (&[(flat, 30), ("SQ_INSTS_VMEM_RD", 730)], Some(730), "730", None),
        (&[("TA_FLAT_LOAD_WAVEFRONTS", 1), ("TA_BUFFER_LOAD_WAVEFRONTS", 2)], Some(3), "3", None),
        (&[(flat, 0)], None, "–", Some(buffer)),
        (&[(flat, 30)], Some(30), "30+", Some(buffer)),
        (&[(buffer, 700)], Some(700), "700+", Some(flat)),
    ] {
        let (text, json) = one_dispatch(values.iter().map(|&(name, value)| (name.into(), value)));
        assert_eq!(json["dispatches"][0]["loads"].as_u64(), loads, "{values:?}");
        assert_says(&text, &[&format!("walk(int*) {shown} "), lacks.unwrap_or_default()]);
        assert_eq!(text.contains("does not count"), lacks.is_some(), "{text}");
    }
}

#[test]
fn a_failed_launch_is_not_an_absent_counter() {
    for table in [
        "k (0, 0, 0)x(0, 0, 0), Context 1, Stream 7\nL2 Hit Rate % (!) nan\n",
        "ID,Kernel Name,Metric Name,Metric Value\n0,k,lts__t_sectors_lookup_hit.sum,(!) nan\n",
    ] {
        let (text, json) = read(saved(&format!("==ERROR== LaunchFailed\n{table}")).path());
        assert_says(
            &text,
            &["were collected, but are `nan`", "launch failed", "compute-sanitizer"],
        );
        assert!(json["dispatches"][0]["hit_rate"].is_null() && !text.contains("absent"), "{text}");
    }
}

#[test]
fn compared_workloads_are_not_totalled() {
    let table = "Metric,Avg,Avg,Unit\nL2 Cache Hit Rate,20.0,30.0 (50.0%),Pct\n";
    let (text, _) = read(saved(table).path());
    assert_says(&text, &["2 results", "workload 2 – – – 30%", "pmc_perf.csv"]);
    assert!(!text.contains("total"), "{text}");
}

#[test]
fn all_zeros_are_dead_counters_and_never_a_rate() {
    let (text, _) = one_dispatch(sums(&[("GL2C_HIT", 0), ("GL2C_MISS", 0)]));
    assert_says(&text, &["counters are not working", "stable_std"]);
    assert!(!text.contains('%') && !text.contains("NaN"), "{text}");
}

#[test]
fn the_rate_comes_from_raw_counts_of_every_channel() {
    let hits = channels("HIT", 32, |index| if index < 16 { 100 } else { 0 });
    let (text, json) = one_dispatch(
        [hits, channels("MISS", 32, |_| 50), vec![("L2CacheHit".into(), 66)]].concat(),
    );
    assert_says(&text, &["50.0%"]);
    assert_eq!(json!([json["dispatches"][0]["partial"], json["warnings"]]), json!([false, []]));
}

#[test]
fn some_of_the_channels_are_marked_partial() {
    let half = [channels("HIT", 16, |_| 100), sums(&[("TCC_HIT", 3200)])].concat();
    let uneven = [channels("HIT", 32, |_| 1), channels("MISS", 16, |_| 1)].concat();
    for values in
        [channels("HIT", 52, |_| 1), channels("HIT", 17, |_| 1).split_off(1), half, uneven]
    {
        let (text, json) = one_dispatch(values);
        assert_says(&text, &["(partial)", "partial channel set"]);
        assert!(json["dispatches"][0]["partial"] == true && !text.contains('%'), "{text}");
    }
}

#[test]
fn a_rate_across_passes_is_labelled() {
    let events =
        [("TCC_HIT", 3), ("TCC_MISS", 1), ("TCC_REQ", 4), ("TCC_READ", 4), ("TCC_WRITE", 0)];
    assert_eq!(one_dispatch(sums(&events[..4])).1["warnings"], json!([]));
    let (text, json) = one_dispatch(sums(&events));
    assert_says(&text, &["75.0%", "may come from different passes"]);
    assert_eq!(json["files"][0]["several_passes"], true);
}

#[test]
fn an_absent_counter_is_null() {
    let (text, json) = one_dispatch(sums(&[("TCC_HIT", 3)]));
    assert_eq!(
        json!([json["dispatches"][0]["hits"], json["dispatches"][0]["misses"]]),
        json!([3, null])
    );
    assert_says(&text, &["no L2 miss counter", "not zero"]);
}

/// An ncu raw page of one kernel. Names are given without `lts__t_`.
fn ncu(values: &[(&str, f64)]) -> (String, Value) {
    let (names, values): (String, String) =
        values.iter().map(|(name, value)| (format!(",lts__t_{name}"), format!(",{value}"))).unzip();
    read(saved(&format!("ID,Host Name,Kernel Name{names}\n0,h,walk{values}\n")).path())
}

#[test]
fn a_rate_comes_with_what_it_covers_and_its_known_causes() {
    let (reads, writes) = (("sectors_op_read.sum", 900.0), ("sectors_op_write.sum", 5000.0));
    let pair =
        |hits, misses| [("sectors_lookup_hit.sum", hits), ("sectors_lookup_miss.sum", misses)];
    let of_writes = [("sectors_op_write_lookup_hit.sum", 5000.0), reads, writes];
    let rate = |percent| vec![("sector_hit_rate.pct", percent)];
    for (values, share, words) in [
        (
            rate(38.06),
            0.3806,
            &["38.06%", "lts__t_sector_hit_rate.pct (sectors of reads, writes"][..],
        ),
        (rate(165.0), 1.65, &["165%", "impossible", "replays"]),
        (rate(49.9), 0.499, &["stores as hits", "A copy with no reuse reads 50%"]),
        (
            [&pair(890.0, 900.0)[..], &[reads, ("sectors_op_write.sum", 890.0)]].concat(),
            890.0 / 1790.0,
            &["stores as hits", "890 for writes"],
        ),
        (rate(0.0), 0.0, &["0 hits", "--cache-control none"]),
        (pair(0.0, 40.0).into(), 0.0, &["40 misses", "--cache-control none"]),
        (
            [&pair(5310.0, 590.0)[..], &[reads, writes]].concat(),
            0.9,
            &["stores as hits", "5000 for writes"],
        ),
        (of_writes.into(), 1.0, &["(sectors of writes)", "leaves out 900 reads"]),
    ] {
        let (text, json) = ncu(&values);
        assert_says(&text, words);
        let dispatch = &json["dispatches"][0];
        assert!((dispatch["hit_rate"].as_f64().unwrap() - share).abs() < 1e-12, "{dispatch}");
        assert_eq!(dispatch["metrics"][0], format!("lts__t_{}", values[0].0));
        assert!(!text.contains("absent"), "{text}");
    }
    let loads = [&pair(990.0, 10.0)[..], &[reads, ("sectors_op_write.sum", 100.0)]].concat();
    let half = [&pair(500.0, 500.0)[..], &loads[2..]].concat();
    for values in [loads, half, rate(70.0)] {
        assert!(!ncu(&values).0.contains("stores"), "{values:?}");
    }
    assert_says(&one_dispatch([("L2CacheHit".into(), 66)]).0, &["66%", "16 of an MI100's 32"]);
}

#[test]
fn a_channel_that_takes_most_of_the_traffic_is_named() {
    let with = |busy| {
        let misses = channels("MISS", 16, |index| if index == 5 { busy } else { 1000 });
        one_dispatch([channels("HIT", 16, |_| 0), misses].concat()).0
    };
    assert_says(&with(45_000), &["channel 5 takes 75.0% of the traffic"]);
    assert!(!with(14_000).contains("of the traffic"));
}

#[test]
fn two_gpus_are_totalled_apart_and_a_long_file_by_kernel() {
    let rows: String = (0..100)
        .map(|id| format!("{id},k{}\u{1b}[2J,{},{},1\n", id % 2, id / 50, 1 + id / 50 * 2))
        .collect();
    let (text, json) =
        read(saved(&format!("Index,KernelName,gpu-id,TCC_HIT_sum,TCC_MISS_sum\n{rows}")).path());
    let totals: Vec<&str> = text
        .lines()
        .filter_map(|line| line.trim().strip_prefix("total")?.split_whitespace().nth(1))
        .collect();
    assert_eq!(totals, ["50", "150"]);
    assert!(text.lines().count() < 20 && !text.contains('\u{1b}'), "{text}");
    assert_eq!(json["dispatches"].as_array().unwrap().len(), 100);
}

/// A tenth of the stated limit, in an eighth of a GiB.
#[cfg(target_os = "linux")]
#[test]
fn a_long_file_is_summed_up_under_a_memory_cap() {
    let rows: String = (0..500_000).map(|id| format!("{id},k,3,1\n")).collect();
    let file = saved(&format!("Index,KernelName,TCC_HIT_sum,TCC_MISS_sum\n{rows}"));
    let script = r#"ulimit -v 131072; exec "$0" counters "$1""#;
    let mut capped = Command::new("sh");
    capped.args(["-c", script, env!("CARGO_BIN_EXE_setclash")]).arg(file.path());
    let text = String::from_utf8(capped.assert().success().get_output().stdout.clone()).unwrap();
    assert_says(&text, &["500000 dispatches", "1500000"]);
}

#[test]
fn a_bad_file_exits_2_with_its_name_and_line() {
    let file = saved("Index,KernelName,TCC_HIT_sum\n0,k,1\n1,k");
    for (path, cause) in [
        (file.path(), "line 3"),
        (Path::new("no-such.csv"), "cannot read"),
        (Path::new("."), "folder"),
    ] {
        let run = counters(path).arg("--json").assert().code(2);
        let json: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
        assert_says(json["error"]["message"].as_str().unwrap(), &[path.to_str().unwrap(), cause]);
    }
}

/// Real files, which are other people's data.
mod corpus {
    use super::*;

    fn folder() -> std::path::PathBuf {
        std::env::var_os("SETCLASH_CORPUS").expect("SETCLASH_CORPUS names the folder").into()
    }

    #[test]
    #[ignore = "needs real profiler files in the folder SETCLASH_CORPUS"]
    fn every_file_gives_its_totals() {
        let expected: Value =
            serde_json::from_slice(&std::fs::read(folder().join("expected.json")).unwrap())
                .unwrap();
        let files = expected["files"].as_object().unwrap();
        assert!(!files.is_empty());
        for (name, expected) in files {
            let (_, json) = read(&folder().join(name));
            let all = json["dispatches"].as_array().unwrap();
            let ids = || all.iter().map(|one| one["id"].as_u64().unwrap());
            let runtime = all
                .iter()
                .filter(|one| one["kernel"].as_str().unwrap().starts_with("__amd_rocclr"))
                .count();
            assert_eq!(
                json!([all.len(), ids().min(), ids().max(), runtime]),
                json!(
                    ["dispatches", "first_id", "last_id", "runtime_dispatches"]
                        .map(|key| &expected[key])
                ),
                "{name}"
            );
            let total =
                |key: &str| all.iter().filter_map(|one| one[key].as_u64()).reduce(|a, b| a + b);
            for (ours, theirs) in [("hits", &expected["hit"]), ("misses", &expected["miss"])] {
                let (sum, by_channel) =
                    (theirs["sum_total"].as_u64(), theirs["channel_total"].as_u64());
                let of_channels = format!("channel_{ours}");
                assert_eq!(
                    (total(ours), total(&of_channels)),
                    (sum.or(by_channel), by_channel),
                    "{ours} of {name}"
                );
                let channels = all[0]["channels"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|channel| !channel[ours].is_null());
                assert_eq!(
                    channels.count() as u64,
                    theirs["channels"].as_u64().unwrap_or(0),
                    "{name}"
                );
                if let Some(agreeing) = theirs["dispatches_agreeing"].as_u64() {
                    assert_eq!(
                        all.iter().filter(|one| one[ours] == one[&of_channels]).count() as u64,
                        agreeing,
                        "{name}"
                    );
                }
            }
            assert_eq!(all[0]["partial"], name.contains("mi350"), "{name}");
        }
    }

    #[test]
    #[ignore = "needs real profiler files in the folder SETCLASH_CORPUS"]
    fn the_vega20_report_is_explained() {
        let (text, _) = read(&folder().join("rocprofv1_vega20_issue150.csv"));
        assert_says(
            &text,
            &["0 hits", "102 misses for 60 loads", "add up to 113", "--memory managed"],
        );
    }
}
