//! The latency options, and those that they depend on.
//!
//! The cycles that each load takes besides were timed in Accel-Sim, by the difference of two kernels
//! of dependent loads. They hold for equal clocks, the built-in crossbar and simple DRAM.

use crate::export::card::Card;
use crate::export::fit::{self, Stage};
use crate::export::graded::Graded;
use crate::export::setting::Setting;
use crate::record::LevelName;

const AROUND_L1: u64 = 4;
const AROUND_L2: u64 = 12;
const AROUND_DRAM: u64 = 3;
/// Those of the base config.
const BASE_L1: u64 = 20;
const BASE_L2: u64 = 160;
const BASE_DRAM: u64 = 100;
const BASE_MHZ: f64 = 1132.0;
const SUM: &str = "that Accel-Sim spends elsewhere";

pub struct Timing {
    l1: Stage,
    l2: Stage,
    memory: Stage,
    clock: Graded<f64>,
}

impl Timing {
    pub fn new(card: &Card) -> Self {
        let stage = |level: Option<_>, others, base: u64| match level {
            Some(level) => fit::stage(level, others, SUM),
            None => Stage {
                option: Graded::assumed(base, "not measured; the base's"),
                total: others + base,
            },
        };
        let l2 = stage(card.level(LevelName::L2), AROUND_L2, BASE_L2);
        let clock = match card.run.device.clock_mhz.filter(|mhz| (1.0..1e6).contains(mhz)) {
            Some(mhz) => Graded::assumed(mhz.round(), "the device's nominal clock"),
            None => Graded::assumed(BASE_MHZ, "the base's core clock"),
        };
        Self {
            l1: stage(card.nearest_level(), AROUND_L1, BASE_L1),
            memory: stage(card.level(LevelName::Memory), l2.total + AROUND_DRAM, BASE_DRAM),
            l2,
            clock,
        }
    }

    pub fn options(&self) -> [Setting; 6] {
        let needed = |what: &str| format!("{what}, which the latencies rest on");
        let clocks = vec![self.clock.value.to_string(); 4].join(":");
        let clocks =
            Graded::assumed(clocks, needed(&format!("{} for all four", self.clock.source)));
        [
            Setting::new("-gpgpu_clock_domains", &clocks),
            Setting::new("-network_mode", &Graded::assumed(2, needed("the built-in crossbar"))),
            Setting::new(
                "-gpgpu_simple_dram_model",
                &Graded::assumed(1, needed("DRAM of one fixed latency")),
            ),
            Setting::new("-gpgpu_l1_latency", &self.l1.option),
            Setting::new("-gpgpu_l2_rop_latency", &self.l2.option),
            Setting::new("-dram_latency", &self.memory.option),
        ]
    }

    /// What a load that misses L1 takes more than one that passes it by.
    pub fn through_l1(&self) -> u64 {
        self.l1.option.value + 1
    }

    /// The cycles of a load that misses both caches.
    pub fn slowest(&self) -> u64 {
        self.through_l1() + self.memory.total
    }
}
