//! The `[counters]` table of a device file, and what a profiler would read of them.

use rand::Rng;
use rand_distr::StandardNormal;
use serde::Deserialize;

use crate::record::{Channel, Reading};

/// Background traffic varies by this share from dispatch to dispatch.
const BACKGROUND_SPREAD: f64 = 0.1;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Counters {
    pub background: u32,
    pub counts_per_miss: u16,
    pub dead: bool,
    /// A fault: nothing stays in L2 while a dispatch is counted.
    pub flushes: bool,
}

impl Default for Counters {
    fn default() -> Self {
        Self { background: 40, counts_per_miss: 1, dead: false, flushes: false }
    }
}

impl Counters {
    /// What they show of a dispatch. `traffic` holds each bank's hits and misses, and `writes` went to memory.
    pub fn read(
        self,
        kernel: String,
        mut traffic: Vec<[u64; 2]>,
        writes: u64,
        random: &mut impl Rng,
    ) -> Reading {
        let background = (f64::from(self.background)
            * (1.0 + BACKGROUND_SPREAD * random.sample::<f64, _>(StandardNormal)))
            as u64;
        let banks = traffic.len() as u64;
        for [_, misses] in &mut traffic {
            *misses = *misses * u64::from(self.counts_per_miss) + background / banks;
        }
        for _ in 0..background % banks {
            traffic[random.random_range(0..banks) as usize][1] += 1;
        }
        // Some of the background's misses push dirty lines out.
        let writes = if self.dead { 0 } else { writes + background / 4 };
        if self.dead {
            traffic.fill([0, 0]);
        }
        let total = |which: usize| Some(traffic.iter().map(|bank| bank[which]).sum::<u64>());
        let channel = |(&[hits, misses], index): (&[u64; 2], u32)| Channel {
            index,
            hits: Some(hits),
            misses: Some(misses),
        };
        Reading {
            kernel,
            hits: total(0),
            misses: total(1),
            writes: Some(writes),
            channels: traffic.iter().zip(0..).map(channel).collect(),
            extra: Default::default(),
        }
    }
}
