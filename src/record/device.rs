//! A device as its driver and our table describe it.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};

use super::Unit;
use crate::cache::{Fact, Geometry, Grade, Processor, Target};
use crate::pattern::Variant;

/// Which allocator the buffer under test comes from.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Memory {
    Device,
    Managed,
    Host,
}

/// The cache under test.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Tested {
    L1,
    L2,
}

impl Tested {
    /// The variant whose loads reach it, and stay in it.
    pub fn variant(self, processor: impl Into<Processor>) -> Variant {
        if self == Self::L1 { Variant::PLAIN } else { Variant::l2(processor) }
    }
}

/// What runs a device's programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Backend {
    Hip,
    Cuda,
    Cpu,
    Sim,
}

impl Backend {
    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Hip | Self::Cuda)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// What `--device` takes: `hip:0`, `cuda:0`, `cpu`, `sim:mi100`.
    pub id: String,
    pub backend: Backend,
    pub name: String,
    /// No figure of a simulated device is evidence about hardware.
    pub simulated: bool,
    /// `gfx908`, `sm_90`, or the CPU's architecture.
    pub target: String,
    /// On `cpu` these are L1d's figures.
    pub l2: L2,
    /// The nominal figures of L1, in a run that tests it on a GPU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub l1: Option<L2>,
    /// Where L1 gets what shared memory leaves: the bytes of that which every timed kernel takes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_memory: Option<u64>,
    /// Bytes of L2 that NVIDIA's driver sets aside for persisting accesses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_aside: Option<u64>,
    /// The variant that `l2` stands for.
    pub l2_variant: String,
    pub unit: Unit,
    /// The nominal highest rate of the clock that the cycles count.
    pub clock_mhz: Option<f64>,
    /// Dies with an L2 of their own, where that is known.
    pub dies: Option<u32>,
    /// Compute units or SMs over all dies, where that is known.
    pub compute_units: Option<u32>,
    /// Bytes in the Infinity Cache, if it has one.
    pub l3: Option<Figure>,
    /// Bytes of device memory, where that is known.
    pub memory: Option<u64>,
    /// Where the kernels of one workgroup ran, on a device that has more than one L2.
    pub pinned: Option<Place>,
    /// The compute unit or SM that they ran on, counted within its die.
    pub compute_unit: Option<u32>,
    /// The version of the driver, or of the runtime, or both.
    pub driver: Option<String>,
    /// Of what a simulated device's file says. An edited file is another device.
    pub digest: Option<String>,
    /// For people to read: versions of the runtime and the assembler, the PCI address and the like.
    pub details: BTreeMap<String, String>,
    /// Such as a driver that contradicts the table.
    pub warnings: Vec<String>,
}

impl Description {
    /// One that says nothing but its L2's figures, for a backend to fill in.
    pub fn blank(backend: Backend, l2: L2) -> Self {
        Self {
            id: String::new(),
            backend,
            name: String::new(),
            simulated: backend == Backend::Sim,
            target: String::new(),
            l2,
            l1: None,
            shared_memory: None,
            set_aside: None,
            l2_variant: Variant::PLAIN.to_string(),
            unit: Unit::Cycles,
            clock_mhz: None,
            dies: None,
            compute_units: None,
            l3: None,
            memory: None,
            pinned: None,
            compute_unit: None,
            driver: None,
            digest: None,
            details: BTreeMap::new(),
            warnings: Vec::new(),
        }
    }

    /// Its compute units, or else those of its `target`.
    pub fn compute_units_or(&self, target: &Target) -> u32 {
        self.compute_units.unwrap_or(target.compute_units)
    }

    /// Whether the cache under test is the first level, so that a load served by L1 is a hit in it.
    pub fn tests_l1(&self) -> bool {
        self.backend == Backend::Cpu || self.l1.is_some()
    }

    pub fn level(&self) -> Tested {
        if self.tests_l1() { Tested::L1 } else { Tested::L2 }
    }

    /// The nominal figures of the cache under test.
    pub fn stated(&self) -> &L2 {
        self.l1.as_ref().unwrap_or(&self.l2)
    }

    /// The variant whose loads reach the cache under test, and stay in it.
    pub fn own_variant(&self) -> &str {
        if self.tests_l1() { "plain" } else { &self.l2_variant }
    }

    /// Reads a stored description. The first release kept `backend`, `dies` and `digest` in text only.
    pub(super) fn migrated<'de, D: Deserializer<'de>>(stored: D) -> Result<Self, D::Error> {
        let mut fields = Map::deserialize(stored)?;
        if !fields.contains_key("backend") {
            let detail = |name| fields.get("details")?.get(name)?.as_str();
            let id = fields.get("id").and_then(Value::as_str).unwrap_or_default();
            let backend = id.split(':').next().filter(|kind| ["cuda", "cpu", "sim"].contains(kind));
            let added = [
                ("backend", json!(backend.unwrap_or("hip"))),
                ("dies", json!(detail("dies").and_then(|dies| dies.parse::<u32>().ok()))),
                ("digest", json!(detail("digest"))),
            ];
            fields.extend(added.map(|(name, value)| (name.to_owned(), value)));
        }
        serde_json::from_value(fields.into()).map_err(serde::de::Error::custom)
    }
}

/// A part of a device that sees one L2, by the number that the hardware gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    #[strum(to_string = "die {0}")]
    Die(u32),
    #[strum(to_string = "SM {0}")]
    Sm(u32),
}

impl Place {
    pub fn number(self) -> u32 {
        let (Self::Die(number) | Self::Sm(number)) = self;
        number
    }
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
            Grade::Inferred | Grade::Assumed => format!("{grade}: {source}"),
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
    /// The same figures of `target`'s L1, which has no banks that a load could tell.
    pub fn of_l1(target: &Target) -> Self {
        let figure = |value| Figure::new(value, Grade::Assumed, "setclash's table of targets");
        let (size, line) = target.l1;
        Self {
            size: figure(size),
            line: figure(line),
            banks: figure(1),
            ways: target.l1_ways().into(),
            interleave: figure(line),
        }
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_releases_text_becomes_typed_fields() {
        let l2 = L2::from(&crate::cache::TARGETS[0]);
        for (id, details, typed) in [
            ("hip:1", json!({ "dies": "6" }), (Backend::Hip, Some(6), None)),
            ("cuda:0", json!({}), (Backend::Cuda, None, None)),
            ("cpu", json!({}), (Backend::Cpu, None, None)),
            ("sim:d.toml", json!({ "digest": "0a1b2c3d" }), (Backend::Sim, None, Some("0a1b2c3d"))),
        ] {
            let stored = json!({
                "id": id, "name": "", "simulated": false, "target": "", "l2": l2, "l2_variant": "glc",
                "unit": "cycles", "clock_mhz": null, "details": details, "warnings": [],
            });
            let device = Description::migrated(stored).unwrap();
            assert_eq!((device.backend, device.dies, device.digest.as_deref()), typed);
        }
    }

    #[test]
    fn every_target_is_a_possible_cache() {
        for target in &crate::cache::TARGETS {
            assert!(L2::from(target).geometry().checked().is_ok(), "{}", target.name);
        }
    }
}
