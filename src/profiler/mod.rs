//! Hardware counters: plan passes, drive a profiler, read its files.

pub mod child;
mod collect;
mod counter;
mod failure;
mod find;
mod invocation;
mod loads;
pub mod read;
mod review;
mod tool;

pub use collect::{Job, Pass};
pub use counter::{check_name, known_problem, plan_extra};
pub use find::{installed, version};
pub use read::{Dispatch, Format, Profile, Rate};
pub use review::{Review, review};
pub use tool::{Choice, Profiler};
