//! A kernel's throughput against its pad and its cache bits, and what follows from it.

use serde::{Deserialize, Serialize};

use super::{Answer, Cause, Estimate, PadCounts, Throughput};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tune {
    /// The path of the kernel file, or the name of a built-in one.
    pub kernel: String,
    /// The lines of that file.
    pub text: Vec<String>,
    /// The size that a pad adds to, and its value with none.
    pub vary: String,
    pub value: u64,
    /// Bytes in the narrowest element whose place a pad changes.
    pub element: u64,
    /// What `--set` gave, as `name=value`.
    pub set: Vec<String>,
    pub accesses: Vec<TunedAccess>,
    pub points: Vec<TunePoint>,
    /// Whether any pad or any of the raced bits is faster.
    pub slow: Answer<bool>,
    /// Empty where the kernel is good, as is `access`.
    pub cause: Answer<Vec<Cause>>,
    /// The places in `accesses` of those that suffer.
    pub access: Answer<Vec<usize>>,
    /// Of the values that have the asked alignment. Absent where the measurements decide nothing.
    pub advice: Option<TuneAdvice>,
    /// A faster one that lacks that alignment.
    pub finer: Option<TuneAdvice>,
    /// The kernel as it is given, then as advised; empty unless a profiler was asked and worked.
    pub counted: Vec<PadCounts>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TunedAccess {
    pub text: String,
    /// In the file, counted from 1.
    pub line: usize,
    /// Where index 0 of its array lay in the buffer.
    pub array_offset: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TunePoint {
    pub pad: u64,
    pub value: u64,
    pub variant: String,
    /// Of the bytes that the accesses name.
    pub throughput: Throughput,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TuneAdvice {
    pub pad: u64,
    pub value: u64,
    pub variant: String,
    /// Of throughput, in a fresh race.
    pub gain: Estimate,
}

impl TuneAdvice {
    pub fn changes_bits(&self) -> bool {
        self.variant != "plain"
    }

    pub fn changes_anything(&self) -> bool {
        self.pad > 0 || self.changes_bits()
    }
}

impl Tune {
    /// What the cause and the culprits were found with.
    pub fn cure(&self) -> Option<&TuneAdvice> {
        self.advice.as_ref().filter(|own| own.changes_anything()).or(self.finer.as_ref())
    }
}
