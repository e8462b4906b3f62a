//! The options that every question shares. A flag, a variable, a config key and a call of the
//! library all fill these.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use crate::cache::{Geometry, Grade, Policy, Processor};
use crate::device;
use crate::error::{Error, Result};
use crate::kernel::Variant;
use crate::profiler::Choice;
use crate::record::{Backend, Config, Description, Figure, L2, Memory, Tested};
use crate::units::{self, Bytes};

/// A list that is one value of a flag. Under its own name, clap would expect a flag for each item.
pub type List<T> = Vec<T>;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct RunOptions {
    #[command(flatten)]
    pub device: DeviceOptions,
    #[command(flatten)]
    pub geometry: GeometryOptions,
    /// Only some questions have a flag for it.
    #[arg(skip)]
    pub level: Option<Tested>,
}

/// For the questions that can test either level.
#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub struct LevelOption {
    /// The cache under test: l1 or l2 [default: l2]
    #[arg(long, value_parser = units::parse_word::<Tested>)]
    pub level: Option<Tested>,
}

impl LevelOption {
    pub fn of(self, options: &RunOptions) -> RunOptions {
        RunOptions { level: self.level, ..options.clone() }
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct DeviceOptions {
    /// auto, hip:N, cuda:N, cpu, sim:mi100, sim:vega20, sim:mi100-fitted, sim:mi100-hashed, sim:TARGET or sim:FILE.toml [default: auto]
    #[arg(long)]
    pub device: Option<String>,
    /// The allocator: device, managed or host [default: device]
    #[arg(long, value_parser = units::parse_word::<Memory>)]
    pub memory: Option<Memory>,
    /// The die (MI300) or SM (NVIDIA) whose L2 is measured [default: where the first kernel lands]
    #[arg(long, visible_alias = "sm", value_name = "N", value_parser = number::<u32>)]
    pub die: Option<u32>,
    /// The compute unit of the timed loads, counted within its die [default: where the first kernel lands]
    #[arg(long, value_name = "N", value_parser = number::<u32>)]
    pub cu: Option<u32>,
    /// The run folder [default: a new one under results/runs]
    #[arg(long, value_name = "DIR")]
    pub out: Option<String>,
    /// Fix randomness [default: a new seed, which the run records]
    #[arg(long, value_name = "N", value_parser = number::<u64>)]
    pub seed: Option<u64>,
    /// Stop within this time, with what is known, such as 90s or 20m [default: 10m for each search]
    #[arg(long, value_name = "TIME", value_parser = units::parse_seconds)]
    pub time_limit: Option<Duration>,
}

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Geometry, in place of the target's")]
pub struct GeometryOptions {
    /// The cache's bytes, such as 8MiB
    #[arg(long)]
    pub size: Option<Bytes>,
    /// Bytes in a line
    #[arg(long, value_name = "SIZE")]
    line: Option<Bytes>,
    /// L2 channels
    #[arg(long, value_name = "N", value_parser = number::<u32>)]
    banks: Option<u32>,
    /// Lines in a set
    #[arg(long, value_name = "N", value_parser = number::<u32>)]
    ways: Option<u32>,
    /// Consecutive bytes that go to one bank
    #[arg(long, value_name = "SIZE")]
    interleave: Option<Bytes>,
}

pub fn number<T: FromStr>(text: &str) -> Result<T> {
    text.trim().parse().map_err(|_| {
        Error::input(format!("`{text}` is not a whole number in range; write one like 16"))
    })
}

pub fn list<T: FromStr<Err = Error>>(text: &str) -> Result<Vec<T>> {
    units::items(text)?.into_iter().map(str::parse).collect()
}

pub fn words<T: strum::VariantArray + Display + Copy>(text: &str) -> Result<Vec<T>> {
    units::items(text)?.into_iter().map(units::parse_word).collect()
}

pub fn size_in(range: RangeInclusive<u64>) -> impl Fn(&str) -> Result<u64> + Clone {
    move |text| match text.parse()? {
        Bytes(bytes) if range.contains(&bytes) => Ok(bytes),
        size => Err(Error::input(format!(
            "{size} is out of range; give {} to the limit of {}",
            Bytes(*range.start()),
            Bytes(*range.end())
        ))),
    }
}

/// A name that some target has. Which bits it stands for depends on the device.
pub fn variant_name(text: &str) -> Result<String> {
    Variant::named(text).map(|_| text.to_owned())
}

/// The seed that was given, or a new one that any JSON reader can hold exactly.
pub fn seed_or_new(given: Option<u64>) -> u64 {
    given.unwrap_or_else(|| rand::random::<u32>().into())
}

impl RunOptions {
    /// The config of a run that sweeps and counts nothing.
    pub fn config(&self, description: &mut Description) -> Result<Config> {
        description.l1 = match (self.level, device::processor(description)?) {
            (Some(Tested::L1), Processor::Gpu(target)) => Some(L2::of_l1(target)),
            (Some(Tested::L2), Processor::Cpu) => {
                return Err(Error::input("on cpu only L1d can be tested; leave --level out"));
            }
            _ => None,
        };
        Ok(Config {
            geometry: self
                .geometry
                .apply(description.l1.as_mut().unwrap_or(&mut description.l2))?,
            addresses: Vec::new(),
            strides: Vec::new(),
            lines: Vec::new(),
            lines_follow_ways: false,
            variants: Vec::new(),
            found_variants: Vec::new(),
            memory: self.device.memory.unwrap_or(Memory::Device),
            die: self.device.die_on(description)?,
            cu: self.device.compute_unit_on(description)?,
            counters: Choice::Off.to_string(),
            extra_counters: Vec::new(),
            policy: Policy::default(),
        })
    }
}

impl DeviceOptions {
    pub fn name(&self) -> &str {
        self.device.as_deref().unwrap_or("auto")
    }

    pub fn seed(&self) -> u64 {
        seed_or_new(self.seed)
    }

    fn die_on(&self, description: &Description) -> Result<Option<u32>> {
        let (count, noun) = match (description.backend, device::processor(description)?) {
            (Backend::Cuda, _) => (description.compute_units.unwrap_or(1), "SM"),
            // In a partition, a die keeps the number that it has on the whole card.
            (Backend::Hip, Processor::Gpu(target)) => (target.dies, "die"),
            _ => (1, "die"),
        };
        match self.die {
            Some(die) if die >= count => Err(Error::input(format!(
                "{} has no {noun} {die}; give --die a number below {count}, or leave it out",
                description.id
            ))),
            die => Ok(die),
        }
    }

    fn compute_unit_on(&self, description: &Description) -> Result<Option<u32>> {
        let Some(unit) = self.cu else { return Ok(None) };
        let id = &description.id;
        let Some(all) = description.compute_units.filter(|_| description.backend != Backend::Cpu)
        else {
            return Err(Error::input(format!(
                "{id} has no compute units to choose from; leave --cu out"
            )));
        };
        let count = all.div_ceil(description.dies.unwrap_or(1).max(1));
        let sm = self.die.filter(|_| description.backend == Backend::Cuda);
        match sm {
            _ if unit >= count => Err(Error::input(format!(
                "{id} has no compute unit {unit}; give --cu a number below {count}, or leave it out"
            ))),
            Some(sm) if sm != unit => Err(Error::input(format!(
                "on {id}, --cu {unit} and --die {sm} both choose the SM; keep one"
            ))),
            _ => Ok(Some(unit)),
        }
    }
}

impl GeometryOptions {
    /// Puts the figures that the user gave in place of those of `l2`, and checks the result.
    pub fn apply(&self, l2: &mut L2) -> Result<Geometry> {
        let bytes = |size: Option<Bytes>| size.map(|size| size.0);
        let mut overridden = false;
        for (key, figure, given) in [
            ("size", &mut l2.size, bytes(self.size)),
            ("line", &mut l2.line, bytes(self.line)),
            ("banks", &mut l2.banks, self.banks.map(u64::from)),
            ("ways", &mut l2.ways, self.ways.map(u64::from)),
            ("interleave", &mut l2.interleave, bytes(self.interleave)),
        ] {
            if let Some(value) = given {
                *figure = Figure::new(value, Grade::Assumed, &format!("given by --{key}"));
                overridden = true;
            }
        }
        let mut geometry = l2.geometry();
        if self.interleave.is_none() {
            geometry.interleave = geometry.interleave.max(geometry.line);
        }
        // A driver's size need not fit the table's other figures, and that is not the user's fault.
        let row = geometry
            .line
            .saturating_mul(u64::from(geometry.ways) * u64::from(geometry.banks))
            .max(1);
        if !overridden {
            geometry.size = (geometry.size / row).max(1) * row;
        }
        geometry.checked()
    }
}
