//! Each fault ends in a message with its cause and remedy, and never in a figure.

use super::machine::{Hip, Machine, Outcome, SMALL_SWEEP, items, text};

/// Runs a small sweep on a Vega20 under each runtime, after `plant` has broken the machine.
fn sweeps(plant: impl Fn(Machine) -> Machine) -> impl Iterator<Item = Outcome> {
    Hip::all().into_iter().map(move |hip| plant(Machine::new(hip, "gfx906")).setclash(SMALL_SWEEP))
}

#[track_caller]
fn assert_device_error(plant: impl Fn(Machine) -> Machine, words: &[&str]) {
    for outcome in sweeps(plant) {
        let reply = outcome.exits(1).says(words).json;
        assert_eq!(reply["error"]["kind"], "device");
        assert!(reply["points"].as_array().is_none_or(Vec::is_empty), "{reply}");
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn short_memory_shrinks_the_search_buffer() {
    for hip in Hip::all() {
        let machine = Machine::new(hip, "gfx906").with("STANDIN_MEMORY_LIMIT", "100M");
        let outcome = machine.setclash("sweep --addresses found --lines 17 --variants l2");
        let run = outcome.exits(0).says(&["shrunk from 256 MiB to 64 MiB"]).json;
        assert_eq!(items(&run["points"])[0]["conflict"], true);
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn too_little_memory() {
    assert_device_error(
        |machine| machine.with("STANDIN_MEMORY_LIMIT", "16M"),
        &["out of memory", "other programs"],
    );
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_failed_launch() {
    let words = ["the launch of setclash_fill_plain", "hipErrorLaunchOutOfResources"];
    assert_device_error(|machine| machine.failing("hipModuleLaunchKernel", 701), &words);
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_kernel_that_faults() {
    let words = ["the kernel setclash_fill_plain", "hipErrorIllegalAddress", "dmesg"];
    assert_device_error(|machine| machine.failing("hipStreamQuery", 700), &words);
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn an_unknown_status() {
    for function in ["hipInit", "hipMalloc", "hipModuleLaunchKernel"] {
        assert_device_error(
            |machine| machine.failing(function, 911),
            &["status 911", "AMD_LOG_LEVEL"],
        );
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_refused_code_object() {
    for function in ["hipModuleLoadData", "hipModuleGetFunction"] {
        let words = [
            "refused the kernel setclash_fill_plain",
            "suits gfx906:",
            "the runtime is the likely cause",
        ];
        assert_device_error(|machine| machine.failing(function, 209), &words);
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_wrong_checksum() {
    assert_device_error(
        |machine| machine.with("STANDIN_FAULTS", "corrupt-loads"),
        &["checksum", "timings are void"],
    );
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_launch_that_silently_does_nothing() {
    assert_device_error(|machine| machine.failing("hipModuleLaunchKernel", 0), &["checksum"]);
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_hung_kernel() {
    let hang = |machine: Machine| {
        machine.with("STANDIN_FAULTS", "hang").with("SETCLASH_KERNEL_TIMEOUT", "0.5")
    };
    assert_device_error(hang, &["did not end within 500ms", "SETCLASH_KERNEL_TIMEOUT"]);
    hang(Machine::new(Hip::newest(), "gfx906"))
        .cargo_bench()
        .exits(1)
        .says(&["did not end within"]);
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_clock_that_stands_still() {
    assert_device_error(
        |machine| machine.with("STANDIN_FAULTS", "frozen-clock"),
        &["stands still"],
    );
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn no_permission() {
    for (fault, file) in
        [("no-kfd-permission", "/dev/kfd"), ("no-render-permission", "/dev/dri/renderD128")]
    {
        let words = [&format!("no permission to open {file}"), "--device=/dev/kfd", "--group-add"];
        assert_device_error(|machine| machine.with("STANDIN_FAULTS", fault), &words);
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn uncached_memory_fails_the_controls() {
    for outcome in sweeps(|machine| machine.with("STANDIN_L2", "uncached")) {
        assert_eq!(text(&outcome.exits(3).json["controls"]["diagnosis"]), "uncached");
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn cargo_bench_never_simulates_in_place_of_a_supported_gpu() {
    let mi100 = || Machine::new(Hip::newest(), "gfx908");
    let mut broken = vec![
        (mi100().with("STANDIN_FAULTS", "no-kfd-permission"), "/dev/kfd"),
        (mi100().with("SETCLASH_ASSEMBLER", "llvm").with("PATH", ""), "apt install llvm lld"),
    ];
    if !super::machine::LINKED {
        broken.push((mi100().with("SETCLASH_HIP_LIBRARY", "absent.so"), "hip-runtime-amd"));
    }
    for (machine, words) in broken {
        machine.cargo_bench().exits(1).says(&[words]);
        assert!(!machine.path("runs/index.html").exists());
    }
}
