//! One run of any command, from plan to report.

pub mod counters;
pub mod frame;
pub mod plan;
pub mod recorder;
mod settings;
pub mod worker;

pub use plan::{check_buffer, open_device, refuse_protecting, without_axes};
pub use recorder::{Finished, PAGE_FILE, Recorder, label, vacant_folder};
pub use settings::Settings;
