//! `levels`: each level of a card's memory, with its size, latency and bandwidth.

mod bandwidth;
mod curve;
mod lap;
mod latency;
mod measure;
mod names;
mod plateaus;
mod section;
mod sizes;
mod timer;
mod tlb;

use clap::Args;

use crate::error::{Error, Result};
use crate::instrument::counted::Work;
use crate::instrument::{AnyOracle, Needs};
use crate::pattern::Variant;
use crate::record::{Answer, CacheLevel, CacheLevels, Config, Description, LevelName, Run};
use crate::run::{self, Experiment, Plan, Question, Reply, Request, RunOptions, checks, options};
use crate::units::{Bytes, KIB, MIB};

pub const QUESTION: Question = Question {
    name: "levels",
    flags: Options::augment_args,
    ask,
    sheet: Some(|device, config| Options::default().plan(device, config)),
    section: section::of,
    files: &[section::FILE],
};

const DEFAULT_LARGEST: u64 = 256 * MIB;
/// Less shows no plateau.
const LEAST_LARGEST: u64 = 8 * KIB;
/// One lap of this takes a workgroup some seconds.
const MOST_LARGEST: u64 = 16 << 30;

/// Find each cache level, with its size, latency and bandwidth, and the TLB's reach
#[derive(Args, Default)]
#[command(after_help = "Examples:
  setclash levels --out results/levels
  setclash levels --device sim:mi300x --variant nt --json")]
struct Options {
    /// The largest working set [default: 256M, or four times the largest known cache]
    #[arg(long, value_name = "SIZE", value_parser = options::size_in(LEAST_LARGEST..=MOST_LARGEST))]
    max: Option<u64>,
    /// The loads' cache bits [default: plain]
    #[arg(long, value_parser = options::variant_name)]
    variant: Option<String>,
    #[command(flatten)]
    run: RunOptions,
}

fn ask(request: &Request) -> Result<Reply> {
    let options: Options = request.options()?;
    request.progress.begin("timing ever larger working sets", 0);
    let finished =
        run::conduct(request, &options.run, |device, config| options.plan(device, config))?;
    Reply::of_answers(
        finished,
        |run| &run.levels,
        |cause, run| CacheLevels {
            levels: Vec::new(),
            tlb: Answer::inconclusive(cause),
            variant: run.config.variants.concat(),
            curve: Vec::new(),
        },
    )
}

impl Options {
    fn plan(&self, device: &Description, config: &mut Config) -> Result<Plan> {
        let processor = checks::gpu(device)?.into();
        let variant =
            checks::variant(self.variant.as_deref(), processor)?.unwrap_or(Variant::PLAIN);
        let largest = match self.max {
            Some(bytes) => bytes / (4 * KIB) * 4 * KIB,
            None => {
                DEFAULT_LARGEST.max(4 * curve::largest_known_cache(device)).next_multiple_of(MIB)
            }
        };
        checks::memory(device, largest, "the largest working set", "give a smaller --max")?;
        config.variants.push(variant.to_string());
        // The TLB may reach further than the curve goes, and a small buffer may not reach every set.
        let room = (2 * largest).max(DEFAULT_LARGEST);
        // Where memory is short, the default makes do with what overflows every known cache.
        let span =
            if self.max.is_some() { largest } else { 4 * curve::largest_known_cache(device) };
        let needs = Needs { span, room, ..Needs::least(config.geometry, config.memory) };
        Ok(Plan::new(WorkingSets { largest, variant }, needs))
    }
}

struct WorkingSets {
    largest: u64,
    variant: Variant,
}

impl Experiment for WorkingSets {
    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let largest = self.largest.min(oracle.rig().buffer());
        let mut all = measure::run(oracle.gpu()?, largest, self.variant)?;
        if let Some(counted) = run.counted_size() {
            hold_against(&mut all.levels, counted);
        }
        run.levels = Some(all);
        Ok(None)
    }

    fn failure(&self, run: &Run) -> Option<Error> {
        let message = "no level could be named; the curve is in the report";
        let levels = &run.levels.as_ref()?.levels;
        levels.iter().all(|level| level.latency.is_none()).then(|| Error::inconclusive(message))
    }
}

/// Takes L2 back unless its range holds the bytes that another part of the run has `counted`.
fn hold_against(levels: &mut [CacheLevel], counted: u64) {
    for level in levels.iter_mut().filter(|level| level.name == LevelName::L2) {
        if let Some(size) = level.size.filter(|size| !size.holds(counted)) {
            let reason = format!(
                "two parts of the run disagree: its working sets give {}, and ways × sets × line {}",
                section::size(size),
                Bytes(counted).roughly()
            );
            *level = CacheLevel {
                reported: level.reported,
                ..CacheLevel::inconclusive(level.name, reason)
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{SizeInterval, Status};

    #[test]
    fn an_l2_whose_range_lacks_the_counted_size_is_inconclusive() {
        let level = |name, high| CacheLevel {
            status: Status::Measured,
            size: Some(SizeInterval { low: MIB, high }),
            ..CacheLevel::inconclusive(name, String::new())
        };
        for (high, counted, status) in [
            (Some(2 * MIB), 2 * MIB, Status::Measured),
            (None, 8 * MIB, Status::Measured),
            (Some(2 * MIB), 8 * MIB, Status::Inconclusive),
            (None, MIB / 2, Status::Inconclusive),
        ] {
            let mut levels = [level(LevelName::L2, high), level(LevelName::L3, high)];
            hold_against(&mut levels, counted);
            assert_eq!([levels[0].status, levels[1].status], [status, Status::Measured]);
            assert_eq!(levels[0].reason.contains("disagree"), levels[0].size.is_none());
        }
    }
}
