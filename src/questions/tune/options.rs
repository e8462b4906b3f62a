//! The flags of `tune`.

use clap::Args;

use super::choices::{self, Choices};
use super::kernels::{self, Settings};
use super::{Tuning, culprit};
use crate::cache::{Processor, Target};
use crate::error::{Error, Result};
use crate::instrument::Needs;
use crate::pattern::{KernelFile, Variant};
use crate::profiler::Choice;
use crate::record::{Answer, Config, Description, Tune, TunedAccess};
use crate::run::{Plan, RunOptions, checks, options};
use crate::units::KIB;
use crate::{device, units};

/// Say which pad and which cache bits make a kernel's loads and stores fastest, and why
#[derive(Args)]
#[command(after_help = "Examples:
  setclash tune tiled-transpose --set ld=8193
  setclash tune stencil --show > mine.toml      a kernel file to change
  setclash tune mine.toml --vary plane --variants l2,slc
  setclash tune transpose --set n=2048 --device sim:mi100")]
pub struct Options {
    /// A kernel file; or transpose, tiled-transpose, stencil or streams
    pub kernel: String,
    /// The size that a pad adds to [default: the file's `vary`]
    #[arg(long, value_name = "NAME")]
    pub vary: Option<String>,
    /// Give a size another value, such as n=4096; it may be repeated
    #[arg(long, value_name = "NAME=N", value_parser = kernels::settings)]
    pub set: Vec<Settings>,
    /// Also race these cache bits on the accesses that say `load`, such as l2,slc
    #[arg(long, visible_alias = "variant", value_name = "LIST")]
    variants: Option<String>,
    /// The padded size, in bytes, is a multiple of this [default: any whole elements]
    #[arg(long, value_name = "SIZE", value_parser = options::size_in(1..=4 * KIB))]
    align: Option<u64>,
    /// Also count misses and channels, with auto, rocprofv3, rocprofv2, rocprof or ncu [default: off]
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "auto")]
    counters: Option<Choice>,
    /// Print the kernel file, and run nothing
    #[arg(long)]
    pub show: bool,
    #[command(flatten)]
    pub run: RunOptions,
}

impl Options {
    /// Plain first, and notes on those that are left out.
    fn variants(
        &self,
        file: &KernelFile,
        target: &'static Target,
    ) -> Result<(Vec<Variant>, Vec<String>)> {
        let Some(list) = &self.variants else { return Ok((vec![Variant::PLAIN], Vec::new())) };
        let (mut variants, mut notes) = Variant::select(&units::items(list)?, target)?;
        variants.iter().copied().try_for_each(checks::refuse_protecting)?;
        if !file.accesses.iter().any(|access| access.value.takes_bits) {
            variants.clear();
            notes.push("no access says `load`, so --variants changes nothing".to_owned());
        }
        variants.retain(|&variant| variant != Variant::PLAIN);
        variants.insert(0, Variant::PLAIN);
        Ok((variants, notes))
    }

    pub fn plan(
        &self,
        file: &KernelFile,
        device: &Description,
        config: &mut Config,
    ) -> Result<Plan> {
        let Processor::Gpu(target) = device::processor(device)? else {
            return Err(Error::input(
                "cpu runs no kernel file, as it has no blocks of threads; use a GPU, or --device sim:mi100",
            ));
        };
        let (variants, mut warnings) =
            self.variants(file, target).map_err(|error| error.within("--variants"))?;
        let (vary, value) = choices::varied(file, self.vary.as_deref())?;
        let memory = checks::usable_memory(device);
        let mut choices =
            Choices::new(file, (&vary, value), self.align.unwrap_or(1), target, memory)?;
        choices.variants = variants;
        warnings.append(&mut choices.warnings);
        let accesses = file.accesses.iter().zip(&choices.layout.array_of).map(|(own, &array)| {
            let (text, array_offset) = (own.value.text.clone(), choices.layout.arrays[array].1);
            TunedAccess { text, line: own.line, array_offset }
        });
        let unfinished = "the run ended before its experiments did";
        let record = Tune {
            kernel: file.name.clone(),
            text: file.text.lines().map(str::to_owned).collect(),
            vary,
            value,
            element: choices.element,
            set: self.set.iter().flatten().map(|(name, value)| format!("{name}={value}")).collect(),
            accesses: accesses.collect(),
            points: Vec::new(),
            slow: Answer::inconclusive(unfinished),
            cause: Answer::inconclusive(unfinished),
            access: Answer::inconclusive(unfinished),
            advice: None,
            finer: None,
            counted: Vec::new(),
        };
        // Off unless asked for, as a profiler takes longer to start than the answer takes.
        config.counters = self.counters.unwrap_or(Choice::Off).to_string();
        let (span, room) = (choices.layout.bytes, culprit::room(&choices).min(memory));
        let needs = Needs { span, room, ..Needs::least(config.geometry, config.memory) };
        Ok(Plan { warnings, ..Plan::new(Tuning { choices, record }, needs) })
    }
}
