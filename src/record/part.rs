//! How far each part of a data sheet has come.

use serde::{Deserialize, Serialize};

use super::{Cost, Failure};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// That of its command.
    pub name: String,
    pub state: PartState,
    /// Of its last try, by the host's clock.
    pub seconds: f64,
    /// How often the run had been resumed by its last try. Parts that differ in it had other pages.
    pub allocation: usize,
    /// Why it ended before it had all its answers.
    pub error: Option<Failure>,
    /// Of its last try. The first part has those of the controls too.
    #[serde(default)]
    pub costs: Vec<Cost>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum PartState {
    #[default]
    Waiting,
    /// In a run that has ended, the process died during it.
    Running,
    /// By a signal or a time limit.
    Stopped,
    /// By a fault of the device or the system, or as the controls stopped holding.
    Failed,
    /// With answers, or with an error that another try would repeat.
    Done,
}
