//! The library: experiments of one's own, and their side of Criterion.

mod answers;
mod clock;
mod kernel;
mod lines;
mod model;
mod options;
mod pages;
mod patterns;
mod rows;
mod session;
mod sweep;

pub use answers::{Answer, Geometry, Structure};
pub use clock::DeviceClock;
pub use kernel::Kernel;
pub use lines::{ConflictSet, Line, Map};
pub use model::{Model, Policy};
pub use options::{Level, Memory, Options};
pub use patterns::{Operation, Outcome, Ring, Trace};
pub use rows::Rows;
pub use session::Session;
pub use sweep::{BenchPoint, BenchSweep};
