//! The fields that may stand in a bundle. A field of a record stays out until it is listed here.

use serde_json::Value;

use super::own_words::{self, WITHHELD};

/// Each kind of object with its fields, as `name` or `name:kind`. A list is of the kind of its items.
/// Text is of a kind in [`text`], or else has only [setclash's own words](own_words).
const KINDS: &[(&str, &str)] = &[
    (
        "machine",
        "format version linked_hip system:system environment:environment gpus:gpu profilers
        device:device checks:check controls:controls",
    ),
    ("system", "os arch distribution kernel:release amdgpu:release"),
    (
        "environment",
        "ROCM_PATH:paths HIP_PATH:paths LD_LIBRARY_PATH:paths LD_PRELOAD:paths
        SETCLASH_HIP_LIBRARY:paths ROCR_VISIBLE_DEVICES:setting HIP_VISIBLE_DEVICES:setting
        CUDA_VISIBLE_DEVICES:setting GPU_DEVICE_ORDINAL:setting HSA_OVERRIDE_GFX_VERSION:setting
        HSA_XNACK:setting HSA_DISABLE_CACHE:setting AMD_OPT_FLUSH:setting SETCLASH_ASSEMBLER:setting
        SETCLASH_KERNEL_TIMEOUT:setting SETCLASH_PROFILER_TIMEOUT:setting",
    ),
    ("gpu", "id name:words description:device reason"),
    ("check", "name status message"),
    (
        "device",
        "id:id backend name:words simulated target l2:l2 l1:l2 shared_memory set_aside
        l2_variant unit clock_mhz dies compute_units
        l3:figure memory pinned:place compute_unit driver:words digest:digest details:details warnings",
    ),
    ("l2", "size:figure line:figure banks:figure ways:figure interleave:figure"),
    ("figure", "value source grade"),
    ("place", "die sm"),
    (
        "details",
        "runtime assembler target_id dies digest:digest hsa_l2_size hsa_l2_line kfd_l2_size kfd_l2_line",
    ),
    ("controls", "passed diagnosis message levels:times variants:reload substitute loads:loads"),
    ("times", "empty l1_hit must_hit must_miss l3_hit noise wander timers margin ceiling"),
    ("reload", "variant reload served_by"),
    ("loads", "offsets must_hit must_miss evicted"),
    (
        "run",
        "format version started:day command:command complete seed level device:device config:config finding
        ways:answer trends:trend controls:controls sets:set strided_set:set points:point
        control_rings:ring counters:stage probe:probe operators:operators levels:levels pad:pad map:map
        tune:tune sequences:sequence parts:part logs:log simulated_seconds resumed:day warnings error:error",
    ),
    (
        "config",
        "addresses strides lines lines_follow_ways variants found_variants memory die cu counters
        extra_counters geometry:geometry policy",
    ),
    ("geometry", "size line banks ways interleave"),
    ("error", "kind message"),
    ("part", "name state seconds allocation error:error costs:cost"),
    (
        "cost",
        "stage seconds device_seconds copy_seconds build_seconds dispatches shortest_seconds
        streaming_seconds loads round_trips",
    ),
    ("log", "question answers made dispatches:dispatch"),
    ("dispatch", "nth kernel operations loads timed offsets times"),
    ("answer", "status value:value reason"),
    // A mapping, a form, a rule or the homes.
    (
        "value",
        "kind page_bytes masks unit count multiple_of also_multiples_of pad rows width slow_pitches
        groups interleave checked confirmed form:answer bits",
    ),
    ("trend", "addresses stride variant leading shape from fits"),
    ("set", "ways offsets tests attempts seconds"),
    (
        "point",
        "id:point addresses stride lines variant latency:latency served_by level conflict
        predicted_miss_rate timed_miss_rate unclear_rate counters:counts verdict reason set",
    ),
    ("ring", "point:point lines pages latency:latency"),
    ("latency", "unit median low high samples outliers dropped loads"),
    ("stage", "source reason counts_per_miss background"),
    ("counts", "source loads hits misses miss_rate timed_miss_rate channels:channels"),
    ("channels", "lit:channel reported partial refuted"),
    ("channel", "index hits misses"),
    (
        "probe",
        "ways:answer line:answer fetch sets:answer banks:answer policy:answer mapping:answer
        groups:answer mirrored:answer l1:probe evidence:evidence",
    ),
    (
        "evidence",
        "histogram:bin cliff:step policies:agreement confirmation:agreement best_linear:value
        linear_accuracy buffer home_cycles",
    ),
    ("bin", "from to must_hit must_miss"),
    ("step", "lines latency miss_rate"),
    ("agreement", "policy share accesses"),
    ("operators", "operators:operator protected_ways:answer ways:answer policy:answer writes:writes"),
    ("writes", "allocates:answer sector:answer policy:answer dirty_ways:answer cap_evicts counted"),
    (
        "operator",
        "op served_by latency on_miss:answer on_hit:answer outlives:outlives behaviours:behaviour",
    ),
    ("outlives", "after_miss after_hit"),
    ("behaviour", "share lines on_miss on_hit after_miss:survival takes_a_way after_hit:survival"),
    ("survival", "outlives"),
    ("levels", "levels:level tlb:answer variant curve:lap"),
    ("level", "name status reason size:interval latency bandwidth write_bandwidth reported"),
    ("interval", "median low high"),
    ("lap", "bytes latency quartiles"),
    (
        "pad",
        "pitch rows width element access points:pitch slow:answer cause:answer advice:advice
        finer:advice cases:case counted:counted rule:value rules:rule",
    ),
    (
        "case",
        "pitch rows width slow:answer cause:answer advice:advice finer:advice is_too_small points:pitch",
    ),
    ("pitch", "pitch pad rows width access variant throughput:throughput"),
    ("throughput", "unit median low high"),
    ("advice", "align pad gain:interval ld extra_bytes"),
    ("counted", "pad miss_rate busiest_share channels"),
    ("rule", "access status value:value reason slow_pitches shapes:matrix"),
    ("matrix", "rows width"),
    (
        "tune",
        "kernel text vary value element set accesses:tuned points:choice slow:answer cause:answer
        access:answer advice:choice finer:choice counted:counted",
    ),
    ("tuned", "text line array_offset"),
    ("choice", "pad value variant throughput:throughput gain:interval"),
    (
        "map",
        "sets:answer banks:answer interleave:answer ways:answer line:answer span labelled
        check:labels waves shape:shape home:answer",
    ),
    ("labels", "labels confirmed mixed mixed_that_fit"),
    (
        "shape",
        "set_form:answer bank_form:answer set_picture:picture bank_picture:picture
        lines_per_set:sizes lines_per_bank:sizes bits:bit",
    ),
    ("picture", "cell pitch rows"),
    ("sizes", "least most sets lines"),
    ("bit", "bit changes_set changes_bank"),
    (
        "sequence",
        "text:words accesses hits misses outcomes:outcomes policy predicted:outcomes
        predictions:prediction differences counted_hits counted_misses gem5_hits accel_sim_hits
        expected_hits expected_accesses note",
    ),
    ("prediction", "policy hits outcomes:outcomes"),
];

/// The names in a path to ROCm or CUDA that is the same on every machine, without their versions.
const SYSTEM_FOLDERS: [&str; 10] = [
    "opt",
    "usr",
    "local",
    "lib",
    "lib64",
    "hip",
    "llvm",
    "cuda",
    "x86_64-linux-gnu",
    "aarch64-linux-gnu",
];

/// The name and the kind of each field that an object of `kind` may have.
pub fn of(kind: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let fields = KINDS.iter().find(|listed| listed.0 == kind).map_or("", |listed| listed.1);
    fields.split_whitespace().map(|field| field.split_once(':').unwrap_or((field, "")))
}

/// A copy of `value` that has only what is listed for its `kind`.
pub fn allowed(value: &Value, kind: &str) -> Value {
    match value {
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
        Value::String(own) => text(own, kind).into(),
        // A program on the library has arguments of its own.
        Value::Array(_) if kind == "command" && value[0] != "setclash" => Value::Array(Vec::new()),
        Value::Array(items) => items.iter().map(|item| allowed(item, kind)).collect(),
        Value::Object(fields) => of(kind)
            .filter_map(|(name, kind)| Some((name, allowed(fields.get(name)?, kind))))
            .collect(),
    }
}

fn text(text: &str, kind: &str) -> String {
    let only_if = |is_fit: bool| if is_fit { text } else { WITHHELD }.to_owned();
    let is_of = |letters: &str| text.chars().all(|letter| letters.contains(letter));
    let start = |letters: &str| text.split(|c| !letters.contains(c)).next().unwrap_or_default();
    match kind {
        "id" | "command" if text.starts_with("sim:") && !own_words::is_own(text) => {
            "sim:FILE.toml".to_owned()
        }
        // The hour could be matched with a cluster's job log.
        "day" => start("0123456789-").to_owned(),
        // A site may add its name to a kernel's.
        "release" => start("0123456789.-").trim_end_matches(['.', '-']).to_owned(),
        "digest" => only_if(text.len() == 8 && is_of("0123456789abcdef")),
        "outcomes" => only_if(is_of("HMU-")),
        "point" => only_if(text.split(['-', '/']).all(own_words::is_own)),
        "setting" => only_if(
            text.len() < 64 && is_of("0123456789,.-") || ["auto", "comgr", "llvm"].contains(&text),
        ),
        "paths" => Vec::from_iter(text.split(':').take(64).map(path)).join(":"),
        // No sentence, so each word stands alone.
        "words" => Vec::from_iter(text.split(' ').take(4096).map(own_words::message)).join(" "),
        _ => own_words::message(text),
    }
}

/// One of the system's as it is. Of any other, only the HIP library or the ROCm release at its end.
fn path(path: &str) -> String {
    let is_one_of = |name: &str, names: &[&str]| {
        let is_version = |rest: &str| {
            rest.len() < 20 && rest.chars().all(|c| c.is_ascii_digit() || ".-".contains(c))
        };
        names.iter().any(|known| name.strip_prefix(known).is_some_and(is_version))
    };
    let is_rocms = |name: &str| is_one_of(name, &["rocm", "libamdhip64.so"]);
    let is_systems = |name: &str| is_rocms(name) || is_one_of(name, &SYSTEM_FOLDERS);
    let (names, last) = (path.strip_prefix('/'), path.rsplit('/').next().unwrap_or_default());
    match names.filter(|names| names.len() < 256) {
        Some(names) if names.split_terminator('/').all(is_systems) => path.to_owned(),
        _ if is_rocms(last) => format!("<path>/{last}"),
        _ => "<path>".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_that_is_not_listed_stays_out() {
        let part = json!({ "name": "map", "host": 7, "error": { "kind": "device", "job": 42 } });
        assert_eq!(allowed(&part, "part"), json!({ "name": "map", "error": { "kind": "device" } }));
        assert_eq!(allowed(&json!({ "seconds": { "job": 42 } }), "part"), json!({ "seconds": {} }));
    }

    #[test]
    fn each_kind_of_text_keeps_only_what_names_nobody() {
        for (kind, given, kept) in [
            ("paths", "/scratch/my project/lib:build/lib:lib", "<path>:<path>:<path>"),
            ("paths", "/opt/rocm-6.2/lib/:/usr/al/lib", "/opt/rocm-6.2/lib/:<path>"),
            ("paths", "/home/al/libamdhip64.so.6:/opt/rocm-al", "<path>/libamdhip64.so.6:<path>"),
            ("setting", "0,1", "0,1"),
            ("setting", "GPU-5f1c22aa", "…"),
            ("release", "5.14.0-427.acme_hpc.x86_64", "5.14.0-427"),
            ("day", "2031-04-05T09:17:40.123Z", "2031-04-05"),
            ("id", "sim:card.toml", "sim:FILE.toml"),
            ("id", "sim:mi100-fitted", "sim:mi100-fitted"),
            ("words", "AMD Instinct MI100 of Acme", "AMD Instinct MI100 of …"),
        ] {
            assert_eq!(text(given, kind), kept);
        }
    }
}
