//! `setclash sweep`.

use std::path::PathBuf;

use super::geometry::GeometryFlags;
use super::{Reply, progress};
use crate::error::Result;
use crate::questions::sweep::{Resumed, Sweep};
use crate::run::Finished;

/// Time rings over stride × lines × variant, join the counters, and write a report
#[derive(clap::Args)]
#[command(
    after_help = "A flag beats SETCLASH_<FLAG> in the environment, which beats the config file.

Examples:
  setclash sweep                                  the first GPU, with axes that follow its geometry
  setclash sweep --device sim:mi100-fitted        a dry run on a simulated card
  setclash sweep --addresses found --lines 1..32 --variants glc,glc+slc
  setclash sweep --resume --out results/mi100     finish a run that was cut short"
)]
pub struct Args {
    /// auto, hip:N, cuda:N, cpu, sim:mi100, sim:vega20, sim:mi100-fitted, sim:mi100-hashed, sim:TARGET or sim:FILE.toml [default: auto]
    #[arg(long)]
    device: Option<String>,
    /// Any of stride,computed,found,mapped [default: stride,computed,found]
    #[arg(long, value_name = "LIST")]
    addresses: Option<String>,
    /// Such as 4K,512K; a range like 64K..2M doubles [default: five around size/ways]
    #[arg(long, value_name = "LIST")]
    strides: Option<String>,
    /// How many lines compete, such as 1,2,4 or 1..32 [default: around the ways]
    #[arg(long, value_name = "LIST")]
    lines: Option<String>,
    /// plain, l2, or bits joined by +, such as glc+slc [default: plain,l2; all on the found ring]
    #[arg(long, value_name = "LIST")]
    variants: Option<String>,
    /// The allocator: device, managed or host [default: device]
    #[arg(long)]
    memory: Option<String>,
    /// The die (MI300) or SM (NVIDIA) whose L2 is measured [default: where the first kernel lands]
    #[arg(long, visible_alias = "sm", value_name = "N")]
    die: Option<String>,
    /// The compute unit of the timed loads, counted within its die [default: where the first kernel lands]
    #[arg(long, value_name = "N")]
    cu: Option<String>,
    /// auto, off, rocprofv3, rocprofv2, rocprof or ncu [default: auto]
    #[arg(long, value_name = "NAME")]
    counters: Option<String>,
    /// Counters to read besides hits and misses, such as TCC_EA_RDREQ_sum
    #[arg(long, value_name = "LIST")]
    extra_counters: Option<String>,
    /// The replacement policy behind the predicted miss rates [default: lru]
    #[arg(long)]
    policy: Option<String>,
    /// A TOML file whose keys are these flags' names
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Finish the run in --out, or start it if there is none
    #[arg(long)]
    resume: bool,
    /// The run folder [default: a new one under results/runs]
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
    #[command(flatten)]
    geometry: GeometryFlags,
}

impl Args {
    pub fn run(self, seed: Option<String>) -> Result<Reply> {
        let settings = self.geometry.settings().with_flags([
            ("device", self.device),
            ("addresses", self.addresses),
            ("strides", self.strides),
            ("lines", self.lines),
            ("variants", self.variants),
            ("memory", self.memory),
            ("die", self.die),
            ("cu", self.cu),
            ("counters", self.counters),
            ("extra_counters", self.extra_counters),
            ("policy", self.policy),
            ("resume", self.resume.then(|| true.to_string())),
            ("out", self.out),
            ("seed", seed),
        ]);
        let settings = settings.with_environment().with_file(self.config.as_deref(), "")?;
        if !settings.switch("resume")? {
            return Reply::of_run(measure(&mut Sweep::new(&settings, true)?));
        }
        Reply::of_run(match Sweep::resume(&settings)? {
            Resumed::Unfinished(mut sweep) => measure(&mut sweep),
            Resumed::Finished(finished) => *finished,
        })
    }
}

fn measure(sweep: &mut Sweep) -> Finished {
    let bar = progress::bar(sweep.points_left(), "controls and search");
    let mut points = || {
        sweep.start()?;
        bar.set_length(sweep.points_left() as u64);
        while let Some(spec) = sweep.next_point() {
            bar.set_message(spec.id());
            if let Some(ring) = sweep.ring(&spec)? {
                sweep.measure(&spec, &ring, &[], None)?;
            }
            bar.inc(1);
        }
        Ok(())
    };
    let outcome = points();
    bar.set_message("counters and report");
    sweep.finish(outcome)
}
