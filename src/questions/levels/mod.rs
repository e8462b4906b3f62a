//! `levels` as an experiment.

mod lap;
mod measure;
mod names;
mod plateaus;
mod tlb;

use crate::cache::Processor;
use crate::device;
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::counted::Work;
use crate::instrument::{AnyOracle, Needs};
use crate::pattern::Variant;
use crate::profiler::Choice;
use crate::record::{Config, Description, Run};
use crate::run::frame::{self, Experiment, Keep, Plan};
use crate::run::{Finished, Settings, plan};
use crate::units::{Bytes, KIB, MIB};

const DEFAULT_LARGEST: u64 = 256 * MIB;
/// Less shows no plateau.
const LEAST_LARGEST: u64 = 8 * KIB;
/// One lap of this takes a workgroup some seconds.
const MOST_LARGEST: u64 = 16 << 30;

pub fn run(settings: &Settings) -> Result<Finished> {
    frame::conduct(settings, experiment(settings)?)
}

pub fn experiment(settings: &Settings) -> Result<impl Experiment + use<>> {
    let largest = settings.parse("max", |size| match size.parse()? {
        Bytes(bytes @ LEAST_LARGEST..=MOST_LARGEST) => Ok(bytes / (4 * KIB) * 4 * KIB),
        size => Err(Error::input(format!(
            "{size} is out of range; give {} to the limit of {}",
            Bytes(LEAST_LARGEST),
            Bytes(MOST_LARGEST)
        ))),
    })?;
    Ok(Climbing { largest: largest.unwrap_or(0), variant: Variant::PLAIN })
}

struct Climbing {
    /// 0 until it is known.
    largest: u64,
    variant: Variant,
}

impl Experiment for Climbing {
    fn command(&self) -> &'static str {
        "levels"
    }

    fn plan(
        &mut self,
        settings: &Settings,
        device: &Description,
        config: &mut Config,
    ) -> Result<Plan> {
        let processor @ Processor::Gpu(_) = device::processor(device)? else {
            return Err(device::no_single_loads());
        };
        self.variant = plan::variant(settings, processor)?.unwrap_or(Variant::PLAIN);
        if self.largest == 0 {
            self.largest =
                DEFAULT_LARGEST.max(4 * measure::largest_known_cache(device)).next_multiple_of(MIB);
        }
        plan::check_memory(
            device,
            self.largest,
            "the largest working set",
            "give a smaller --max",
        )?;
        config.variants.push(self.variant.to_string());
        config.counters = Choice::Off.to_string();
        // The TLB may reach further than the curve goes.
        let (span, room) = (self.largest, 2 * self.largest);
        Ok(Plan::new(
            Needs { span, room, ..Needs::least(config.geometry, config.memory) },
            Keep::Always,
        ))
    }

    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        run.levels = Some(measure::run(oracle.gpu()?, self.largest, self.variant)?);
        Ok(None)
    }

    fn failure(&self, run: &Run) -> Option<Error> {
        let message = "no level could be named; the curve is in the report";
        run.levels.as_ref()?.levels.is_empty().then(|| Error::new(ErrorKind::Inconclusive, message))
    }
}
