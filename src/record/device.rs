//! A device as its driver and our table describe it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Unit, words};
use crate::cache::{Fact, Geometry, Grade, Target};

words! {
    /// Which allocator the buffer under test comes from.
    Memory {
        Device = "device",
        Managed = "managed",
        Host = "host",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// What `--device` takes: `hip:0`, `cuda:0`, `cpu`, `sim:mi100`.
    pub id: String,
    pub name: String,
    /// No figure of a simulated device is evidence about hardware.
    pub simulated: bool,
    /// `gfx908`, `sm_90`, or the CPU's architecture.
    pub target: String,
    /// The cache under test; on `cpu` that is L1d.
    pub l2: L2,
    /// The variant that `l2` stands for.
    pub l2_variant: String,
    pub unit: Unit,
    /// The nominal highest rate of the clock that the cycles count.
    pub clock_mhz: Option<f64>,
    /// Versions of the runtime and the assembler, the PCI address and the like.
    pub details: BTreeMap<String, String>,
    /// Such as a driver that contradicts the table.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct L2 {
    pub size: Figure,
    pub line: Figure,
    pub banks: Figure,
    pub ways: Figure,
    pub interleave: Figure,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    pub value: u64,
    /// Starts with the grade, unless that is `documented` or `reported`.
    pub source: String,
    pub grade: Grade,
}

impl Figure {
    pub fn new(value: u64, grade: Grade, source: &str) -> Self {
        let source = match grade {
            Grade::Inferred => format!("inferred: {source}"),
            Grade::Assumed => format!("assumed: {source}"),
            Grade::Documented | Grade::Reported => source.to_owned(),
        };
        Self { value, source, grade }
    }
}

impl From<Fact> for Figure {
    fn from(fact: Fact) -> Self {
        Self::new(fact.value, fact.grade, fact.source)
    }
}

impl From<&Target> for L2 {
    fn from(target: &Target) -> Self {
        Self {
            size: target.size.into(),
            line: target.line.into(),
            banks: target.banks.into(),
            ways: target.ways.into(),
            interleave: target.interleave.into(),
        }
    }
}

impl L2 {
    /// The figures alone, not yet checked against each other.
    pub fn geometry(&self) -> Geometry {
        Geometry {
            size: self.size.value,
            line: self.line.value,
            banks: self.banks.value as u32,
            ways: self.ways.value as u32,
            interleave: self.interleave.value,
        }
    }
}
