//! A bundle names the cause of a failure and nobody else, holds the whole run, and stays small.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::lab::{self, Lab, assert_says, number, points};

/// So small that a whole capture takes moments.
const TINY: &str = "target = 'gfx908'\n[l2]\nsize = '64K'\nways = 8\nbanks = 4\n";
const CAPTURE: &str = "capture --device sim:d.toml --out c";
const DOCTOR: &str = "doctor --device sim:d.toml --counters off --bundle b.json";

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn stored(folder: &str) -> Value {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join("run.json");
    parsed(&fs::read_to_string(file).unwrap())
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list} is no list"))
}

/// The page that someone draws who has nothing but `bundle`.
fn page(bundle: &str) -> String {
    let lab = Lab::new();
    lab.write("sent.json", bundle);
    lab.json("report sent.json --out page", 0);
    lab.read("page/index.html")
}

/// The text of a bundle that includes `run`.
fn including(run: &Value) -> String {
    let lab = Lab::with_device(TINY);
    lab.write("r.json", run.to_string());
    lab.json(&format!("{DOCTOR} --include r.json"), 0);
    lab.read("b.json")
}

/// Asserts that `kept` has all of `whole`, but for what a bundle is meant to lack.
#[track_caller]
fn assert_whole(whole: &Value, kept: &Value, place: &str) {
    const LACKING: [&str; 4] = ["started", "resumed", "criterion", "pci"];
    match whole {
        Value::Object(fields) => {
            for (name, own) in fields.iter().filter(|field| !LACKING.contains(&&**field.0)) {
                assert_whole(own, &kept[name], &format!("{place}.{name}"));
            }
        }
        Value::Array(all) => {
            all.iter().enumerate().for_each(|(nth, own)| assert_whole(own, &kept[nth], place))
        }
        Value::String(id) if id.ends_with(".toml") => assert_eq!(kept, "sim:FILE.toml"),
        _ => assert_eq!(kept, whole, "is {place} listed in src/doctor/fields.rs?"),
    }
}

#[test]
fn the_page_names_why_the_controls_failed_with_or_without_a_run() {
    let latency = |line| format!("{TINY}[latency]\n{line}");
    for (device, diagnosis, cause) in [
        (format!("memory = 'uncached'\n{TINY}"), "uncached", "HSA_DISABLE_CACHE"),
        (latency("jitter = 200"), "noisy", "too many loads fall on the wrong side"),
        (latency("jitter = 200\ntick = 16"), "noisy", "too many loads fall on the wrong side"),
        (latency("tick = 400"), "coarse-clock", "steps of 400 cycles"),
        (latency("tick = 1000"), "coarse-clock", "steps of 1000 cycles"),
        (latency("tick = 50000"), "coarse-clock", "steps of 50000 cycles"),
    ] {
        let lab = Lab::with_device(&device);
        lab.json(DOCTOR, 3);
        lab.json(CAPTURE, 3);
        for bundle in ["b.json", "c/bundle.json"].map(|name| lab.read(name)) {
            let says = [&format!("({diagnosis})"), cause, "Single loads of the controls"];
            assert_says(page(&bundle), &[&says[..], &["SIMULATED", "compute unit"]].concat());
            let loads = &parsed(&bundle)["controls"]["loads"];
            assert_eq!(items(&loads["must_miss"]).len(), items(&loads["offsets"]).len());
        }
        assert_says(lab.refusal("export gem5 b.json"), &["no run", "setclash report"]);
    }
}

#[test]
fn the_page_names_a_clock_that_stands_still_and_dead_counters() {
    for (fault, status, cause) in [
        ("[latency]\ntick = 1e9", 1, "stands still: loads took no time"),
        ("[counters]\ndead = true", 0, "the L2 counters read zero"),
    ] {
        let lab = Lab::with_device(&format!("{TINY}{fault}"));
        lab.json("doctor --device sim:d.toml --bundle b.json", status);
        assert_says(page(&lab.read("b.json")), &[cause]);
    }
}

#[test]
fn a_coarse_clock_that_passes_the_first_controls_is_named_by_the_later_ones() {
    let lab = Lab::with_device(&format!("{TINY}[latency]\ntick = 100"));
    lab.json("probe --device sim:d.toml --only ways,line --seed 5 --out run", 3);
    assert_says(
        page(&including(&parsed(&lab.read("run/run.json")))),
        &["passed at first", "steps of 100 cycles"],
    );
}

#[test]
fn the_page_names_the_part_that_faulted_and_the_bundle_has_its_last_dispatch() {
    let lab = Lab::with_device(&format!("{TINY}[fault]\nkernel = 'mixed'"));
    lab.json(CAPTURE, 1);
    let bundle = lab.read("c/bundle.json");
    let says = ["it lacks operators", "faulted in the mixed kernel", "Raw times of operators"];
    assert_says(page(&bundle), &[&says[..], &["9 lines conflict: 8 ways", "Seconds"]].concat());
    let bundle = parsed(&bundle);
    let log = &bundle["run"]["logs"][0];
    assert_eq!(log["question"], "operators");
    let last = items(&log["dispatches"]).last().unwrap();
    assert_eq!((&last["kernel"], &last["times"]), (&json!("mixed"), &json!([])));
    assert_whole(&parsed(&lab.read("c/sweep/run.json")), &bundle["sweep"], "sweep");

    let mut card = parsed(&lab.read("c/card/run.json"));
    // Its last line names the folder.
    card["error"].as_object_mut().unwrap().remove("message");
    assert_whole(&card, &bundle["run"], "run");
    lab.json("export gem5 c/bundle.json", 0);
    lab.json("report c/bundle.json c/card --out both", 0);
}

#[test]
fn the_page_names_the_part_that_aborted_the_process() {
    let lab = Lab::with_device(&format!("{TINY}[fault]\nkernel = 'survey'\naborts = true"));
    assert!(!lab.command(CAPTURE).output().unwrap().status.success());
    let page = page(&lab.read("c/bundle.json"));
    assert_says(page, &["it lacks map", "a fault of the device aborted it"]);
}

#[test]
fn an_inconclusive_answer_brings_its_raw_cycles_and_a_measured_one_none() {
    let lab = Lab::with_device(&format!("{TINY}index = 'random'"));
    let run = lab.json("probe --device sim:d.toml --only ways --out ways", 0);
    assert_eq!(run["logs"], Value::Null);
    lab.json("probe --device sim:d.toml --only ways,mapping --out run", 0);
    lab.json(&format!("{DOCTOR} --include run"), 0);
    let bundle = lab.read("b.json");
    assert_says(page(&bundle), &["left undetermined: mapping", "Raw times of probe"]);
    let run = &parsed(&bundle)["run"];
    assert_whole(&parsed(&lab.read("run/run.json")), run, "run");
    let single = items(&run["logs"][0]["dispatches"]).iter().filter(|own| own["kernel"] != "ring");
    let times = Vec::from_iter(single.flat_map(|own| items(&own["times"])).map(number));
    // The planted hit and miss, with the timer's 40 cycles.
    for planted in [305.0, 585.0] {
        assert!(times.iter().filter(|&time| (time - planted).abs() < 30.0).count() > 50);
    }
}

#[test]
fn stored_runs_lose_no_answer_and_no_reason() {
    let of_release = ["sweep", "card", "map", "levels", "operators", "pad", "seq"];
    let of_release = of_release.map(|name| format!("tests/fixtures/format-1-3d75668/{name}"));
    let of_h100 = ["sweep", "card"].map(|name| format!("results/reference/{name}"));
    // The package leaves the H100's out.
    for folder in of_release.iter().chain(of_h100.iter().filter(|own| Path::new(own).exists())) {
        let run = stored(folder);
        assert_whole(&run, &parsed(&including(&run))["run"], folder);
    }
}

#[test]
fn a_bundle_of_3d75668_opens_with_or_without_its_run() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1-3d75668/bundle.json");
    let mut bundle = parsed(&fs::read_to_string(file).unwrap());
    let says = ["8 ways, 64 B lines", "counters follow the loads"];
    assert_says(page(&bundle.to_string()), &says);
    // That release replaced a word of the format too, if a user had it as a name.
    let mut named = bundle.clone();
    named["device"]["unit"] = json!("<name>");
    assert_says(page(&named.to_string()), &says[..1]);
    bundle["run"].take();
    assert_says(page(&bundle.to_string()), &["No check failed", says[1]]);
}

#[test]
fn a_bundle_stays_under_5_mb_and_says_what_it_left_out() {
    let sweep = stored("tests/fixtures/format-1-3d75668/sweep");
    let (mut many, mut wordy) = (sweep.clone(), sweep.clone());
    let mut point = points(&sweep)[0].clone();
    (point["latency"]["samples"], point["counters"]) = (json!([300]), Value::Null);
    let more = (1000..1000 + 100_000 - points(&sweep).len()).map(|lines| {
        (point["id"], point["lines"]) = (json!(format!("computed-glc/{lines}")), json!(lines));
        point.to_string()
    });
    many["points"] = json!("POINTS");
    let all = Vec::from_iter(points(&sweep).iter().map(Value::to_string).chain(more)).join(",");
    let lab = Lab::with_device(TINY);
    lab.write("r.json", many.to_string().replace("\"POINTS\"", &format!("[{all}]")));
    lab.json(&format!("{DOCTOR} --include r.json"), 0);
    wordy["sets"][0]["offsets"] = (0..500_000u64).map(|line| line << 20).collect();
    wordy["finding"] = json!("1 ".repeat(3_000_000));

    for (bundle, left_out) in [
        (lab.read("b.json"), "of the 100000 entries of <code>points"),
        (including(&wordy), "entries of <code>sets"),
    ] {
        assert!(bundle.len() < 2_500_000, "two runs of {} bytes are too many", bundle.len());
        assert_says(page(&bundle), &[left_out, "9 lines conflict: 8 ways"]);
    }
}

/// Appends or prepends a text to every string but those that a run reads as one of a few words.
fn plant<'a>(value: &mut Value, texts: &mut impl Iterator<Item = &'a String>) {
    const CHOICES: &str = "addresses access backend cause diagnosis grade level memory name on_hit \
        on_miss policy served_by shape state status unit value verdict after_hit after_miss kind kernel";
    match value {
        Value::String(own) => {
            let text = texts.next().unwrap();
            *own = [format!("{own} {text}"), format!("{text}: {own}"), format!("{own}{text}")]
                [(own.len() + text.len()) % 3]
                .clone()
        }
        Value::Array(all) => all.iter_mut().for_each(|own| plant(own, texts)),
        Value::Object(fields) => {
            let is_choice = |name: &str| CHOICES.split(' ').any(|choice| choice == name);
            for (_, own) in
                fields.iter_mut().filter(|(name, own)| own.is_object() || !is_choice(name))
            {
                plant(own, texts);
            }
        }
        _ => {}
    }
}

/// One with every kind of record in it.
fn every_record() -> Value {
    let stored = |name| stored(&format!("tests/fixtures/format-1-3d75668/{name}"));
    let (mut run, sweep) = (stored("card"), stored("sweep"));
    for field in ["points", "control_rings", "trends", "ways", "counters"] {
        run[field] = sweep[field].clone();
    }
    run["sequences"] = stored("seq")["sequences"].take();
    let error = json!({ "kind": "system", "message": "cannot write" });
    run["parts"] = json!([{ "name": "map", "state": "failed", "seconds": 1, "allocation": 0, "error": error }]);
    run["logs"] = json!([{ "question": "map", "answers": ["sets"], "made": 1, "dispatches": [] }]);
    (run["error"], run["warnings"], run["resumed"]) = (error, json!(["passed over:"]), json!([""]));
    (run["device"]["driver"], run["device"]["warnings"]) = (json!("amdgpu"), json!([""]));
    (run["config"]["extra_counters"], run["points"][0]["criterion"]) = (json!([""]), json!(""));
    run
}

const VARIABLES: &str = "ROCM_PATH HIP_PATH LD_LIBRARY_PATH LD_PRELOAD ROCR_VISIBLE_DEVICES \
    HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES GPU_DEVICE_ORDINAL HSA_OVERRIDE_GFX_VERSION HSA_XNACK \
    HSA_DISABLE_CACHE AMD_OPT_FLUSH SETCLASH_ASSEMBLER SETCLASH_HIP_LIBRARY SETCLASH_KERNEL_TIMEOUT \
    SETCLASH_PROFILER_TIMEOUT USER LOGNAME HOME HOSTNAME PATH SLURM_JOB_ACCOUNT";

proptest! {
    #![proptest_config(Config {
        cases: 12,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    })]

    #[test]
    fn no_name_in_any_variable_path_or_message_gets_in(
        [a, b] in [(); 2].map(|()| "[g-zG-Zé]{6,9}[0-9]{0,3}"),
        start in 0..12usize,
    ) {
        let texts = [
            a.clone(),
            format!("{a}/{b}.toml"),
            format!("/scratch/my {a} project/lib:build/{b}"),
            format!("/opt/rocm-{a}/lib"),
            format!("/usr/{a}/libamdhip64.so.{b}"),
            format!("/dev/{a}"),
            format!("~{a}\\{b}"),
            format!("`{a}@{b}.example`"),
            format!("--{a}=setclash_{b}"),
            format!("sim:{a} the run is incomplete {b}"),
            format!("0,1,{a}\n{b}"),
        ];
        let mut texts = texts.iter().cycle().skip(start);
        let mut run = every_record();
        plant(&mut run, &mut texts);
        run["command"][0] = json!("setclash");
        let device = &mut run["device"];
        (device["name"], device["details"][&a], device["details"]["runtime"]) =
            (json!(b), json!("1"), json!(b));
        (run["parts"][0]["name"], run["error"]["kind"]) = (json!(a), json!(b));
        run["points"][0]["counters"]["extra"][&a] = json!(1);

        let (lab, folder) = (Lab::new(), format!("my {a} project"));
        fs::create_dir(lab.path(&folder)).unwrap();
        let [file, included] = [".toml", ".json"].map(|end| format!("{folder}/{b}{end}"));
        lab.write(&file, TINY);
        lab.write(&included, run.to_string());
        // There is no such GPU, and the message on it names paths and variables.
        let (device, status) = if start % 2 == 0 { (format!("sim:{file}"), 0) } else { ("hip:99".into(), 1) };
        let mut doctor = lab.command("doctor --json --counters off --bundle b.json");
        doctor.args(["--device", &device, "--include", &included]);
        lab::json(doctor.envs(VARIABLES.split(' ').zip(texts)).output().unwrap(), status);

        let bundle = lab.read("b.json");
        for private in [&a[..], &b, "scratch", "project", "build/"] {
            let leak = bundle.lines().find(|line| line.to_lowercase().contains(&private.to_lowercase()));
            prop_assert_eq!(leak, None);
        }
        lab.json("report b.json --out page", 0);
    }
}
