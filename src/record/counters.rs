//! Hardware counters, as read and as joined to a point.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The L2 counters of one dispatch. Absent is not zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// Without the profiler's decoration, such as ` [clone .kd]`.
    pub kernel: String,
    /// The `_sum` counter, else the channels added up.
    pub hits: Option<u64>,
    pub misses: Option<u64>,
    /// L2's writes to memory, over all channels and interfaces: requests on AMD, bytes on NVIDIA.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub writes: Option<u64>,
    /// By ascending index; empty where the profiler gave none.
    pub channels: Vec<Channel>,
    /// Counters that the user asked for besides.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub extra: BTreeMap<String, f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Channel {
    pub index: u32,
    pub hits: Option<u64>,
    pub misses: Option<u64>,
}

impl Channel {
    /// Its hits and misses together.
    pub fn traffic(&self) -> f64 {
        self.hits.unwrap_or(0) as f64 + self.misses.unwrap_or(0) as f64
    }
}

/// One channel that takes most of the traffic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camping {
    pub channel: u32,
    pub share: f64,
}

impl Camping {
    /// `channels` may leave out idle ones of the `reported`. With few channels or few requests,
    /// a majority means nothing: the background alone is some hundreds a dispatch.
    pub fn among(channels: &[Channel], reported: usize) -> Option<Self> {
        let all: f64 = channels.iter().map(Channel::traffic).sum();
        let busiest = channels.iter().find(|one| one.traffic() > all / 2.0)?;
        (reported >= 4 && all >= 2000.0)
            .then(|| Self { channel: busiest.index, share: busiest.traffic() / all })
    }
}

/// How the counter stage went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CounterRun {
    /// The profiler that was used, or `simulated`. Absent if none worked.
    pub source: Option<String>,
    /// Why the points are unchecked, if they are.
    pub reason: Option<String>,
    /// What one missing load adds to the miss counter, from the must-miss control.
    pub counts_per_miss: Option<f64>,
    /// Misses counted in an empty dispatch.
    pub background: Option<f64>,
}

/// The difference between two lap counts of one ring, in the profiled process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PointCounters {
    pub source: String,
    pub loads: u64,
    pub hits: u64,
    pub misses: u64,
    pub miss_rate: f64,
    /// By the clock of the profiled process, which has other physical pages. Absent where too few
    /// loads were clear.
    pub timed_miss_rate: Option<f64>,
    /// Absent where the profiler gave no channels, or the ring never reached L2.
    pub channels: Option<ChannelEvidence>,
    /// Counters that the user asked for. They come from other passes, so from other processes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub extra: BTreeMap<String, f64>,
}

/// Which L2 channels took a ring's traffic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChannelEvidence {
    /// Those above the background. Lines of one set light exactly one.
    pub lit: Vec<Channel>,
    /// How many channels the profiler reported.
    pub reported: u32,
    /// The device has more channels than were reported.
    pub partial: bool,
    /// The ring was meant to be one set, but lit several channels.
    pub refuted: bool,
}
