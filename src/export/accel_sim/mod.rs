//! A card in Accel-Sim: a config overlay, traces that test it, and their log beside the card.
//!
//! All of it follows accel-sim-framework 73f9fac with gpgpu-sim_distribution 667834c.

mod comparison;
mod kernel;
mod overlay;
mod page;
mod sequences;
mod shape;
mod sweep;
mod timing;
mod traces;

pub use comparison::Comparison;
pub use overlay::Overlay;
pub use sequences::hits as sequence_hits;
pub use sweep::is_ring;
pub use traces::{Place, Traces};
