//! `levels`: each level of a card's memory, with its size, latency and bandwidth.

mod bandwidth;
mod curve;
mod flat;
mod l3;
mod lap;
mod latency;
mod measure;
mod names;
mod plateau;
mod section;
mod sizes;
mod timer;
mod tlb;

use clap::Args;

use crate::cache::PAGE;
use crate::error::{Error, Result};
use crate::instrument::counted::Work;
use crate::instrument::{AnyOracle, Needs};
use crate::pattern::Variant;
use crate::record::{Answer, CacheLevel, CacheLevels, Config, Description, LevelName, Memory, Run};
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
/// Nor does the default go beyond so many times the largest known cache, which spares a simulated toy.
const FARTHEST: u64 = 256;
/// Less shows no plateau.
const LEAST_LARGEST: u64 = 8 * KIB;
/// One lap of this takes a workgroup some seconds.
const MOST_LARGEST: u64 = 16 << 30;
/// The TLB's rings span up to so many times the largest working set, so that a small run stays small.
const TLB_FACTOR: u64 = 256;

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
                let known = curve::largest_known_cache(device);
                DEFAULT_LARGEST.clamp(4 * known, FARTHEST * known).next_multiple_of(MIB)
            }
        };
        checks::memory(device, largest, "the largest working set", "give a smaller --max")?;
        config.variants.push(variant.to_string());
        // A small buffer may not reach every set.
        let room = (2 * largest).max(DEFAULT_LARGEST);
        // Where memory is short, the default makes do with what overflows every known cache.
        let span =
            if self.max.is_some() { largest } else { 4 * curve::largest_known_cache(device) };
        let needs = Needs { span, room, ..Needs::least(config.geometry, config.memory) };
        let for_tlb =
            Needs { room: room.max(tlb_room(device.memory, config.memory, largest)), ..needs };
        Ok(Plan::new(WorkingSets { largest, variant, needs, for_tlb }, for_tlb))
    }
}

/// What the TLB's rings may span on a device that has so many `bytes`. The host's memory is not ours to fill.
fn tlb_room(bytes: Option<u64>, memory: Memory, largest: u64) -> u64 {
    let spare = bytes.map_or(u64::MAX, |bytes| bytes / 4 / PAGE * PAGE);
    if memory == Memory::Device { (TLB_FACTOR * largest).min(tlb::SPAN).min(spare) } else { 0 }
}

struct WorkingSets {
    largest: u64,
    variant: Variant,
    /// The working sets keep to the start of the buffer, and the TLB's rings have all of it.
    needs: Needs,
    for_tlb: Needs,
}

impl Experiment for WorkingSets {
    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let oracle = oracle.gpu()?;
        oracle.rig().narrow(&self.needs)?;
        let largest = self.largest.min(oracle.buffer());
        let is_mirrored = run.sharing().map(|sharing| sharing.is_mirrored);
        let (mut levels, curve) = measure::run(oracle, largest, self.variant, is_mirrored)?;
        if let Some(counted) = run.counted_size() {
            hold_against(&mut levels, counted);
        }
        oracle.rig().narrow(&self.for_tlb)?;
        oracle.begin("finding the TLB's reach", 0);
        let (tlb, variant) = (tlb::reach(oracle)?, self.variant.to_string());
        // These come last, as a load that must first evict a dirty line may take longer.
        oracle.begin("timing stores", 0);
        for level in &mut levels {
            level.write_bandwidth = bandwidth::of_stores(oracle, level, largest)?;
        }
        run.levels = Some(CacheLevels { levels, tlb, variant, curve });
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
    fn the_tlbs_rings_take_at_most_a_quarter_of_the_card_and_none_of_the_host() {
        let gib = |card: u64, memory| tlb_room(Some(card << 30), memory, DEFAULT_LARGEST) >> 30;
        assert_eq!([80, 16].map(|card| gib(card, Memory::Device)), [8, 4]);
        assert_eq!(gib(80, Memory::Host), 0);
    }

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
