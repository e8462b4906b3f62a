//! The session that every question and the library work in: the device, its controls, the run
//! folder, the counters and the report. It knows what a question is, and no question.

pub mod checks;
mod conduct;
pub mod counters;
mod logs;
pub mod options;
mod plan;
mod question;
pub mod recorder;
mod reply;
pub mod resume;
mod session;
pub mod sheet;
mod sources;
pub mod worker;

pub use conduct::conduct;
pub use options::{DeviceOptions, GeometryOptions, RunOptions};
pub use plan::{Experiment, Plan};
pub use question::{Question, Request, report};
pub use recorder::{Recorder, label};
pub use reply::{Finished, Items, Reply};
pub use session::Session;
pub use sources::{Sources, invalid_value};
