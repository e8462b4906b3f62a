use crate::lab::{Lab, SMALL, assert_says};

#[test]
fn bad_flags_name_the_value_and_the_remedy() {
    let lab = Lab::new();
    let sweep = |flags: &str| format!("sweep --device sim:mi100 {flags}");
    for (line, says) in [
        (sweep("--lines 0"), ["--lines", "`0`", "1..32"]),
        (sweep("--lines 1..99999999999"), ["--lines", "99999999999", "limit of 4096"]),
        (sweep("--strides 4Q"), ["--strides", "`4Q`", "4KiB"]),
        (sweep("--strides 100"), ["--strides", "100", "multiple of 32"]),
        (sweep("--strides 2G"), ["--strides", "2G", "limit of 1 GiB"]),
        (sweep("--strides 1G --lines 4096"), ["buffer", "limit of 64 GiB", "fewer lines"]),
        (sweep("--strides 64..1M --lines 1..4096"), ["points", "limit of 100000", "fewer"]),
        (sweep("--variants dlc"), ["dlc", "gfx908", "gfx1030"]),
        (sweep("--addresses guessed"), ["--addresses", "guessed", "stride, computed, found"]),
        (sweep("--memory shared"), ["--memory", "shared", "managed"]),
        (sweep("--counters perf"), ["--counters", "perf", "rocprofv3"]),
        (sweep("--size 2G"), ["size", "2 GiB", "limit"]),
        (sweep("--seed x"), ["--seed", "`x`", "whole number"]),
        (sweep("--resume"), ["--resume", "add", "--out"]),
        (sweep("--config none.toml"), ["cannot read", "none.toml", "path"]),
        (sweep("--frobnicate"), ["--frobnicate", "unexpected", "--help"]),
        ("sweep --device gpu".to_owned(), ["`gpu`", "hip:N", "sim:mi100"]),
        ("sweep --device sim:gfx1010".to_owned(), ["gfx1010", "gfx908", "FILE.toml"]),
        ("addresses --count 0".to_owned(), ["--count", "0", "limit"]),
        ("addresses --set 256".to_owned(), ["--set", "256", "0 to 255"]),
        ("probe --device sim:mi100 --only colour".to_owned(), ["--only", "colour", "mapping"]),
        ("seq --policy plru A".to_owned(), ["--policy", "plru", "tree-plru"]),
        ("seq --policy tree-plru --ways 12 A".to_owned(), ["tree-plru", "12", "power of two"]),
        ("seq --policy lru A$".to_owned(), ["`A$`", "letters", "A B A?"]),
        ("seq --device cpu A".to_owned(), ["cpu", "single loads", "sim:mi100"]),
    ] {
        assert_says(lab.refusal(&line), &says);
    }
    assert!(!lab.path("results").exists());
}

#[test]
fn bad_flags_are_refused_before_a_gpu_is_looked_for() {
    let lab = Lab::new();
    for line in [
        "sweep --lines 0",
        "sweep --strides 4Q",
        "sweep --variants gcl",
        "sweep --size big",
        "probe --memory x",
        "seq --variant gcl A",
    ] {
        assert_says(lab.refusal(line), &[line.split(' ').nth(1).unwrap()]);
    }
}

#[test]
fn bad_files_are_named_with_their_fault() {
    for (device, fault) in [
        ("seed = 1".to_owned(), "target"),
        (format!("{SMALL}wayz = 4"), "wayz"),
        (format!("{SMALL}ways = 12"), "not a multiple"),
        (format!("{SMALL}xor_masks = [64]"), "need 8"),
        (format!("{SMALL}xor_masks = [64, 64, 128, 256, 512, 1024, 2048, 4096]"), "independent"),
        (format!("{SMALL}[latency]\njitter = nan"), "jitter"),
        (format!("{SMALL}[latency]\nspike_rate = 2"), "spike_rate"),
    ] {
        assert_says(
            Lab::with_device(&device).refusal("sweep --device sim:d.toml"),
            &["d.toml", fault],
        );
    }
    let lab = Lab::new();
    for (config, fault) in [
        ("stride = 4096", "unknown key `stride`"),
        ("lines = 1.5", "line 1"),
        ("lines = '9..2'", "backwards"),
    ] {
        lab.write("c.toml", config);
        assert_says(lab.refusal("sweep --device sim:mi100 --config c.toml"), &["c.toml", fault]);
    }
}

#[test]
fn with_no_gpu_auto_fails_and_suggests_what_works() {
    let mut sweep = Lab::new().command("sweep --json");
    let folder = tempfile::tempdir().unwrap();
    let hidden = sweep
        .current_dir(&folder)
        .envs(["CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"].map(|name| (name, "-1")));
    let reply = crate::lab::json(hidden.output().unwrap(), 1);
    assert_eq!(reply["error"]["kind"], "device");
    // A machine with an AMD card names the variable that hides it instead.
    let message = reply["error"]["message"].to_string();
    assert!(message.contains("sim:mi100") || message.contains("VISIBLE_DEVICES"), "{message}");
}
