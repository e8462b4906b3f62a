//! Device time as Criterion's measurement. One iteration is one load.

use std::time::Duration;

use criterion::measurement::{Measurement, ValueFormatter};
use criterion::{Criterion, PlottingBackend, Throughput};

use crate::record::Unit;

/// More loads than this in one dispatch would hold a GPU for seconds.
const MOST_LOADS: u64 = 1 << 20;
/// Far below any clock's resolution.
const DITHER: f64 = 1e-7;

/// A Criterion measurement in the device's own clock: cycles, or nanoseconds on `cpu`.
///
/// The time comes from inside the kernel, so it serves `Bencher::iter_custom` only.
#[derive(Clone, Copy, Debug)]
pub struct DeviceClock(pub(super) Unit);

impl DeviceClock {
    /// A Criterion that measures with this clock, tuned to about a tenth of a second a benchmark.
    /// Device time is steady, so the default eight seconds would add nothing.
    pub fn criterion(self) -> Criterion<Self> {
        brisk().with_measurement(self)
    }
}

pub(super) fn brisk() -> Criterion {
    Criterion::default()
        .plotting_backend(PlottingBackend::Plotters)
        .warm_up_time(Duration::from_millis(5))
        .measurement_time(Duration::from_millis(20))
        .sample_size(10)
        .nresamples(1001)
}

/// The loads to time for `iterations`. Criterion plans by wall time, so the cost must grow with them.
pub(super) fn loads_for(iterations: u64) -> u32 {
    iterations.min(MOST_LOADS) as u32
}

/// What to hand Criterion for `iterations` loads that took `per_load` each. It drops a benchmark
/// that has a zero sample, and panics on comparing two whose samples are all equal.
pub(super) fn total(per_load: f64, iterations: u64) -> f64 {
    per_load.max(DITHER) * iterations as f64 * (1.0 + DITHER * rand::random::<f64>())
}

/// The same for `laps` of the whole card, which took so many seconds `each`.
pub(super) fn duration(each: f64, laps: u64) -> Duration {
    Duration::from_secs_f64(total(each * 1e9, laps) / 1e9)
}

impl Measurement for DeviceClock {
    type Intermediate = ();
    type Value = f64;

    fn start(&self) {}

    /// The host cannot read this clock, so Criterion reports a plain `iter` as taking no time.
    fn end(&self, (): ()) -> f64 {
        0.0
    }

    fn add(&self, first: &f64, second: &f64) -> f64 {
        first + second
    }

    fn zero(&self) -> f64 {
        0.0
    }

    fn to_f64(&self, value: &f64) -> f64 {
        *value
    }

    fn formatter(&self) -> &dyn ValueFormatter {
        self
    }
}

impl ValueFormatter for DeviceClock {
    fn scale_values(&self, _typical: f64, values: &mut [f64]) -> &'static str {
        self.scale_for_machines(values)
    }

    fn scale_throughputs(
        &self,
        _typical: f64,
        throughput: &Throughput,
        values: &mut [f64],
    ) -> &'static str {
        let (Throughput::Bits(amount)
        | Throughput::Bytes(amount)
        | Throughput::BytesDecimal(amount)
        | Throughput::Elements(amount)
        | Throughput::ElementsAndBytes { elements: amount, .. }) = *throughput;
        values.iter_mut().for_each(|value| *value = amount as f64 / *value);
        match self.0 {
            Unit::Cycles => "/cycle",
            Unit::Nanoseconds => "/ns",
        }
    }

    fn scale_for_machines(&self, _values: &mut [f64]) -> &'static str {
        match self.0 {
            Unit::Cycles => "cycles",
            Unit::Nanoseconds => "ns",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zero_and_constant_series_survive_a_comparison_with_their_baseline() {
        let home = tempfile::tempdir().unwrap();
        for _run in 0..2 {
            let mut criterion = DeviceClock(Unit::Cycles).criterion().output_directory(home.path());
            for (name, per_load) in [("zero", 0.0), ("constant", 265.0), ("nan", f64::NAN)] {
                criterion.bench_function(name, |bencher| {
                    bencher.iter_custom(|iterations| {
                        std::thread::sleep(Duration::from_micros(iterations));
                        total(per_load, iterations)
                    });
                });
            }
        }
        for name in ["zero", "constant", "nan"] {
            let change =
                std::fs::read_to_string(home.path().join(name).join("change/estimates.json"))
                    .unwrap();
            let change: serde_json::Value = serde_json::from_str(&change).unwrap();
            assert!(
                change["mean"]["point_estimate"].as_f64().is_some_and(f64::is_finite),
                "{name}"
            );
        }
    }
}
