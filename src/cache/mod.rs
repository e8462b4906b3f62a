//! What is known or assumed about a cache, and a model of one.
//!
//! Test builds have no link-time optimisation, so what every simulated load calls is marked for inlining.
//! It also prefers boxed slices, `while` and `from`: at opt-level 1, indexing a `Vec`, stepping through a
//! range and `into` are calls to the copies of unoptimised dependencies.

mod geometry;
pub mod gf2;
mod line_map;
mod model;
mod policy;
mod recency;
mod tags;
mod targets;
mod treatment;

pub use geometry::{Geometry, Mapping, PAGE, div_rem};
pub use line_map::{LineMap, UNPLACED, flips_that_keep_sets};
pub use model::{Cache, OneSet};
pub use policy::Policy;
pub use targets::{Fact, Fields, Gcn, Generation, Grade, Isa, Processor, TARGETS, Target};
pub use treatment::{Class, Treatment};
