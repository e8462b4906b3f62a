//! The pass that counts L2's writes to memory.

use super::*;
use crate::profiler::counter::L2_EVENTS_PER_PASS;
use crate::profiler::tool::{Dialect, Tool};

impl Rig {
    fn with_writes(&self) -> Result<Vec<Reading>, String> {
        self.collect_with(&Pass::HitMissWrites, PATIENT, &|| false)
    }

    /// The stand-in program's first kernel writes 1,001 times, and its second never.
    #[track_caller]
    fn assert_writes(&self, unit: u64) {
        let counts = |one: &Reading| [one.hits, one.misses, one.writes].map(Option::unwrap);
        let readings = self.with_writes().unwrap();
        let found = Vec::from_iter(readings.iter().map(counts));
        assert_eq!(found, [[1584, 16, 1001 * unit], [0, 1000, 0]], "{:?}", self.profiler);
        assert!(readings.iter().all(|one| one.channels.is_empty() && one.extra.is_empty()));
        assert_eq!(self.stand_ins.record("runs"), "run\n", "all three share one run");
    }
}

#[test]
fn every_target_has_write_counters_that_fit_beside_hits_and_misses() {
    for target in &crate::cache::TARGETS {
        for tool in ALL.map(|name| name.parse::<Tool>().unwrap()) {
            if !tool.serves(target) || tool.lack(target).is_some() {
                continue;
            }
            let (path, dialect) = (PathBuf::new(), Dialect::Rocm7);
            let profiler = Profiler { tool, path, target, dialect, channels: true };
            let expected = match (target.name, tool) {
                ("sm_90", _) => "dram__bytes_write.sum",
                ("gfx906", _) => "TCC_EA_WRREQ_sum TCC_EA1_WRREQ_sum",
                ("gfx900" | "gfx908" | "gfx90a", _) => "TCC_EA_WRREQ_sum",
                ("gfx942" | "gfx950", _) => "TCC_EA0_WRREQ_sum",
                ("gfx1200" | "gfx1201", Tool::RocprofV3) => "GL2C_EA_WRREQ_sum",
                _ => "GL2C_MC_WRREQ_sum",
            };
            let counters = profiler.counters(&Pass::HitMissWrites, 16);
            assert_eq!(counters[2..].join(" "), expected, "{tool} on {}", target.name);
            assert!(counters.len() <= L2_EVENTS_PER_PASS);
        }
    }
}

#[test]
fn each_profiler_gives_writes_from_the_same_run_as_hits_and_misses() {
    for gpu in [
        "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201",
    ] {
        let runs =
            |tool: &&str| tool.parse::<Tool>().unwrap().lack(Target::find(gpu).unwrap()).is_none();
        AMD.into_iter().filter(runs).for_each(|tool| Rig::on(gpu, tool, "").assert_writes(1));
    }
    for rocm in [62, 63, 64] {
        for gpu in ["gfx900", "gfx906"] {
            Rig::on(gpu, "rocprofv3", &format!("rocm={rocm}")).assert_writes(1);
        }
    }
    Rig::new("ncu", "").assert_writes(32);
}

#[test]
fn writes_that_were_not_asked_for_are_absent_and_not_saved() {
    let reading = Rig::new("rocprof", "").hits_and_misses().unwrap().remove(0);
    let saved = serde_json::to_string(&reading).unwrap();
    assert!(reading.writes.is_none() && !saved.contains("writes"), "{saved}");
    assert_eq!(serde_json::from_str::<Reading>(&saved).unwrap(), reading);
}

#[test]
fn a_log_without_the_column_gives_no_writes() {
    let rig = Rig::new("rocprofv3", "export NO_WRITES=1");
    assert_eq!(rig.with_writes().unwrap()[0].writes, Some(0));
}

#[test]
fn a_refused_write_counter_is_named() {
    for tool in ALL {
        let name = if tool == "ncu" { "dram__bytes_write.sum" } else { "TCC_EA_WRREQ_sum" };
        let rig = Rig::new(tool, &format!("faults={tool}=no-writes"));
        let refusal = format!("{tool} refused to count L2's writes to memory ({name})");
        assert_says(rig.with_writes(), &[&refusal]);
        assert_eq!(rig.hits_and_misses().unwrap()[0].hits, Some(1584));
    }
}

#[test]
fn another_failure_of_the_pass_is_not_called_a_refusal() {
    for (tool, fault, cause) in [
        ("rocprof", "crash", "failed (signal"),
        ("rocprofv3", "no-misses", "left out TCC_MISS_sum"),
        ("rocprofv2", "negative-writes", "is -3, which is not a count"),
        ("ncu", "scales", "rounded to `kbyte`"),
    ] {
        let result = Rig::new(tool, &format!("faults={tool}={fault}")).with_writes();
        assert_says(result, &[cause, "in the pass for L2's writes to memory"]);
    }
}
