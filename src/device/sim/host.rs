//! The time that the host sees: launches, spells of slow dispatches, and a clock that falls when the
//! host pauses. These are the `[clock]` and `[bursts]` tables of a device file.

use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_distr::Exp1;
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

use super::ranges::check;
use super::rates::Rates;
use crate::error::Result;

/// So a byte a cycle is a gigabyte a second.
const CYCLES_A_SECOND: f64 = 1e9;
const LONGEST_MS: f64 = 1e4;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Clock {
    /// The share of the full clock that an idle card falls to. Memory does not slow, so what a miss
    /// adds in cycles shrinks to that share.
    idle: f64,
    falls_after_ms: f64,
    /// Of work, to climb all the way back.
    recovers_ms: f64,
    /// The share of dispatches after which the host pauses, for up to `pause_ms`.
    pause_rate: f64,
    pause_ms: f64,
}

impl Default for Clock {
    fn default() -> Self {
        Self { idle: 0.2, falls_after_ms: 5.0, recovers_ms: 10.0, pause_rate: 0.01, pause_ms: 20.0 }
    }
}

impl Clock {
    pub fn checked(self) -> Result<Self> {
        let figures = [
            ("idle", self.idle, 0.01..=1.0),
            ("falls_after_ms", self.falls_after_ms, 0.0..=LONGEST_MS),
            ("recovers_ms", self.recovers_ms, 0.001..=LONGEST_MS),
            ("pause_rate", self.pause_rate, 0.0..=1.0),
            ("pause_ms", self.pause_ms, 0.0..=LONGEST_MS),
        ];
        check("clock", figures).map(|()| self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bursts {
    /// The share of dispatches that start one.
    rate: f64,
    /// The most dispatches in one.
    length: u32,
    /// How many times as long the host sees them take.
    slowdown: f64,
}

impl Default for Bursts {
    fn default() -> Self {
        Self { rate: 0.0, length: 8, slowdown: 2.0 }
    }
}

impl Bursts {
    pub fn checked(self) -> Result<Self> {
        let figures = [
            ("rate", self.rate, 0.0..=1.0),
            ("length", self.length.into(), 1.0..=1e6),
            ("slowdown", self.slowdown, 1.0..=1000.0),
        ];
        check("bursts", figures).map(|()| self)
    }
}

pub struct Host {
    rates: Rates,
    clock: Option<Clock>,
    bursts: Bursts,
    /// Apart from the caches' own, so that planting these moves no page.
    random: Pcg64Mcg,
    /// The share of the full clock that the next dispatch runs at.
    pub speed: f64,
    burst_left: u32,
    /// In all dispatches so far, and since the last.
    pub busy: Duration,
    idle: Duration,
}

impl Host {
    pub fn new(rates: Rates, clock: Option<Clock>, bursts: Bursts, seed: u64) -> Self {
        Self {
            rates,
            clock,
            bursts,
            random: Pcg64Mcg::seed_from_u64(seed.rotate_left(32)),
            speed: clock.map_or(1.0, |clock| clock.idle),
            burst_left: 0,
            busy: Duration::ZERO,
            idle: Duration::ZERO,
        }
    }

    /// Only a card whose clock falls needs warming up, which would slow every other's dry run.
    pub fn idle(&self) -> Option<Duration> {
        self.clock.map(|_| self.idle)
    }

    /// Ends a dispatch of `waves` that ran for `cycles`. Returns the seconds that the host saw.
    pub fn finish(&mut self, waves: u32, cycles: f64) -> f64 {
        let Rates { launch_us, wave_ns, launch_jitter, .. } = self.rates;
        let lateness = 1.0 + launch_jitter * self.random.sample::<f64, _>(Exp1);
        let launch = (launch_us * 1e-6 + f64::from(waves) * wave_ns * 1e-9) * lateness;
        let mut seconds = launch + cycles / CYCLES_A_SECOND / self.speed;
        if self.burst_left == 0 && self.random.random_bool(self.bursts.rate) {
            self.burst_left = self.random.random_range(1..=self.bursts.length);
        }
        if self.burst_left > 0 {
            (self.burst_left, seconds) = (self.burst_left - 1, seconds * self.bursts.slowdown);
        }
        if let Some(clock) = self.clock {
            let pauses = self.random.random_bool(clock.pause_rate);
            let pause_ms = if pauses { clock.pause_ms * self.random.random::<f64>() } else { 0.0 };
            self.speed = match pause_ms > clock.falls_after_ms {
                true => clock.idle,
                false => {
                    (self.speed + (1.0 - clock.idle) * 1e3 * seconds / clock.recovers_ms).min(1.0)
                }
            };
            self.idle = Duration::from_secs_f64(pause_ms / 1e3);
        }
        let took = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        self.busy = self.busy.saturating_add(took);
        seconds
    }
}
