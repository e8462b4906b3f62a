//! A sweep's counter stage from end to end, most of it on the stand-in GPU driver under the
//! stand-in profilers.
#![cfg(target_os = "linux")]

#[allow(dead_code, reason = "shared with tests/hip, which uses the rest")]
#[path = "hip/over_standin/machine.rs"]
mod machine;
mod profilers;

use machine::{items, text};
use serde_json::{Value, json};

const CLIFF: &str = "sweep --addresses computed --lines 16,17 --variants l2 --seed 1";

fn of_points(run: &Value, pointer: &str) -> Value {
    items(&run["points"])
        .iter()
        .map(|point| point.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}

#[track_caller]
fn assert_timed_but_unchecked(run: &Value, cause: &str) {
    assert_eq!(
        (&run["complete"], of_points(run, "/conflict")),
        (&json!(true), json!([false, true]))
    );
    assert_eq!(of_points(run, "/verdict"), json!(["unchecked", "unchecked"]));
    assert_eq!(of_points(run, "/counters"), json!([null, null]));
    assert!(text(&run["counters"]["reason"]).contains(cause), "{}", run["counters"]);
}

#[test]
fn a_counted_run_records_its_three_controls_and_how_it_was_launched() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_setclash"));
    command
        .args(CLIFF.split(' '))
        .args(["--device", "sim:vega20", "--json", "--out"])
        .arg(folder.path());
    let run: Value =
        serde_json::from_slice(&command.assert().success().get_output().stdout).unwrap();
    let level = |name: &str| run["controls"]["levels"][name].as_f64().unwrap();
    assert!(level("empty") < level("must_hit") && level("must_hit") < level("must_miss"));
    assert_eq!(of_points(&run, "/verdict"), json!(["agree", "agree"]));
    let page = std::fs::read_to_string(folder.path().join("index.html")).unwrap();
    assert!(["Launch shape", "--seed 1", "--lines"].iter().all(|words| page.contains(words)));
}

mod over_standin {
    use std::env;
    use std::process::Stdio;

    use super::machine::{Hip, Machine};
    use super::profilers::{AMD, StandIns, wait_until};
    use super::*;

    /// Vega20 has the smallest L2 to flood.
    fn machine(tools: &[&str], settings: &str) -> (Machine, StandIns) {
        let stand_ins = StandIns::install(tools, &format!("gpu=gfx906 {settings}"));
        let path =
            env::join_paths([stand_ins.folder(), "/usr/bin".as_ref(), "/bin".as_ref()]).unwrap();
        (Machine::new(Hip::newest(), "gfx906").with("PATH", path), stand_ins)
    }

    fn sweep(machine: &Machine, flags: &str) -> Value {
        machine.setclash(&format!("{CLIFF} --device hip:0 {flags}")).exits(0).json
    }

    #[track_caller]
    fn assert_counted(run: &Value, source: &str, channels: Option<u32>) {
        assert_eq!(run["counters"]["source"], source, "{}", run["counters"]);
        assert_eq!(of_points(run, "/verdict"), json!(["agree", "agree"]));
        assert_eq!(of_points(run, "/counters/miss_rate"), json!([0.0, 1.0]));
        assert_eq!(of_points(run, "/counters/channels/reported"), json!([channels, channels]));
    }

    fn lit_channels(run: &Value) -> Vec<usize> {
        items(&of_points(run, "/counters/channels/lit"))
            .iter()
            .map(|lit| items(lit).len())
            .collect()
    }

    #[test]
    #[ignore = "needs what scripts/test-hip installs"]
    fn each_named_profiler_counts_the_cliff() {
        for (tool, rocm, channels) in [
            ("rocprofv3", 62, None),
            ("rocprofv3", 70, Some(16)),
            ("rocprofv2", 64, Some(16)),
            ("rocprof", 64, Some(16)),
        ] {
            let (machine, stand_ins) = machine(&AMD, &format!("rocm={rocm}"));
            assert_counted(&sweep(&machine, &format!("--counters {tool}")), tool, channels);
            assert!(
                stand_ins.record("calls").lines().all(|call| call.split(' ').next() == Some(tool))
            );
        }
    }

    #[test]
    #[ignore = "needs what scripts/test-hip installs"]
    fn counted_writes_tell_the_write_policy() {
        for (target, policy, dirty_ways) in [("gfx908", "through", 0), ("gfx942", "back", 4)] {
            let (machine, _stand_ins) = machine(&["rocprofv3"], &format!("rocm=70 gpu={target}"));
            let machine = machine
                .with("STANDIN_GPUS", target)
                .with("STANDIN_MEMORY_LIMIT", "110M")
                .with("STANDIN_L2", format!("size=64K,ways=4,write={policy}"));
            let reply = machine.setclash("operators --size 64K --ways 4 --ops store").exits(0).json;
            let found = ["policy", "dirty_ways"].map(|key| &reply["writes"][key]["value"]);
            assert_eq!(json!(found), json!([policy, dirty_ways]), "{}", reply["writes"]);
        }
    }

    #[test]
    #[ignore = "needs what scripts/test-hip installs"]
    fn auto_prefers_channels_and_passes_broken_profilers_over() {
        assert_counted(&sweep(&machine(&AMD, "rocm=63").0, ""), "rocprof", Some(16));

        let run =
            sweep(&machine(&AMD, "faults='rocprofv3=zeros rocprof=crash'").0, "--counters auto");
        assert_counted(&run, "rocprofv2", Some(16));
        let warnings = run["warnings"].to_string();
        assert!(
            warnings.contains("read zero") && warnings.contains("rocprof failed"),
            "{warnings}"
        );

        let only_sums = machine(&["rocprofv3"], "faults=rocprofv3=no-channels");
        assert_counted(&sweep(&only_sums.0, ""), "rocprofv3", None);
    }

    #[test]
    #[ignore = "needs what scripts/test-hip installs"]
    fn a_missing_or_failing_profiler_costs_no_timings() {
        assert_timed_but_unchecked(&sweep(&machine(&[], "").0, ""), "no profiler found");
        for (fault, cause) in [
            ("crash", "rocprofv3 failed"),
            ("silent", "recorded nothing"),
            ("zeros", "not working"),
        ] {
            let (machine, _stand_ins) =
                machine(&["rocprofv3"], &format!("rocm=63 faults=rocprofv3={fault}"));
            assert_timed_but_unchecked(&sweep(&machine, ""), cause);
        }
    }

    #[test]
    #[ignore = "needs what scripts/test-hip installs"]
    fn counted_launches_that_miss_the_compute_unit_put_no_reading_out_of_step() {
        for (profiler, settings) in [("rocprofv3", "rocm=70"), ("rocprof", "")] {
            let (machine, _stand_ins) = machine(&[profiler], settings);
            let machine =
                machine.with("STANDIN_UNITS", "4").with("STANDIN_FAULTS", "fickle-dealing");
            let run = sweep(&machine, "--cu 3");
            assert_counted(&run, profiler, Some(16));
            assert_eq!(run["device"]["compute_unit"], 3);
        }
    }

    #[test]
    #[ignore = "needs what scripts/test-hip installs"]
    fn a_hanging_profiler_costs_no_timings() {
        let (machine, _stand_ins) = machine(&["rocprofv3"], "rocm=63 faults=rocprofv3=hang");
        let run = sweep(&machine.with("SETCLASH_PROFILER_TIMEOUT", "1"), "");
        assert_timed_but_unchecked(&run, "did not finish");
    }

    #[test]
    #[ignore = "needs what scripts/test-hip installs"]
    fn a_sweep_killed_while_it_counts_keeps_its_timings_and_leaves_no_process() {
        let (machine, stand_ins) = machine(&["rocprof"], "faults=rocprof=hang");
        let mut command = machine.command(env!("CARGO_BIN_EXE_setclash"));
        command.args(CLIFF.split(' ')).args(["--device", "hip:0", "--out", "run"]);
        let mut sweep = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the stand-in hangs", || stand_ins.is_hanging());
        sweep.kill().unwrap();
        sweep.wait().unwrap();
        stand_ins.assert_no_process_is_left();
        machine.setclash("report run --out page").exits(0);
        let page = std::fs::read_to_string(machine.path("page/index.html")).unwrap();
        assert!(page.contains("computed-glc/17"));
    }

    #[test]
    #[ignore = "needs what scripts/test-hip installs"]
    fn timings_come_from_a_process_without_counters() {
        let (machine, _stand_ins) = machine(&["rocprofv3"], "rocm=63");
        let (counted, plain) = (sweep(&machine, ""), sweep(&machine, "--counters off"));
        assert_counted(&counted, "rocprofv3", None);
        assert_eq!(of_points(&counted, "/latency"), of_points(&plain, "/latency"));
        // The profiled process logs elsewhere.
        let kernels: Vec<String> =
            machine.dispatches().into_iter().map(|dispatch| dispatch.kernel).collect();
        assert!(
            kernels.iter().any(|name| name.contains("ring"))
                && !kernels.iter().any(|name| name.contains("counted"))
        );
    }

    #[test]
    #[ignore = "needs what scripts/test-hip installs"]
    fn an_extra_counter_that_faults_is_isolated() {
        let (machine, _stand_ins) = machine(&["rocprofv3"], "rocm=63 bad_counter=TA_BUSY_avr");
        let run = sweep(&machine, "--extra-counters tcc_miss,TA_BUSY_avr");
        assert_counted(&run, "rocprofv3", None);
        for counters in items(&of_points(&run, "/counters")) {
            assert_eq!(counters["extra"], json!({"tcc_miss": counters["misses"].as_f64()}));
        }
        let warnings = run["warnings"].to_string();
        assert!(
            warnings.contains("papi#114") && warnings.contains("TA_BUSY_avr is left out"),
            "{warnings}"
        );
    }

    #[test]
    #[ignore = "needs what scripts/test-hip installs"]
    fn a_true_set_lights_one_channel_and_a_false_one_is_refuted() {
        let (machine, _stand_ins) = machine(&["rocprof"], "");
        let arguments =
            "sweep --device hip:0 --addresses computed,found --lines 17 --variants l2 --seed 1";
        let run = machine.with("STANDIN_L2", "hashed").setclash(arguments).exits(0).json;
        assert_eq!(of_points(&run, "/conflict"), json!([false, true]));
        assert_eq!(of_points(&run, "/counters/channels/refuted"), json!([true, false]));
        assert!(matches!(lit_channels(&run)[..], [(2..), 1]), "{:?}", lit_channels(&run));
    }
}
