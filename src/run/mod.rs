//! One sweep, probe or sequence run, from plan to report.

mod counters;
pub mod doctor;
mod frame;
mod plan;
pub mod probe;
mod recorder;
mod resume;
pub mod sequences;
mod settings;
mod sweep;
pub mod worker;

#[cfg(fuzzing)]
pub use plan::sweep as plan_sweep;
pub use recorder::{Finished, PAGE_FILE, POINTS_FILE, label};
pub use settings::Settings;
pub use sweep::{Resumed, Sweep};
