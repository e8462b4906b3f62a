//! The `[latency]` and `[drift]` tables of a device file.

use serde::{Deserialize, Serialize};

use super::ranges::check;
use crate::cache::Target;
use crate::error::Result;

/// Latencies beyond this describe no device.
const LARGEST_FIGURE: f64 = 1e9;
const LARGEST_DRIFT: f64 = 100.0;

/// From dispatch `after` on, and within `over` more, the latencies reach these multiples of themselves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Drift {
    pub after: u32,
    pub over: u32,
    pub hit: f64,
    /// Of what a miss adds to a hit.
    pub miss: f64,
}

impl Default for Drift {
    fn default() -> Self {
        Self { after: 40, over: 0, hit: 1.0, miss: 1.0 }
    }
}

impl Drift {
    pub fn checked(self) -> Result<Self> {
        let range = 0.0..=LARGEST_DRIFT;
        check("drift", [("hit", self.hit, range.clone()), ("miss", self.miss, range)])
            .map(|()| self)
    }

    /// What the latency of a hit, and what a miss adds to it, are multiplied by in a dispatch.
    pub fn factors(&self, dispatch: u32) -> [f64; 2] {
        let done = (f64::from(dispatch.saturating_sub(self.after)) / (f64::from(self.over) + 1.0))
            .min(1.0);
        [self.hit, self.miss].map(|end| 1.0 + (end - 1.0) * done)
    }
}

/// In cycles.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Latency<T = f64> {
    pub l1: T,
    pub gl1: T,
    pub l2: T,
    pub l3: T,
    pub memory: T,
    pub jitter: T,
    pub line_spread: T,
    pub far_miss: T,
    pub tlb_miss: T,
    pub spike_rate: T,
    pub unit_offset: T,
    pub unit_spread: T,
    pub cold_miss: T,
    pub page_walk: T,
    pub tick: T,
    pub home: T,
}

/// As a file gives it, where any figure may be left out.
pub type LatencyTable = Latency<Option<f64>>;

impl LatencyTable {
    pub fn resolve(self, target: &Target, has_l3: bool) -> Result<Latency> {
        let figure = |name, given: Option<f64>, default: f64, largest: f64| {
            let value = given.unwrap_or(default);
            check("latency", [(name, value, 0.0..=largest)]).map(|()| value)
        };
        let cycles = |name, given, default| figure(name, given, default, LARGEST_FIGURE);
        let [l1, l2, behind] = target.latency;
        let memory = target.l3.filter(|_| has_l3).map_or(behind, |l3| l3.1);
        let (l1, l2) = (cycles("l1", self.l1, l1)?, cycles("l2", self.l2, l2)?);
        let memory = cycles("memory", self.memory, memory)?;
        let l3 = if target.l3.is_some() && behind < memory { behind } else { l2.midpoint(memory) };
        Ok(Latency {
            l1,
            gl1: cycles("gl1", self.gl1, target.gl1.map_or(l1.midpoint(l2), |gl1| gl1.1))?,
            l2,
            l3: cycles("l3", self.l3, l3)?,
            memory,
            jitter: cycles("jitter", self.jitter, 8.0)?,
            line_spread: cycles("line_spread", self.line_spread, 20.0)?,
            far_miss: cycles("far_miss", self.far_miss, 0.0)?,
            tlb_miss: cycles("tlb_miss", self.tlb_miss, 0.0)?,
            spike_rate: figure("spike_rate", self.spike_rate, 0.0, 1.0)?,
            unit_offset: cycles("unit_offset", self.unit_offset, 0.0)?,
            unit_spread: cycles("unit_spread", self.unit_spread, 0.0)?,
            cold_miss: cycles("cold_miss", self.cold_miss, 0.0)?,
            page_walk: cycles("page_walk", self.page_walk, 0.0)?,
            tick: cycles("tick", self.tick, 0.0)?.round(),
            home: cycles("home", self.home, 200.0)?,
        })
    }
}
