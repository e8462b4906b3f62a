//! Where the time of a data sheet went.

use serde::{Deserialize, Serialize};

/// Of one stage of a part. What the other seconds leave of the whole is the host's inference.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    /// As the progress bar names it.
    pub stage: String,
    /// By the host's clock.
    pub seconds: f64,
    /// From each launch to the end of its kernel. A simulated card gives its model's.
    pub device_seconds: f64,
    /// Writing tables and reading results. For a simulated card, running its model.
    pub copy_seconds: f64,
    /// Building and loading kernels.
    pub build_seconds: f64,
    pub dispatches: u64,
    /// The device's time for the shortest of them, which is about what a launch costs.
    pub shortest_seconds: f64,
    /// The device's time for those of them that fill the card.
    pub streaming_seconds: f64,
    /// The loads of the others, and how many of those had to wait for each other.
    pub loads: u64,
    pub round_trips: u64,
}
