//! What a run checked before it measured anything.

use serde::{Deserialize, Serialize};

use super::{Level, words};
use crate::error::{Error, ErrorKind, Result};

words! {
    /// The likely cause of a failed control.
    Diagnosis {
        /// A line loaded twice misses twice.
        Uncached = "uncached",
        ServedByL1 = "served-by-l1",
        /// Hits and misses overlap too much to tell apart.
        Noisy = "noisy",
        /// The counters read zero for a kernel that loads memory.
        DeadCounters = "dead-counters",
        /// No line is loaded twice, so nothing can hit.
        NoReuse = "no-reuse",
        /// Other traffic moves the counters more than the experiment does.
        BackgroundTraffic = "background-traffic",
        /// Lines that hit without the profiler miss under it.
        ProfilerFlushes = "profiler-flushes",
        /// The counters move, but not with the loads.
        CountersMismatch = "counters-mismatch",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Controls {
    /// About timing alone. Failed counters give a diagnosis and leave this true.
    pub passed: bool,
    pub diagnosis: Option<Diagnosis>,
    pub message: String,
    pub levels: Levels,
    pub variants: Vec<VariantControl>,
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
pub struct Levels {
    /// Two clock readings with no load between.
    pub empty: f64,
    /// A plain load of a line just loaded.
    pub l1_hit: f64,
    /// An `l2` load of a line just loaded.
    pub must_hit: f64,
    /// The same after reading several times the cache's size.
    pub must_miss: f64,
    /// The standard deviation of one line's hits.
    pub noise: f64,
    /// A load this much slower than its own line's hit is a miss.
    pub margin: f64,
    /// A load this much slower than its own line's hit was disturbed, and is unclear.
    pub ceiling: f64,
}

impl Levels {
    /// Whether `slow` is another level than `fast`: clear of the noise, and a tenth of a hit away.
    pub fn separates(&self, fast: f64, slow: f64) -> bool {
        slow - fast > (4.0 * self.noise).max(0.1 * self.must_hit)
    }
}

/// What serves the second load of a line under one variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariantControl {
    pub variant: String,
    pub reload: f64,
    pub served_by: Level,
}
