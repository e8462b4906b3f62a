//! Drives the stand-in profilers of `tests/profilers`.

#[path = "../../../tests/profilers/mod.rs"]
mod profilers;
mod writes;

use profilers::{AMD, StandIns};

use super::*;
use crate::cache::Target;
use crate::profiler::find::installed_in;
use crate::profiler::plan_extra;

const PATIENT: Duration = Duration::from_secs(300);
const ALL: [&str; 4] = ["rocprof", "rocprofv2", "rocprofv3", "ncu"];

fn ways(stand_ins: &StandIns, choice: &str, target: &str) -> Result<Vec<Profiler>, String> {
    installed_in(
        &[stand_ins.folder().into()],
        choice.parse().unwrap(),
        Target::find(target).unwrap(),
    )
}

/// The best way of one tool, and what it takes to run the stand-in program under it.
struct Rig {
    stand_ins: StandIns,
    profiler: Profiler,
    program: PathBuf,
}

impl Rig {
    fn new(tool: &str, settings: &str) -> Self {
        Self::on(if tool == "ncu" { "sm_90" } else { "gfx908" }, tool, settings)
    }

    fn on(gpu: &str, tool: &str, settings: &str) -> Self {
        let stand_ins = StandIns::install(&[tool], &format!("gpu={gpu} {settings}"));
        let profiler = ways(&stand_ins, tool, gpu).unwrap().remove(0);
        Self { stand_ins, profiler, program: profilers::source("program") }
    }

    fn collect_with(
        &self,
        pass: &Pass,
        timeout: Duration,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Vec<Reading>, String> {
        let env = [("RUNS".into(), self.stand_ins.folder().join("runs").into())];
        let channels = self.profiler.target.banks.value as u32 * self.profiler.target.dies;
        self.profiler
            .collect(&Job { program: &self.program, env: &env, channels, timeout, cancelled }, pass)
    }

    fn hits_and_misses(&self) -> Result<Vec<Reading>, String> {
        self.collect_with(&Pass::HitMiss, PATIENT, &|| false)
    }

    fn extra(&self, names: &[&str]) -> Result<Vec<Reading>, String> {
        self.collect_with(
            &Pass::Extra(names.iter().map(|&name| name.into()).collect()),
            PATIENT,
            &|| false,
        )
    }

    /// Returns how many channels came with the counts.
    fn assert_counts(&self) -> usize {
        let readings = self.hits_and_misses().unwrap();
        let found: Vec<_> = readings
            .iter()
            .map(|one| (&*one.kernel, one.hits.unwrap(), one.misses.unwrap()))
            .collect();
        assert_eq!(
            found,
            [("setclash_counted_ring_glc", 1584, 16), ("setclash_counted_trace_glc", 0, 1000)]
        );
        assert_eq!(self.stand_ins.record("runs"), "run\n", "hits and misses share one run");
        for channel in &readings[0].channels {
            let expected = if channel.index == 1 { (1584, 16) } else { (0, 0) };
            assert_eq!(channel.hits.zip(channel.misses), Some(expected));
        }
        assert_eq!(self.profiler.channels, !readings[0].channels.is_empty());
        readings[0].channels.len()
    }
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: Result<T, String>, words: &[&str]) {
    let message = result.unwrap_err();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn every_rocprofv3_gives_hits_and_misses_from_one_pass() {
    for (rocm, channels) in [(62, 0), (63, 0), (64, 32), (70, 32)] {
        assert_eq!(
            Rig::new("rocprofv3", &format!("rocm={rocm}")).assert_counts(),
            channels,
            "ROCm {rocm}"
        );
    }
}

#[test]
fn counters_are_spelt_for_each_profiler_and_target() {
    // The channels that v1, v2 and v3 know; 0 where one is not run.
    let cases = [
        ("gfx906", 16, [16, 16, 16]),
        ("gfx942", 16, [16, 16, 128]),
        ("gfx1030", 16, [16, 16, 16]),
        ("gfx1100", 24, [0, 24, 24]),
        ("gfx1201", 32, [0, 32, 32]),
    ];
    for (gpu, banks, channels) in cases {
        // Only the name, the block and the channels matter here.
        let like = Target::find(if gpu.starts_with("gfx1") { "gfx1030" } else { gpu }).unwrap();
        let banks = crate::cache::Fact { value: banks, ..like.banks };
        let isa = crate::cache::Isa::Gcn(crate::cache::Gcn { ..*like.gcn().unwrap() });
        let target = &*Box::leak(Box::new(Target { name: gpu, banks, isa, ..*like }));
        for (tool, channels) in AMD.into_iter().zip(channels) {
            let stand_ins = StandIns::install(&[tool], &format!("gpu={gpu}"));
            let ways = installed_in(&[stand_ins.folder().into()], tool.parse().unwrap(), target);
            if channels == 0 {
                assert_says(ways, &["only 16", "--counters rocprofv3"]);
                continue;
            }
            let rig = Rig {
                stand_ins,
                profiler: ways.unwrap().remove(0),
                program: profilers::source("program"),
            };
            assert_eq!(rig.assert_counts(), channels, "{tool} on {gpu}");
            let names = ["tcc_ea_rdreq", "TCC_MISS_sum", "TCC_HIT[1]", "SQ_WAVES"];
            let extra = rig.extra(&names).unwrap().remove(0).extra;
            assert_eq!(names.map(|name| extra[name]), [7.0, 16.0, 1584.0, 7.0], "{tool} on {gpu}");
        }
    }
    assert_eq!(Rig::on("gfx900", "rocprofv3", "rocm=62").assert_counts(), 0);
    assert_says(ways(&StandIns::install(&AMD, ""), "rocprofv2", "gfx950"), &["no counters for it"]);
}

#[test]
fn ncu_leaves_clocks_and_caches_alone_and_counts_requests() {
    let rig = Rig::new("ncu", "");
    assert_eq!(rig.assert_counts(), 0);
    assert_eq!(rig.extra(&["dram__sectors_read"]).unwrap()[1].extra["dram__sectors_read"], 7.0);
    assert_says(rig.extra(&["lts__nothing.sum"]), &["lts__nothing.sum", "--query-metrics"]);
}

#[test]
fn ways_with_channels_come_first_and_the_user_can_force_v1() {
    let order = |settings, choice| {
        let ways = ways(&StandIns::install(&ALL, settings), choice, "mi100").unwrap();
        let word =
            |way: &Profiler| format!("{}{}", way.name(), if way.channels { "[]" } else { "" });
        ways.iter().map(word).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        order("rocm=70", "auto"),
        "rocprofv3[] rocprof[] rocprofv2[] rocprofv3 rocprof rocprofv2"
    );
    assert_eq!(order("rocm=63", "auto"), "rocprof[] rocprofv2[] rocprofv3 rocprof rocprofv2");
    assert_eq!(order("rocm=70", "rocprofv1"), "rocprof[] rocprof");
}

#[test]
fn with_no_profiler_the_reason_says_what_to_do() {
    let only_v1 = StandIns::install(&["rocprof"], "");
    assert_says(ways(&only_v1, "auto", "h100"), &["no ncu", "install NVIDIA Nsight Compute"]);
    assert_says(
        ways(&only_v1, "rocprofv3", "mi100"),
        &["no rocprofv3", "install ROCm's rocprofiler-sdk"],
    );
    assert_says(ways(&only_v1, "ncu", "mi100"), &["ncu cannot", "--counters rocprofv3"]);
    assert_says(ways(&only_v1, "off", "mi100"), &["switched off"]);
    assert!(
        "nvprof".parse::<crate::profiler::Choice>().unwrap_err().to_string().contains("rocprofv3")
    );
}

#[test]
fn a_crash_of_the_listing_or_the_help_is_survived() {
    // The stand-in always dies of -L.
    assert_eq!(Rig::new("rocprofv3", "rocm=64 faults=rocprofv3=no-help").assert_counts(), 0);
}

#[test]
fn a_path_with_shell_characters_stays_a_path() {
    for tool in ALL {
        let mut rig = Rig::new(tool, "");
        rig.program = rig.stand_ins.folder().join("my $(exit 1) 'worker'; %p *");
        std::os::unix::fs::symlink(profilers::source("program"), &rig.program).unwrap();
        rig.assert_counts();
    }
}

#[test]
fn each_failure_has_its_cause_and_a_remedy() {
    let cases: [(&str, &[&str]); 5] = [
        ("crash", &["failed (signal: 9", "caught a signal while finalizing", "--counters"]),
        ("cut-short", &["cut short"]),
        ("no-misses", &["exited 0 but left out", "lists them"]),
        ("two-agents", &["several GPUs"]),
        ("silent", &["exited 0 but recorded nothing"]),
    ];
    for tool in ALL {
        for (fault, words) in cases {
            let result = Rig::new(tool, &format!("faults={tool}={fault}")).hits_and_misses();
            assert_says(result, &[&[tool], words].concat());
        }
    }
    let refused = Rig::new("ncu", "faults=ncu=no-permission").hits_and_misses();
    assert_says(refused, &["ERR_NVGPUCTRPERM", "NVreg_RestrictProfilingToAdminUsers=0"]);
}

#[test]
fn an_empty_output_folder_is_an_error_that_names_the_counters() {
    let silent = Rig::new("rocprofv3", "rocm=63 faults=rocprofv3=silent");
    assert_says(silent.hits_and_misses(), &["TCC_HIT_sum, TCC_MISS_sum", "rocprofv3 -L"]);
}

#[test]
fn a_counter_left_out_is_an_error_after_exit_status_0() {
    let rig = Rig::new("rocprofv3", "");
    assert_says(
        rig.extra(&["SQ_WAVES", "TCC_UNHEARD_OF"]),
        &["left out TCC_UNHEARD_OF;", "Unable to find all counters"],
    );
    assert_says(rig.extra(&["SQ_WAVES; reboot"]), &["not a counter's name"]);
}

#[test]
fn a_counter_that_faults_fails_its_own_pass_only() {
    let rig = Rig::new("rocprof", "bad_counter=TA_BUSY_avr");
    assert_says(
        rig.extra(&["SQ_WAVES", "TA_BUSY_avr"]),
        &["Memory access fault", "leave the extra ones out"],
    );
    assert_eq!(rig.extra(&["SQ_WAVES"]).unwrap()[0].extra["SQ_WAVES"], 7.0);
}

#[test]
fn planned_passes_fit_where_one_pass_does_not() {
    let names = ["TCC_HIT_sum", "TCC_MISS_sum", "TCC_REQ_sum", "TCC_READ_sum", "TCC_WRITE_sum"];
    let rig = Rig::new("rocprof", "");
    assert_says(rig.extra(&names), &["out of HW limit", "fewer counters"]);
    for pass in plan_extra(&names.map(String::from)) {
        let readings = rig.collect_with(&Pass::Extra(pass.clone()), PATIENT, &|| false).unwrap();
        assert_eq!(readings[0].extra.len(), pass.len());
    }
}

#[test]
fn a_hang_is_timed_out_and_its_children_are_ended() {
    let rig = Rig::new("rocprofv3", "faults=rocprofv3=hang");
    // Polled before the clock is, so that a busy machine cannot time out before the children exist.
    let await_children = || {
        profilers::wait_until("the stand-in hangs", || rig.stand_ins.is_hanging());
        false
    };
    let result = rig.collect_with(&Pass::HitMiss, Duration::from_millis(50), &await_children);
    assert_says(result, &["did not finish within 50ms"]);
    rig.stand_ins.assert_no_process_is_left();
}

#[test]
fn cancelling_ends_the_whole_group() {
    let rig = Rig::new("ncu", "faults=ncu=hang");
    assert_says(
        rig.collect_with(&Pass::HitMiss, PATIENT, &|| rig.stand_ins.is_hanging()),
        &["interrupted"],
    );
    rig.stand_ins.assert_no_process_is_left();
}

#[test]
fn children_left_by_a_good_run_are_ended() {
    let rig = Rig::new("rocprof", "faults=rocprof=leaves-children");
    rig.assert_counts();
    rig.stand_ins.assert_no_process_is_left();
}

#[test]
fn the_profiler_does_not_outlive_a_killed_parent() {
    const PLAY_PARENT: &str = "SETCLASH_TEST_HANGING_PROFILER";
    if let Some(profiler) = std::env::var_os(PLAY_PARENT) {
        let mut hanging = Command::new(&profiler);
        hanging.args(["--", "true"]);
        child::run(&mut hanging, &Path::new(&profiler).with_file_name("log"), PATIENT, &|| false)
            .unwrap();
        return;
    }
    let stand_ins = StandIns::install(&["rocprofv3"], "faults=rocprofv3=hang");
    let mut parent = Command::new(std::env::current_exe().unwrap());
    parent.arg("the_profiler_does_not_outlive_a_killed_parent").stdout(std::process::Stdio::null());
    let mut parent = parent.env(PLAY_PARENT, stand_ins.folder().join("rocprofv3")).spawn().unwrap();
    profilers::wait_until("the stand-in hangs", || stand_ins.is_hanging());
    parent.kill().unwrap();
    parent.wait().unwrap();
    stand_ins.assert_no_process_is_left();
}
