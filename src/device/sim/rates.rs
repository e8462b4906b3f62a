//! The `[throughput]` table of a device file.

use serde::{Deserialize, Serialize};

use super::ranges::check;
use crate::error::Result;

/// Bytes a cycle, paid by whole lines.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rates {
    pub bank: f64,
    pub memory: f64,
    /// Of one compute unit, for a pattern that L1 holds.
    pub l1: f64,
    /// With these, lanes of a wave take turns for words that are this many apart.
    pub l1_banks: Option<u32>,
    /// The most that one row is read at, as its loads wait for each other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<f64>,
    /// The most that the card reads where each lane walks its own row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lanes: Option<f64>,
    /// The most that all banks together are read at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l2: Option<f64>,
    /// What all of L2 takes of stores, if that is not what its banks read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stores: Option<f64>,
    /// With these, the misses of streams and generated kernels share `memory` by their addresses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channels: Option<u32>,
    /// The standard deviation of a dispatch's time, as a share of it.
    pub jitter: f64,
    /// What the host sees of every dispatch, and of each of its waves. A file's digest has these
    /// apart, and only if they are planted.
    #[serde(skip_serializing)]
    pub launch_us: f64,
    #[serde(skip_serializing)]
    pub wave_ns: f64,
    /// A launch is late by this share of itself, on average.
    #[serde(skip_serializing)]
    pub launch_jitter: f64,
}

impl Default for Rates {
    fn default() -> Self {
        Self {
            bank: 64.0,
            memory: 800.0,
            l1: 64.0,
            l1_banks: None,
            row: None,
            lanes: None,
            l2: None,
            stores: None,
            channels: None,
            jitter: 0.002,
            launch_us: 8.0,
            wave_ns: 0.0,
            launch_jitter: 0.0,
        }
    }
}

impl Rates {
    pub fn checked(self) -> Result<Self> {
        let (rate, banks) = (0.001..=1e9, self.l1_banks.map_or(1.0, f64::from));
        let figures = [
            ("bank", self.bank, rate.clone()),
            ("memory", self.memory, rate.clone()),
            ("l1", self.l1, rate.clone()),
            ("row", self.row.unwrap_or(1.0), rate.clone()),
            ("lanes", self.lanes.unwrap_or(1.0), rate.clone()),
            ("l2", self.l2.unwrap_or(1.0), rate.clone()),
            ("stores", self.stores.unwrap_or(1.0), rate),
            ("l1_banks", banks, 1.0..=1024.0),
            ("channels", self.channels.map_or(1.0, f64::from), 1.0..=1024.0),
            ("jitter", self.jitter, 0.0..=1.0),
            ("launch_us", self.launch_us, 0.0..=1e6),
            ("wave_ns", self.wave_ns, 0.0..=1e6),
            ("launch_jitter", self.launch_jitter, 0.0..=10.0),
        ];
        check("throughput", figures).map(|()| self)
    }

    pub fn launch(&self) -> [f64; 3] {
        [self.launch_us, self.wave_ns, self.launch_jitter]
    }
}
