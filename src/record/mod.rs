//! A run as plain data: the types behind `run.json`. `docs/formats.md` describes each field.
//!
//! Stored runs must always open, so a field is never renamed or removed, and a new one is an
//! `Option` or has `#[serde(default)]`.

mod bundle;
mod controls;
mod cost;
mod counters;
mod device;
mod dispatch;
mod levels;
mod map;
mod map_shape;
mod operators;
mod pad;
mod part;
mod point;
mod probe;
mod sequence;
mod trend;
mod tune;

use serde::{Deserialize, Serialize};

pub use bundle::{Bundle, Check, CheckStatus, ListedGpu};
pub use controls::{ControlLoads, ControlTimes, Controls, Diagnosis, VariantControl};
pub use cost::Cost;
pub use counters::{Camping, Channel, ChannelEvidence, CounterRun, PointCounters, Reading};
pub use device::{Backend, Description, Figure, L2, Memory, Place, Tested};
pub use dispatch::{Dispatch, DispatchLog, LoggedKernel};
pub use levels::{CacheLevel, CacheLevels, LevelName, SizeInterval, WorkingSet};
pub use map::{Homes, Map, MapCheck};
pub use map_shape::{AddressBit, BankSize, Form, MapShape, Picture, SetSizes};
pub use operators::{
    Behaviour, Counts, Distance, Operator, Operators, Outlives, Survival, WritePolicy, Writes,
};
pub use pad::{
    AccessRule, Advice, Case, Cause, Estimate, Finer, MatrixShape, Pad, PadCounts, PitchPoint,
    RateUnit, Rule, Throughput,
};
pub use part::{Part, PartState};
pub use point::{Addresses, ControlRing, FoundSet, Latency, Level, Point, Unit, Verdict};
pub use probe::{
    Agreement, Answer, CliffStep, Evidence, HistogramBin, NOT_ASKED, Probe, Sharing, Status,
    UNREACHED, XorMapping,
};
pub use sequence::{Outcome, Prediction, SequenceResult};
pub use trend::{Placement, Shape, Showing, Trend};
pub use tune::{Tune, TuneAdvice, TunePoint, TunedAccess};

use crate::cache::{Geometry, Policy};
use crate::error::Error;

/// The version of every JSON object that setclash writes.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub format: u32,
    /// The version of setclash that started the run.
    pub version: String,
    /// RFC 3339, in UTC.
    pub started: String,
    /// A command that repeats the run, one word an item.
    pub command: Vec<String>,
    pub complete: bool,
    pub seed: u64,
    /// Absent in runs of earlier releases, which tested L2, or L1d on `cpu`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<Tested>,
    #[serde(deserialize_with = "Description::migrated")]
    pub device: Description,
    pub config: Config,
    /// The result in one sentence.
    pub finding: Option<String>,
    /// A sweep's answer. It and `trends` are absent until the sweep has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ways: Option<Answer<u32>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trends: Vec<Trend>,
    /// Absent until they have run.
    pub controls: Option<Controls>,
    /// One for each allocation in which a search succeeded.
    pub sets: Vec<FoundSet>,
    /// Without a found set, the minimal one within the shortest ring that conflicts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strided_set: Option<FoundSet>,
    pub points: Vec<Point>,
    pub control_rings: Vec<ControlRing>,
    /// Absent until the counter stage has ended.
    pub counters: Option<CounterRun>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probe: Option<Probe>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operators: Option<Operators>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub levels: Option<CacheLevels>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pad: Option<Pad>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tune: Option<Tune>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map: Option<Map>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sequences: Vec<SequenceResult>,
    /// Those of a data sheet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
    /// One for each question that failed, or left an answer undetermined.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub logs: Vec<DispatchLog>,
    /// How long the dispatches would have taken, on a simulated card that has a `[clock]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simulated_seconds: Option<f64>,
    /// When the run was resumed. Each time it had a new allocation.
    pub resumed: Vec<String>,
    pub warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

/// As a run records the time of day.
pub fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

impl Run {
    /// One that starts now, and has measured nothing.
    pub fn new(command: Vec<String>, seed: u64, device: Description, config: Config) -> Self {
        Self {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            started: now(),
            command,
            complete: false,
            seed,
            level: Some(device.level()),
            device,
            config,
            finding: None,
            ways: None,
            trends: Vec::new(),
            controls: None,
            sets: Vec::new(),
            strided_set: None,
            points: Vec::new(),
            control_rings: Vec::new(),
            counters: None,
            probe: None,
            operators: None,
            levels: None,
            pad: None,
            tune: None,
            map: None,
            sequences: Vec::new(),
            parts: Vec::new(),
            logs: Vec::new(),
            simulated_seconds: None,
            resumed: Vec::new(),
            warnings: Vec::new(),
            error: None,
        }
    }

    /// Its controls, if they ran and did not pass.
    pub fn failed_controls(&self) -> Option<&Controls> {
        self.controls.as_ref().filter(|controls| !controls.passed)
    }

    /// The variant on which the controls passed: the device's own, unless another stood in for it.
    pub fn own_variant(&self) -> &str {
        let substitute = self.controls.as_ref().and_then(|controls| controls.substitute.as_deref());
        substitute.unwrap_or(self.device.own_variant())
    }

    /// The part of a data sheet that has this `name`, if it is done.
    pub fn done_part(&self, name: &str) -> Option<&Part> {
        self.parts.iter().find(|part| part.name == name && part.state == PartState::Done)
    }

    /// Why the counter stage counted nothing, if it ran and did not.
    pub fn why_uncounted(&self) -> Option<&str> {
        self.counters.as_ref()?.reason.as_deref()
    }

    /// Ways × sets × line, from the first part of the run that measured all three.
    pub fn counted_size(&self) -> Option<u64> {
        let probed = self.probe.iter().map(|own| (&own.ways, &own.sets, &own.line));
        let mapped = self.map.iter().map(|own| (&own.ways, &own.sets, &own.line));
        probed.chain(mapped).find_map(|(ways, sets, line)| {
            u64::from(*ways.known()?).checked_mul(*sets.known()?)?.checked_mul(*line.known()?)
        })
    }

    /// Which compute units share an L2, if its probe has measured that.
    pub fn sharing(&self) -> Option<Sharing> {
        let probe = self.probe.as_ref()?;
        let (groups, mirrored) =
            (probe.groups.as_ref()?.known()?, probe.mirrored.as_ref()?.known()?);
        Some(Sharing { groups: groups.clone(), is_mirrored: *mirrored })
    }

    /// On a mirrored L2, what a line takes more from another group than from its home.
    pub fn home_cycles(&self) -> Option<f64> {
        self.probe.as_ref()?.evidence.home_cycles
    }

    pub fn level_named(&self, name: LevelName) -> Option<&CacheLevel> {
        self.levels.as_ref()?.levels.iter().find(|level| level.name == name)
    }

    /// The rule that says which lines share a set, if its map has one.
    pub fn set_form(&self) -> Option<&Form> {
        self.map.as_ref()?.shape.as_ref()?.set_form.known()
    }
}

/// What was asked for, with the defaults filled in. The axes are empty in a probe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Config {
    pub addresses: Vec<Addresses>,
    pub strides: Vec<u64>,
    pub lines: Vec<u32>,
    /// The lines were not given, so the sweep adds some around the ways that it finds.
    pub lines_follow_ways: bool,
    /// Measured on every ring.
    pub variants: Vec<String>,
    /// Measured on the found ring alone.
    pub found_variants: Vec<String>,
    pub memory: Memory,
    /// The die or SM that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub die: Option<u32>,
    /// The compute unit that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cu: Option<u32>,
    /// `auto`, `off` or a profiler's name.
    pub counters: String,
    pub extra_counters: Vec<String>,
    /// What the computed addresses and the prediction rest on.
    pub geometry: Geometry,
    /// What the prediction rests on.
    pub policy: Policy,
}

impl Config {
    /// Whether a profiler is to be tried.
    pub fn is_counted(&self) -> bool {
        self.counters != "off"
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: String,
    pub message: String,
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        Self { kind: error.kind().name().to_owned(), message: error.to_string() }
    }
}
