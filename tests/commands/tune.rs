use serde_json::{Value, json};

use crate::lab::{Lab, SMALL, assert_says, number};
use crate::planted::tune::Tuning;

const TUNE: &str = "tune k.toml --device sim:d.toml";
const ROWS: &str = "a[y * ld + x]";
const COLUMNS: &str = "a[x * ld + y]";

/// [`SMALL`] deals 256 B to each of 4 banks in turn, and its sets repeat every 16 KiB.
fn card(l2: &str, rates: &str) -> String {
    let small = if l2.contains("banks") { &SMALL.replace("banks = 4\n", "") } else { SMALL };
    format!("compute_units = 2\n{small}{l2}\n[throughput]\n{rates}\n")
}

/// Over 128 × 128 floats, unless `n` is set. Its accesses start on line 5.
fn kernel(ld: u32, accesses: &[&str]) -> String {
    let accesses: String = accesses.iter().map(|access| format!("  \"{access}\",\n")).collect();
    format!(
        "block = [32, 8]\ngrid = [\"n / 32\", \"n / 8\"]\nvary = \"ld\"\naccesses = [\n{accesses}]\n\
         [sizes]\nld = {ld}\nn = 128\n[arrays]\na = 4\nb = 4\nunused = 16\n"
    )
}

fn lab(card: &str, kernel: &str) -> Lab {
    let lab = Lab::with_device(card);
    lab.write("k.toml", kernel);
    lab
}

/// A column's rows are 1 KiB apart, so all are on one bank.
fn camping() -> Lab {
    let kernel = kernel(256, &["load b[y * ld + x]", &format!("store {COLUMNS}")]);
    lab(&card("", "bank = 8"), &kernel.replace("n = 128", "n = 256"))
}

fn rate(point: &Value) -> f64 {
    number(&point["throughput"]["median"])
}

#[test]
fn random_kernels_get_a_pad_near_the_best_and_no_false_claim() {
    let lab = Lab::new();
    let all = Vec::from_iter((0..12).map(|seed| Tuning::draw(seed).tune(&lab.path(""))));
    assert!(all.iter().flatten().all(|grade| grade.wrong.is_empty()), "{all:?}");
    for (part, least) in [(0, 10), (1, 10), (2, 7)] {
        let answered = all.iter().filter(|grades| grades[part].open.is_empty());
        assert!(answered.count() >= least, "{part}: {all:?}");
    }
}

#[test]
fn misses_that_a_pad_only_spreads_are_not_laid_to_the_sets() {
    // In the first, only the few rows that the card reads at once crowd the channels.
    for seed in [1500091, 1500092] {
        let [advice, _, cause] = Tuning::draw(seed).tune(&Lab::new().path(""));
        assert!(advice.open.is_empty() && cause.wrong.is_empty(), "{advice:?} {cause:?}");
    }
}

#[test]
fn the_only_access_that_a_pad_moves_is_not_blamed_untried_if_it_shares_lines() {
    let [advice, culprit, _] = Tuning::draw(1650184).tune(&Lab::new().path(""));
    assert!(advice.open.is_empty() && culprit.wrong.is_empty(), "{advice:?} {culprit:?}");
}

#[test]
fn each_cause_is_told_from_the_others() {
    let (load_rows, load_columns) = (format!("load {ROWS}"), format!("load {COLUMNS}"));
    let tiles = "l2 a[(bx * 256 + y) * ld * 2 + tx]";
    for (l2, rates, kernel, cause) in [
        ("", "bank = 8", kernel(256, &[&format!("store {COLUMNS}")]), "banks"),
        // With one bank, none can be crowded.
        ("banks = 1", "bank = 256\nmemory = 4", kernel(4096, &[&load_rows]), "sets"),
        ("", "bank = 1e4\nl1_banks = 32", kernel(288, &[&load_columns]), "l1"),
        ("banks = 1", "bank = 8", kernel(257, &[&format!("store {ROWS}")]), "alignment"),
        // Rows 1 KiB apart are on one channel of memory, and twice as many as L2 holds.
        (
            "banks = 1\nindex = 'random'",
            "bank = 256\nmemory = 16\nchannels = 4",
            kernel(128, &[tiles]).replace("n = 128", "n = 256").replace("n / 32", "16"),
            "memory",
        ),
    ] {
        let reply = lab(&card(l2, rates), &kernel).json(TUNE, 0);
        assert_eq!(reply["cause"]["value"], json!([cause]), "{cause}: {}", reply["cause"]);
        assert_eq!(reply["access"]["value"], json!([0]), "{cause}");
    }
}

#[test]
fn the_culprit_is_named_and_marked_and_its_neighbours_are_not() {
    let lab = camping();
    lab.write("k.toml", format!("{}# <script>alert(1)</script>\n", lab.read("k.toml")));
    let reply = lab.json(&format!("{TUNE} --counters --out run"), 0);
    assert_eq!((&reply["slow"]["value"], &reply["access"]["value"]), (&json!(true), &json!([1])));
    let advice = &reply["advice"];
    assert_eq!(number(&advice["value"]), 256.0 + number(&advice["pad"]));
    // Four banks share the work of one.
    assert!((3.0..4.2).contains(&number(&advice["gain"]["median"])), "{advice}");
    let page = lab.read("run/index.html");
    assert_says(
        &page,
        &["<mark>  &quot;store a[x * ld + y]&quot;,", "memory system alone", "SIMULATED"],
    );
    assert!(page.matches("<mark>").count() == 1 && !page.contains("<script>alert"));
    let points = reply["points"].as_array().unwrap();
    assert_eq!(lab.read("run/tune.csv").lines().count(), 1 + points.len());
    assert_eq!(reply["counted"][1]["pad"], advice["pad"]);

    // A stored run gives the same page, and a bundle has its figures but not the user's words.
    lab.json("report run --out again", 0);
    assert_says(lab.read("again/index.html"), &["<mark>"]);
    lab.json("doctor --device sim:d.toml --counters off --bundle b.json --include run", 0);
    assert_says(lab.read("b.json"), &["array_offset", "\"gain\"", "crowd a few banks"]);
    assert!(!lab.read("b.json").contains("alert") && !lab.read("b.json").contains("k.toml"));
}

#[test]
fn counters_show_the_crowded_channel_and_its_cure() {
    let lab = camping();
    lab.write("d.toml", lab.read("d.toml").replace("compute_units = 2", "compute_units = 8"));
    let counted = &lab.json(&format!("{TUNE} --counters"), 0)["counted"];
    let shares = [0, 1].map(|nth| number(&counted[nth]["busiest_share"]));
    assert!(shares[0] > 0.45 && shares[1] < 0.3, "{counted}");
}

#[test]
fn accesses_that_only_share_lines_with_a_culprit_are_not_blamed() {
    // The first two read the same lines, so a pad on one alone would double their misses.
    let accesses = ["l2 a[y * ld + x]", "l2 a[y * ld + bx * 32 + 31 - tx]", "store b[x * ld + y]"];
    let kernel = kernel(512, &accesses).replace("n = 128", "n = 256");
    let reply = lab(&card("", "bank = 32\nmemory = 8"), &kernel).json(TUNE, 0);
    assert_eq!(reply["access"]["value"], json!([2]), "{}", reply["access"]);
}

#[test]
fn streams_that_overflow_a_set_only_together_are_named_together() {
    let streams = Vec::from_iter((0..40).map(|nth| format!("l2 a[{nth} * ld + tx]")));
    let kernel = kernel(4096, &Vec::from_iter(streams.iter().map(String::as_str)));
    let reply = lab(&card("banks = 1", "bank = 1e3\nmemory = 8"), &kernel).json(TUNE, 0);
    // A pad does not move the first.
    assert_eq!(reply["access"]["value"], json!(Vec::from_iter(1..40)), "{}", reply["access"]);
}

#[test]
fn good_needs_a_grid_that_loads_the_card_and_steady_rates() {
    let rows = kernel(128, &[&format!("load {ROWS}")]);
    let reply = lab(&card("", "bank = 8"), &rows).json(TUNE, 0);
    assert_eq!((&reply["slow"]["value"], &reply["advice"]["pad"]), (&json!(false), &json!(0)));
    assert_eq!((&reply["cause"]["value"], &reply["access"]["value"]), (&json!([]), &json!([])));
    for (rates, kernel, reason) in [
        ("bank = 8", rows.replace("[\"n / 32\", \"n / 8\"]", "1"), "does not load the card"),
        ("bank = 1e4", rows.replace("n = 128", "n = 32"), "does not load the card"),
        ("bank = 8\njitter = 0.3", rows.clone(), "vary too much"),
    ] {
        let reply = lab(&card("", rates), &kernel).json(TUNE, 3);
        assert!(reply["slow"]["value"].is_null() && reply["advice"].is_null());
        assert_says(&reply["error"]["message"], &[reason]);
    }
}

#[test]
fn a_card_that_slows_down_during_the_race_is_pointed_out() {
    let lab = camping();
    assert_eq!(lab.json(TUNE, 0)["warnings"], json!([]));
    lab.write("d.toml", lab.read("d.toml") + "[drift]\nafter = 500\nmiss = 2.0");
    assert_says(&lab.json(TUNE, 0)["warnings"], &["2.0 times slower than it began"]);
}

#[test]
fn bits_are_raced_on_the_accesses_that_say_load_and_go_before_a_pad() {
    let card = card("", "bank = 1e4\nl1 = 1\nl1_banks = 32");
    let reply = lab(&card, &kernel(288, &[&format!("load {COLUMNS}")]))
        .json(&format!("{TUNE} --variants slc,l2,dlc"), 0);
    assert_eq!((&reply["advice"]["pad"], &reply["advice"]["variant"]), (&json!(0), &json!("glc")));
    let variants = Vec::from_iter((0..3).map(|nth| &reply["points"][nth]["variant"]));
    assert_eq!(variants, ["plain", "slc", "glc"]);
    assert_says(&reply["warnings"], &["dlc"]);

    let reply = lab(&card, &kernel(288, &[&format!("plain {COLUMNS}")]))
        .json(&format!("{TUNE} --variants l2"), 0);
    assert_eq!(reply["advice"]["variant"], "plain");
    assert_says(&reply["warnings"], &["no access says `load`"]);
}

#[test]
fn an_alignment_holds_for_the_padded_size_and_a_finer_cure_is_still_told() {
    let aligned = lab(&card("banks = 1", "bank = 8"), &kernel(257, &[&format!("store {ROWS}")]));
    assert_eq!(aligned.json(&format!("{TUNE} --align 256"), 0)["advice"]["value"], 320);
    // Only an odd number of words spreads a column over L1's banks.
    let in_l1 =
        lab(&card("", "bank = 1e4\nl1_banks = 32"), &kernel(288, &[&format!("load {COLUMNS}")]));
    let reply = in_l1.json(&format!("{TUNE} --align 128"), 0);
    assert_eq!((&reply["slow"]["value"], &reply["advice"]["pad"]), (&json!(true), &json!(0)));
    assert_eq!(reply["finer"]["value"], 289);
}

#[test]
fn a_large_grid_is_sampled_to_the_rate_that_its_banks_and_memory_allow() {
    let lab = Lab::with_device(&card("", "bank = 8\nmemory = 16"));
    let first =
        |line: &str| rate(&lab.json(&format!("tune {line} --device sim:d.toml"), 0)["points"][0]);
    // Each line is loaded or stored whole and once, and a row of tiles loads every bank alike.
    let tiled = first("tiled-transpose --set n=4096,ld=4160");
    assert!((tiled / 16e9 - 1.0).abs() < 0.03, "{tiled}");
    // All of a round's stores are on one bank, which takes 8 cycles for a wave's two in a line.
    // With their loads they name 16 B.
    let scattered = first("transpose --set n=2048");
    assert!((scattered / 2e9 - 1.0).abs() < 0.05, "{scattered}");
}

#[test]
fn a_shown_kernel_is_its_built_in_twin_and_the_recorded_command_repeats_a_run() {
    let lab = camping();
    for name in ["transpose", "tiled-transpose", "stencil", "streams"] {
        lab.write(
            "shown.toml",
            lab.command(&format!("tune {name} --show")).output().unwrap().stdout,
        );
        let [built_in, shown] = [name, "shown.toml"]
            .map(|own| lab.json(&format!("emit --target mi100 --kernel {own}"), 0));
        assert_eq!(built_in, shown);
    }
    let reply = lab.json("tune transpose --set n=128 --set LD=256 --device sim:d.toml", 0);
    assert_eq!(reply["points"][0]["value"], 256);
    let words = reply["command"].as_array().unwrap()[1..].iter().map(|word| word.as_str().unwrap());
    let again = std::process::Command::new(env!("CARGO_BIN_EXE_setclash"))
        .current_dir(lab.path(""))
        .args(words.chain(["--json"]))
        .output();
    assert_eq!(crate::lab::json(again.unwrap(), 0)["points"], reply["points"]);
}

#[test]
fn a_file_as_windows_editors_save_it_gives_the_same_result() {
    let lab = camping();
    let (clean, expected) = (lab.read("k.toml"), lab.json(TUNE, 0));
    let crlf = clean.replace('\n', "\r\n");
    let utf_16 = |order: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("\u{feff}{crlf}").encode_utf16().flat_map(order))
    };
    let curled = crlf
        .replace("  \"", "\t\u{201c}")
        .replace("]\",", "]\u{201d},")
        .replace("ld + ", "LD\u{a0}+ ");
    for saved in [
        format!("\u{feff}{crlf}").into_bytes(),
        utf_16(u16::to_le_bytes),
        utf_16(u16::to_be_bytes),
        [crlf.as_bytes(), b"# caf\xe9"].concat(),
        curled.replace("[sizes]", "[Sizes]").into_bytes(),
    ] {
        lab.write("k.toml", saved);
        let reply = lab.json(TUNE, 0);
        for field in ["points", "slow", "cause", "access", "advice"] {
            assert_eq!(reply[field], expected[field], "{field}");
        }
        assert_eq!(reply["accesses"][1]["line"], 6);
    }
}

#[test]
fn a_bad_file_is_refused_with_its_line_before_anything_runs() {
    let good = kernel(256, &["load a[y * ld + x]"]);
    for (old, new, line, cause) in [
        ("y * ld", "y * pitch", 5, "unknown size `pitch`"),
        ("load a", "load c", 5, "unknown array `c`"),
        ("load a", "atomic a", 5, "no load or store"),
        ("load a", "dlc a", 5, "does not exist on gfx908"),
        ("load a", "a", 5, "an operation, an array and an index"),
        ("y * ld", "y * x", 5, "not linear"),
        ("y * ld", "y / 2", 5, "not linear"),
        ("y * ld", "y % ld", 5, "not linear"),
        ("y * ld", "y ld", 5, "no expression"),
        ("y * ld", "y * ld / (n - 128)", 5, "divides by zero"),
        ("y * ld", "y * (1 << 62) * ld", 5, "overflows"),
        ("y * ld", "-y * (1 << 30)", 5, "over the limit of 64 GiB"),
        (
            "y * ld + x]",
            "y * 100_000_000]\", \"store b[x * 100_000_000 + ld]",
            5,
            "over the limit of 64 GiB",
        ),
        ("n = 128", "n = \"1 / 0\"", 9, "divides by zero"),
        ("n = 128", "n = \"n + 1\"", 9, "from each other"),
        ("n = 128", "n = \"x\"", 9, "is an index"),
        ("n = 128", "n = 1.5", 9, "whole number"),
        ("n = 128", "step = 1", 9, "another name"),
        ("a = 4", "a = 3", 11, "1, 2, 4, 8 or 16"),
        ("[32, 8]", "[64, 32]", 1, "limit of 1024"),
        ("[32, 8]", "[1, 1, 1, 1]", 1, "one to three"),
        ("n / 32", "n / 256", 2, "0 values"),
        ("n / 32", "1 << 24", 2, "threads in all"),
        ("n / 32", "ld / 32", 2, "would change the work"),
        ("vary = \"ld\"", "vary = \"lda\"", 3, "unknown size `lda`"),
        ("[\"n / 32\", \"n / 8\"]", "4096\nsteps = 1000000", 3, "accesses in a launch"),
        ("vary = \"ld\"", "varies = \"ld\"", 3, "unknown field"),
    ] {
        let bad = good.replace(old, new);
        let (lab, quoted) = (lab(SMALL, &bad), bad.lines().nth(line - 1).unwrap().trim());
        let refusal = lab.refusal(&format!("{TUNE} --out run"));
        assert_says(refusal, &["k.toml", &format!("line {line}"), quoted, cause]);
        assert!(!lab.path("run").exists(), "{new}");
    }
    let lab = lab(SMALL, &good.replace("n = 128", "n = 128\nidle = 1"));
    for (line, cause) in [
        (format!("{TUNE} --set m=1"), "--set: unknown size `m`"),
        (format!("{TUNE} --set n"), "like n=4096"),
        (format!("{TUNE} --vary idle"), "a size that an index uses"),
        (format!("{TUNE} --variants fast"), "--variants: unknown variant"),
        ("tune transposed".to_owned(), "transpose, tiled-transpose"),
        ("tune k.toml --device cpu".to_owned(), "use a GPU"),
    ] {
        assert_says(lab.refusal(&line), &[cause]);
    }
}

#[test]
fn the_library_times_a_kernel_file_under_criterion() -> setclash::Result<()> {
    let lab = camping();
    let session = setclash::Session::open(&format!("sim:{}", lab.path("d.toml").display()), 1)?;
    let path = lab.path("k.toml").display().to_string();
    let mut kernel = setclash::Kernel::new(&session, &path, &[("n", 256)])?;
    // One bank takes all the stores, at 8 ns for a wave's two in a line.
    let (launch, stores) = (kernel.time(100)?.as_secs_f64() / 100.0, 256.0 * 256.0);
    assert!((1.0..1.1).contains(&(launch / (stores * 4e-9))), "{launch}");

    let mut criterion =
        setclash::Kernel::criterion().without_plots().output_directory(&lab.path("c"));
    let mut group = criterion.benchmark_group("own");
    group.throughput(kernel.throughput());
    group.bench_function("k", |bencher| bencher.iter_custom(|count| kernel.time(count).unwrap()));
    group.finish();
    assert_says(lab.read("c/own/k/new/benchmark.json"), &[&format!("\"Bytes\":{}", 8 * 256 * 256)]);

    let refusal = setclash::Kernel::new(&session, "stencil", &[]).unwrap_err();
    assert_says(refusal, &["Options::buffer"]);
    Ok(())
}
