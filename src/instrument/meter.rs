//! Adds up what the dispatches of each stage cost. No answer depends on it.

use std::time::{Duration, Instant};

use crate::pattern::Program;
use crate::record::Cost;

pub struct Meter {
    /// The stage at hand is the last.
    costs: Vec<Cost>,
    since: Instant,
}

/// What one dispatch took.
pub struct Spent {
    pub building: Duration,
    pub copying: Duration,
    pub on_device: Duration,
}

impl Meter {
    pub fn new(stage: &str) -> Self {
        let first = Cost { stage: stage.to_owned(), ..Cost::default() };
        Self { costs: vec![first], since: Instant::now() }
    }

    /// A stage that has run before goes on adding up.
    pub fn begin(&mut self, stage: &str) {
        self.stop_clock();
        let earlier = self.costs.iter().position(|cost| cost.stage == stage);
        let cost = earlier.map(|place| self.costs.remove(place));
        self.costs.push(cost.unwrap_or(Cost { stage: stage.to_owned(), ..Cost::default() }));
    }

    /// `round_trips` are the loads of `program` that wait for each other.
    pub fn add(&mut self, program: &Program, round_trips: u64, spent: Spent) {
        let Some(cost) = self.costs.last_mut() else { return };
        let on_device = spent.on_device.as_secs_f64();
        if cost.dispatches == 0 || on_device < cost.shortest_seconds {
            cost.shortest_seconds = on_device;
        }
        cost.dispatches += 1;
        cost.device_seconds += on_device;
        cost.copy_seconds += spent.copying.as_secs_f64();
        cost.build_seconds += spent.building.as_secs_f64();
        if program.fills_card() {
            cost.streaming_seconds += on_device;
        } else {
            cost.loads += program.loads();
            cost.round_trips += round_trips;
        }
    }

    /// The stages since the last call that made any dispatch.
    pub fn take(&mut self) -> Vec<Cost> {
        self.stop_clock();
        let mut costs = std::mem::replace(self, Self::new("starting")).costs;
        costs.retain(|cost| cost.dispatches > 0);
        costs
    }

    fn stop_clock(&mut self) {
        let since = std::mem::replace(&mut self.since, Instant::now());
        if let Some(cost) = self.costs.last_mut() {
            cost.seconds += (self.since - since).as_secs_f64();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_that_comes_again_adds_up_and_one_without_dispatches_is_left_out() {
        let (mut meter, ring) =
            (Meter::new("idle"), Program::Ring { offsets: vec![0, 64], warm_laps: 1, laps: 4 });
        let stores = Program::Stores { bytes: 4096, laps: 1 };
        for (stage, program, seconds) in [("a", &ring, 4), ("b", &stores, 8), ("a", &ring, 2)] {
            let (building, copying) = Default::default();
            meter.begin(stage);
            meter.add(
                program,
                10,
                Spent { building, copying, on_device: Duration::from_secs(seconds) },
            );
        }
        let figures = |cost: Cost| {
            let seconds = [cost.device_seconds, cost.shortest_seconds, cost.streaming_seconds];
            (cost.stage, cost.dispatches, cost.round_trips, seconds)
        };
        assert_eq!(
            Vec::from_iter(meter.take().into_iter().map(figures)),
            [("b".into(), 1, 0, [8.0; 3]), ("a".into(), 2, 20, [6.0, 2.0, 0.0])]
        );
        assert_eq!(meter.take(), []);
    }
}
