//! A sweep's rings: from what was asked for to a measured point.

use serde::{Deserialize, Serialize};

use super::census::Mapped;
use super::{AnyOracle, Search};
use crate::cache::{Mapping, Policy};
use crate::error::{Error, Result};
use crate::kernel::Variant;
use crate::limits;
use crate::pattern::Ring;
use crate::record::{Addresses, ControlRing, FoundSet, Level, LevelName, Point, Verdict};
use crate::units::Bytes;

/// One point of a sweep, before it is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RingSpec {
    pub addresses: Addresses,
    pub stride: Option<u64>,
    pub lines: u32,
    pub variant: Variant,
}

impl RingSpec {
    /// The id without the lines.
    pub fn family(&self) -> String {
        match (self.addresses, self.stride) {
            (Addresses::Stride, Some(stride)) => {
                format!("stride-{}-{}", Bytes(stride).to_string().replace(' ', ""), self.variant)
            }
            (addresses, _) => format!("{addresses}-{}", self.variant),
        }
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.family(), self.lines)
    }

    /// The ring, unless the found set or the buffer is too small for it.
    pub fn ring(&self, oracle: &mut AnyOracle, found: Option<&FoundSet>) -> Result<Option<Ring>> {
        let (subject, buffer) = (oracle.subject(), oracle.rig().buffer());
        let offsets = match self.addresses {
            Addresses::Stride => self
                .stride
                .map(|stride| (0..self.lines.into()).map(|line: u64| line * stride).collect()),
            Addresses::Computed => subject.geometry.colliding(0, 0, self.lines).ok(),
            Addresses::Found | Addresses::Mapped => {
                found.and_then(|set| set.offsets.get(..self.lines as usize)).map(Vec::from)
            }
        };
        let inside = offsets.filter(|offsets| offsets.iter().all(|&offset| offset < buffer));
        match (inside.map(|offsets| Ring::shuffled(offsets, subject.seed)), oracle) {
            (Some(ring), AnyOracle::Cpu(oracle)) => oracle.best_order(ring).map(Some),
            (ring, _) => Ok(ring),
        }
    }

    /// Measures the point, all but its counters. `taken` holds the samples that Criterion has.
    pub fn point(
        &self,
        oracle: &mut AnyOracle,
        ring: &Ring,
        policy: Policy,
        mapped: Option<&Mapped>,
        taken: &[(u32, f64)],
    ) -> Result<Point> {
        let geometry = oracle.subject().geometry;
        let ways = mapped.and_then(|mapped| mapped.map.ways.value).unwrap_or(geometry.ways);
        let set_of = |offset| match mapped {
            _ if self.addresses.are_measured() => Some(0),
            Some(mapped) => mapped.further.get(&offset).copied().map(u64::from),
            None => Some(Mapping::Textbook(geometry).index(offset)),
        };
        let mut point = Point {
            id: self.id(),
            addresses: self.addresses,
            stride: self.stride,
            lines: self.lines,
            variant: self.variant.to_string(),
            latency: oracle.latency(ring, self.variant, taken)?,
            served_by: Level::L1,
            level: None,
            conflict: false,
            predicted_miss_rate: ring.predicted_miss_rate(ways, policy, set_of),
            timed_miss_rate: None,
            unclear_rate: None,
            counters: None,
            verdict: Verdict::Unchecked,
            reason: Some("the run ended before the counters were read".to_owned()),
            set: None,
            criterion: None,
        };
        match oracle {
            AnyOracle::Cpu(oracle) => {
                let conflict = oracle.conflicts(ring)?.known();
                point.conflict = conflict == Some(true);
                point.served_by = if conflict == Some(false) { Level::L1 } else { Level::L2 };
                point.unclear_rate = Some(conflict.is_none().into());
                point.level = (conflict == Some(false)).then_some(LevelName::L1);
            }
            AnyOracle::Gpu(oracle) => {
                let evidence = oracle.examine(ring, self.variant)?;
                point.conflict = evidence.conflict == Some(true);
                let (subject, served_by) = (oracle.subject(), evidence.tally.served_by());
                let served_by = match served_by {
                    Some(level) => level,
                    None if oracle
                        .missed_on_average(ring.offsets()[0], point.latency.median)? =>
                    {
                        Level::Memory
                    }
                    None => Level::L2,
                };
                point.served_by = subject.recorded(served_by);
                point.level = evidence.tally.miss_rate().and_then(|rate| match point.served_by {
                    _ if served_by == Level::Memory => {
                        oracle.level_of_misses(point.latency.median, rate)
                    }
                    Level::L1 => Some(LevelName::L1),
                    _ => Some(LevelName::L2),
                });
                point.timed_miss_rate = evidence.miss_rate();
                point.unclear_rate = Some(evidence.tally.unclear_rate());
                // L1's ways are not published, so the model takes it to hold any lines up to its size.
                let (target, lines) = (oracle.target(), u64::from(self.lines));
                if subject.may_be_shielded(self.variant, target)
                    && lines <= target.l1.0 / target.l1.1
                {
                    point.predicted_miss_rate = 0.0;
                }
            }
        }
        Ok(point)
    }

    /// The control for `ring`. The CPU has none, as its pages are not the GPU's.
    pub fn control(&self, oracle: &mut AnyOracle, ring: &Ring) -> Result<Option<ControlRing>> {
        let AnyOracle::Gpu(_) = oracle else { return Ok(None) };
        let scattered = ring.scattered(oracle.subject().geometry.line);
        let latency = oracle.latency(&scattered, self.variant, &[])?;
        Ok(Some(ControlRing {
            point: self.id(),
            lines: self.lines,
            pages: ring.pages() as u32,
            latency,
        }))
    }

    /// A verified minimal set within this ring, which was seen to conflict.
    pub fn minimal_set(&self, oracle: &mut AnyOracle) -> Result<FoundSet> {
        let ring = self.ring(oracle, None)?.filter(|ring| ring.lines() <= limits::WAYS + 1);
        match (oracle, ring) {
            (AnyOracle::Cpu(oracle), _) => Ok(oracle.find_set(|_| 0)?.0),
            (AnyOracle::Gpu(oracle), Some(ring)) => Search::new(oracle).set_within(ring.offsets()),
            (_, None) => Err(Error::inconclusive(format!(
                "the shortest ring that conflicts has {} lines, too many to look for a minimal set among; add `found` to --addresses",
                self.lines
            ))),
        }
    }
}
