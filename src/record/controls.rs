//! What a run checked before it measured anything.

use serde::{Deserialize, Serialize};

use super::Level;
use crate::error::{Error, ErrorKind, Result};

/// The likely cause of a failed control.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Diagnosis {
    /// A line loaded twice misses twice.
    Uncached,
    ServedByL1,
    /// The memory is cached, but no variant that passes L1 by leaves a line in L2.
    NotAllocating,
    /// Hits and misses overlap too much to tell apart.
    Noisy,
    /// The clock moves in steps too large to time one load.
    CoarseClock,
    /// The counters read zero for a kernel that loads memory.
    DeadCounters,
    /// No line is loaded twice, so nothing can hit.
    NoReuse,
    /// Other traffic moves the counters more than the experiment does.
    BackgroundTraffic,
    /// Lines that hit without the profiler miss under it.
    ProfilerFlushes,
    /// The counters move, but not with the loads.
    CountersMismatch,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Controls {
    /// About timing alone. Failed counters give a diagnosis and leave this true.
    pub passed: bool,
    pub diagnosis: Option<Diagnosis>,
    pub message: String,
    #[serde(rename = "levels")]
    pub times: ControlTimes,
    pub variants: Vec<VariantControl>,
    /// The variant used in place of `l2`, if that leaves no line in L2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub substitute: Option<String>,
    /// Absent on `cpu`, and in runs of earlier releases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loads: Option<ControlLoads>,
}

/// The single loads of the controls' last try, as the clock gave them. Each list has a time for each offset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ControlLoads {
    pub offsets: Vec<u64>,
    /// A list for each dispatch.
    pub must_hit: Vec<Vec<f64>>,
    pub must_miss: Vec<f64>,
    /// Reloads after each flood, the smallest first.
    pub evicted: Vec<Vec<f64>>,
}

impl ControlLoads {
    /// The step of the clock, if that is a quarter of a hit or more; 0 if no load made it move.
    /// `empty` is a time with no load in it.
    pub fn coarse_step(&self, empty: f64) -> Option<u64> {
        let hits = self.must_hit.concat();
        let times = || hits.iter().chain(&self.must_miss).map(|&time| time as u64);
        let step = times().fold(empty as u64, |mut step, mut time| {
            while time > 0 {
                (step, time) = (time, step % time);
            }
            step
        });
        // Times that are all alike are multiples of themselves on any clock.
        let is_telling = times().min() < times().max() || times().max() == Some(0);
        let hit = hits.iter().sum::<f64>() / hits.len() as f64;
        (is_telling && step as f64 >= hit / 4.0).then_some(step)
    }
}

impl Controls {
    /// An error unless they passed.
    pub fn check(&self) -> Result<()> {
        match (self.passed, self.diagnosis) {
            (false, Some(diagnosis)) => Err(Error::new(
                ErrorKind::Controls,
                format!("the timing controls failed ({diagnosis}). {}", self.message),
            )),
            _ => Ok(()),
        }
    }
}

/// Medians in the device's unit. On a GPU they are single loads, and include the timer's cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ControlTimes {
    /// Two clock readings with no load between.
    pub empty: f64,
    /// A plain load of a line just loaded.
    pub l1_hit: f64,
    /// An `l2` load of a line just loaded.
    pub must_hit: f64,
    /// The same after reading several times the cache's size.
    pub must_miss: f64,
    /// A reload that missed L2, where the card has an Infinity Cache and that was faster than a first load.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub l3_hit: Option<f64>,
    /// The standard deviation of one line's hits within a dispatch.
    pub noise: f64,
    /// How far one line's hit time moves between dispatches, beyond that noise.
    #[serde(default)]
    pub wander: f64,
    /// How far the timer's cost differs between kernels. Measured for L1, beside whose hits that counts.
    #[serde(default)]
    pub timers: f64,
    /// A load this much slower than its own line's hit is a miss.
    pub margin: f64,
    /// A load this much slower than its own line's hit was disturbed, and is unclear.
    pub ceiling: f64,
}

impl ControlTimes {
    /// So many times the noise and the wander, and a tenth of a hit at the least.
    fn band(&self, noises: f64, wanders: f64) -> f64 {
        (noises * self.noise + wanders * self.wander + 1.5 * self.timers).max(0.1 * self.must_hit)
    }

    /// How far one level's times reach in one dispatch.
    pub fn noise_band(&self) -> f64 {
        self.band(4.0, 0.0)
    }

    /// How far a hit may lie above its line's hit time from another dispatch. The controls see
    /// most of the wander, but not all.
    pub fn hit_band(&self) -> f64 {
        self.band(4.0, 1.2)
    }

    /// Whether wander can carry hits past a threshold at `margin`. It moves a whole dispatch at once,
    /// so no share of errors bounds its harm.
    pub fn wanders_past(&self, margin: f64) -> bool {
        self.wander > 0.0 && self.hit_band() - self.noise > margin
    }

    /// As [`separates`](Self::separates), for medians of many loads, which noise moves far less.
    pub fn separates_medians(&self, fast: f64, slow: f64) -> bool {
        slow - fast > self.band(1.0, 0.5)
    }

    /// Whether single loads tell the level that typically takes `slow` from the one that takes `fast`.
    pub fn separates(&self, fast: f64, slow: f64) -> bool {
        slow - fast > self.band(4.0, 0.5)
    }
}

/// What serves the second load of a line under one variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariantControl {
    pub variant: String,
    pub reload: f64,
    pub served_by: Level,
}
