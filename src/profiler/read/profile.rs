//! What a counter file holds, whatever its format.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::record::{Channel, Reading};

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Format {
    #[strum(to_string = "rocprof v1 CSV")]
    RocprofV1,
    /// rocprofiler-compute, once Omniperf, renames every profiler's columns to these.
    #[strum(to_string = "rocprofv2 or rocprofiler-compute CSV")]
    RocprofV2,
    #[strum(to_string = "rocprofv3 CSV")]
    RocprofV3,
    #[strum(to_string = "rocprofv3 JSON")]
    RocprofV3Json,
    #[strum(to_string = "rocpd database")]
    Rocpd,
    #[strum(to_string = "rocpd CSV export")]
    RocpdExport,
    #[strum(to_string = "ncu CSV")]
    Ncu,
    #[strum(to_string = "gem5 statistics")]
    Gem5,
}

#[derive(Debug, PartialEq)]
pub struct Profile {
    pub format: Format,
    /// In the order of their first appearance.
    pub dispatches: Vec<Dispatch>,
    /// Distinct AMD L2 events in the file, kept or not. More than four took several passes.
    pub l2_events: usize,
    /// What the reader skipped or had to assume.
    pub notes: Vec<String>,
}

/// What identifies a dispatch within a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    pub id: u64,
    /// The profiler's label for the GPU, which is not its HIP device number. Empty if there is none.
    pub agent: String,
    pub process: String,
}

#[derive(Debug, PartialEq)]
pub struct Dispatch {
    pub origin: Origin,
    pub kernel: String,
    pub hits: EventCount,
    pub misses: EventCount,
    /// Every value that was kept, under the file's name for it.
    pub values: Vec<(Rc<str>, f64)>,
}

/// The hits or the misses of one dispatch.
#[derive(Debug, Default, PartialEq)]
pub struct EventCount {
    /// The counter over all channels, and its name.
    pub sum: Option<(Rc<str>, u64)>,
    /// Index and count, by ascending index.
    pub channels: Vec<(u32, u64)>,
}

impl EventCount {
    pub fn channel_total(&self) -> Option<u64> {
        self.channels.iter().map(|&(_, count)| count).reduce(u64::saturating_add)
    }

    pub fn total(&self) -> Option<u64> {
        self.sum.as_ref().map(|&(_, count)| count).or_else(|| self.channel_total())
    }
}

impl Dispatch {
    pub fn value(&self, counter: &str) -> Option<f64> {
        self.values
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(counter))
            .map(|&(_, value)| value)
    }

    pub fn reading(&self) -> Reading {
        let blank = |index| Channel { index, hits: None, misses: None };
        let mut channels = BTreeMap::new();
        for &(index, count) in &self.hits.channels {
            channels.entry(index).or_insert(blank(index)).hits = Some(count);
        }
        for &(index, count) in &self.misses.channels {
            channels.entry(index).or_insert(blank(index)).misses = Some(count);
        }
        Reading {
            kernel: self.kernel.clone(),
            hits: self.hits.total(),
            misses: self.misses.total(),
            channels: channels.into_values().collect(),
            extra: BTreeMap::new(),
        }
    }
}
