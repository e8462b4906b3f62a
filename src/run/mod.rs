//! One run of any command, from plan to report.

mod counters;
pub mod doctor;
mod frame;
mod gem5;
pub mod levels;
pub mod map;
pub mod operators;
pub mod pad;
mod plan;
pub mod probe;
mod recorder;
mod resume;
pub mod sequences;
mod settings;
pub mod sheet;
mod sweep;
pub mod worker;

#[cfg(fuzzing)]
pub use plan::sweep as plan_sweep;
pub use plan::{check_buffer, open_device, refuse_protecting, without_axes};
pub use recorder::{Finished, PAGE_FILE, Recorder, label, vacant_folder};
pub use settings::Settings;
pub use sweep::{Resumed, Sweep};
