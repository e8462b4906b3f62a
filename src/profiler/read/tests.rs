//! Every input here is made up, after the layouts that the profilers' sources describe.

mod analyses;
mod databases;
mod rates;
mod simulations;
mod tables;
mod titles;

use std::io::Write;

use proptest::prelude::*;

use super::*;

const JSON: &str = include_str!("tests/results.json");

const GEM5: &str = include_str!("tests/stats.txt");

const TEXTS: [&str; 12] = [
    JSON,
    GEM5,
    tables::V1,
    tables::V3,
    tables::NCU,
    rates::DETAILS,
    rates::NCU_TERMINAL,
    rates::V2_TERMINAL,
    rates::PASTED,
    analyses::COMPARISON,
    analyses::BY_KERNEL,
    simulations::LOG,
];

fn parse(bytes: impl AsRef<[u8]>) -> Result<Profile> {
    read_from(bytes.as_ref(), None, Builder::default())
}

/// Each dispatch as `kernel hits/misses`.
fn counts(profile: &Profile) -> Vec<String> {
    let shown = |tally: profile::EventCount| {
        tally.total().map_or("-".to_owned(), |total| total.to_string())
    };
    profile
        .dispatches
        .iter()
        .map(|one| format!("{} {}/{}", one.kernel, shown(one.hits()), shown(one.misses())))
        .collect()
}

/// Each dispatch as `kernel percentage`.
fn percentages(text: impl AsRef<[u8]>) -> Vec<String> {
    let shown = |one: &Dispatch| {
        let rate = one.rate().map_or("-".into(), |rate| format!("{:.2}", 100.0 * rate.share()));
        format!("{} {rate}", one.kernel)
    };
    parse(text).unwrap().dispatches.iter().map(shown).collect()
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, words: &[&str]) {
    let message = parse(bytes).unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(bytes.as_ref()).unwrap();
    packer.finish().unwrap()
}

/// The same text in each encoding, line ending and packing.
fn saved_forms(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{text}");
    let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    vec![
        gzip(text),
        gzip(&little),
        little,
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replace('\n', "\n\n").into(),
        format!("Run of Tuesday, \"second try\n[info] kernel name: walk, id 3\n{text}").into(),
    ]
}

#[test]
fn json_gives_counters_by_agent_and_keeps_instances_as_channels() {
    let profile = parse(JSON).unwrap();
    assert_eq!(
        (profile.format, counts(&profile)),
        (Format::RocprofV3Json, vec!["walk(int*) 30/9".into()])
    );
    assert_eq!(Vec::from_iter(profile.dispatches[0].hits().channels()), [(0, 0), (1, 30)]);
    assert!(profile.notes[0].contains("does not label its channels"));
}

#[test]
fn json_survives_a_metric_that_is_not_a_number_and_a_log_below() {
    for word in ["NaN", "-Infinity"] {
        let text = JSON.replace("0.5", word).replace("walk(", "\\\"NaN In(") + "\ntool finalized\n";
        assert_eq!(counts(&parse(text).unwrap()), ["\"NaN In(int*) 30/9"]);
        assert_refused(JSON.replace("9.0", word), &["TCC_MISS_sum", "not a count"]);
    }
    assert_refused(JSON.repeat(2), &["second JSON document"]);
}

#[test]
fn a_table_beside_json_does_not_pass_for_a_log() {
    for table in [tables::V1, tables::V3] {
        assert_refused(format!("log\n{table}\n{JSON}"), &["table of counters above", "its own"]);
        assert_refused(format!("{JSON}\n{table}"), &["table of counters below"]);
    }
    let times = format!("Index,KernelName,DurationNs\n0,walk,12\n{JSON}");
    assert_eq!(counts(&parse(times).unwrap()), ["walk(int*) 30/9"]);
}

#[test]
fn other_or_damaged_json_is_refused_with_its_line() {
    assert_refused(format!("log\nlog\n{}", &JSON[..70]), &["cut short", "line 5"]);
    assert_refused(r#"{"traceEvents": []}"#, &["not rocprofv3's JSON"]);
    assert_refused(JSON.replace("9.0", "-9.0"), &["TCC_MISS_sum", "not a count"]);
    assert_refused(JSON.replace(r#"2}, "name""#, r#"5}, "name""#), &["counter 2"]);
}

#[test]
fn gem5_banks_are_channels_and_dumps_are_dispatches() {
    let profile = parse(GEM5.repeat(2)).unwrap();
    assert_eq!(counts(&profile), ["dump 1 3/16", "dump 2 3/16"]);
    assert_eq!(Vec::from_iter(profile.dispatches[1].misses().channels()), [(0, 16), (1, 0)]);
    assert!(profile.notes[0].contains("last reset"));
    let newer = GEM5.replace("ruby.tcc_cntrl", "ruby_gpu.tcc_controllers");
    assert_eq!(counts(&parse(newer).unwrap()), ["dump 1 3/16"]);
    let picked: Vec<&str> = GEM5.lines().filter(|line| line.contains("tcc")).collect();
    assert_eq!(counts(&parse(picked.join("\n")).unwrap()), ["dump 1 3/16"]);
}

#[test]
fn gem5_statistics_that_are_cut_short_or_have_no_gpu_are_refused() {
    assert_refused(&GEM5[..GEM5.find("6\n").unwrap()], &["line 2", "cut short"]);
    assert_refused(GEM5.replace("tcc", "l3"), &["GPU_VIPER"]);
    assert_refused(GEM5.replace("16", "nan"), &["line 5", "`nan`"]);
}

#[test]
fn saved_forms_of_every_text_format_read_alike() {
    for text in TEXTS {
        for form in saved_forms(text) {
            assert_eq!(parse(form).unwrap(), parse(text).unwrap());
        }
    }
}

#[test]
fn windows_1252_is_read_however_late_it_shows() {
    let ascii: String = (0..9000).map(|id| format!("{id};k;1;2\n")).collect();
    assert!(ascii.len() as u64 > HEAD);
    let text = format!(
        "Index;KernelName;TCC_HIT_sum;TCC_MISS_sum\n{ascii}9000;k;1\u{a0}784;2\n9001;größe;3;4\n"
    );
    let western = encoding_rs::WINDOWS_1252.encode(&text).0;
    for (form, last) in [(text.as_bytes(), "größe 3/4"), (&western, "gr\u{fffd}\u{fffd}e 3/4")] {
        assert_eq!(counts(&parse(form).unwrap())[9000..], ["k 1784/2", last]);
    }
}

#[test]
fn what_is_no_counter_file_is_named() {
    assert_refused("\n \n", &["empty"]);
    assert_refused("pmc: TCC_HIT_sum, TCC_MISS_sum\nkernel: walk\n", &["no table of counters"]);
    assert_refused(b"PK\x03\x04....", &["workbook", "CSV"]);
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let unmarked: Vec<u8> = tables::V1.encode_utf16().flat_map(order).collect();
        assert_refused(unmarked, &["UTF-16 without a byte-order mark", "save it as UTF-8"]);
    }
    let packed = gzip(tables::V1);
    assert_refused(&packed[..packed.len() - 9], &["cut short"]);
    assert_refused(
        vec![b'x'; crate::limits::COUNTER_LINE as usize + 1],
        &["line 1", "limit of 4 MiB"],
    );
}

#[test]
fn a_known_format_without_usable_counts_is_named_with_what_to_do() {
    let sampled = tables::V3.replace("GL2C_HIT_sum", "GL2C_HIT[XCC: 0, SE: 1, Instance: 2]");
    for (text, words) in [
        ("==7== NVPROF is profiling process 7, command: a\n", ["nvprof", "ncu --csv"]),
        ("Device;Kernel;L2_TEX_HIT_RATE\nA card;k;5\n", ["nvprof", "ncu --csv"]),
        ("rocm:::TCC_HIT_sum:device=0 : \t12\n", ["PAPI", "Kernel_Name,TCC_HIT_sum"]),
        ("Kernel_Name,Count,Sum(ns)\nk,1,5\n", ["rocprof-compute", "pmc_perf.csv"]),
        ("Name,Calls,TotalDurationNs\nk,1,5\n", ["table of times", "--pmc"]),
        ("Node_Id,Logical_Node_Id\n0,0\n", ["list of GPUs", "_counter_collection.csv"]),
        ("Time (%),Total Time (ns),Name\n9,5,k\n", ["Nsight Systems", "ncu"]),
        (" Performance counter stats for 'a':\n", ["perf stat", "rocprofv3"]),
        (&sampled, ["SPM sampling", "--pmc"]),
    ] {
        assert_refused(text, &words);
    }
}

#[test]
fn the_unpacked_size_is_limited() {
    let refusal = |bytes: &[u8], size| {
        read_from(bytes, Some((Path::new("f"), size)), Builder::default()).unwrap_err().to_string()
    };
    assert!(refusal(b"", crate::limits::COUNTER_FILE + 1).contains("limit of 16 GiB"));
    let padding = gzip(vec![b' '; 1 << 20]).repeat(17);
    let padded = [gzip(&JSON[..JSON.find('[').unwrap()]), padding].concat();
    assert!(refusal(&padded, padded.len() as u64).contains("limit of 16 MiB"));
}

proptest! {
    #![proptest_config(crate::seeded_cases(256))]

    #[test]
    fn a_cut_file_is_refused_or_warned_of_or_keeps_true_counts(
        text in prop::sample::select(&TEXTS[..]),
        cut in any::<prop::sample::Index>(),
    ) {
        let whole = parse(text).unwrap();
        let Ok(part) = parse(&text.as_bytes()[..cut.index(text.len())]) else { return Ok(()) };
        for (part_of, whole) in part.dispatches.iter().zip(&whole.dispatches) {
            for (tally, truth) in [(part_of.hits(), whole.hits()), (part_of.misses(), whole.misses())] {
                prop_assert!(tally.total().is_none() || tally.total() == truth.total() || !part.notes.is_empty());
            }
        }
    }

    #[test]
    fn a_damaged_file_is_read_or_is_bad_input(
        text in prop::sample::select(&TEXTS[..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&b"\0\n\r\",;.-e9[]{ \xff"[..])), 1..6),
    ) {
        let mut bytes = text.as_bytes().to_vec();
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        prop_assert!(parse(bytes).err().is_none_or(|error| error.kind() == crate::error::ErrorKind::Input));
    }
}
