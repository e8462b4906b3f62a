//! What a map looks like, in a few kilobytes whatever its span.

use serde::{Deserialize, Serialize};

use super::Answer;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MapShape {
    pub set_form: Answer<Form>,
    /// With `bank_picture`, absent unless the map knows two banks or more.
    pub bank_form: Option<Answer<Form>>,
    pub set_picture: Picture,
    pub bank_picture: Option<Picture>,
    /// Ascending. Sets that the span does not reach count too.
    pub lines_per_set: Vec<SetSizes>,
    /// By the bank's number.
    pub lines_per_bank: Vec<BankSize>,
    /// From the lowest that tells lines apart.
    pub bits: Vec<AddressBit>,
}

/// A rule that says which lines share a label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Form {
    /// The labels take turns: lines share one exactly when `offset / unit % count` is the same.
    Textbook { unit: u64, count: u64 },
    /// Likewise, once each bank's share of the buffer is taken as a buffer of its own.
    TextbookInBank { unit: u64, count: u64 },
    /// Two lines of one page share a label exactly when their parities agree under every mask.
    Xor { page_bytes: u64, masks: Vec<u64> },
    /// They share one only if those agree, which is not enough.
    PartlyXor { page_bytes: u64, masks: Vec<u64> },
}

/// Labels in rows: that at `row * pitch + column * cell`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub cell: u64,
    pub pitch: u64,
    pub rows: Vec<Vec<Option<u32>>>,
}

/// So many `sets` have from `least` to `most` lines of the span.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetSizes {
    pub least: u64,
    pub most: u64,
    pub sets: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BankSize {
    pub sets: u64,
    pub lines: u64,
}

/// Of the pairs of labelled lines whose offsets differ in `bit` alone, the shares whose labels differ.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AddressBit {
    pub bit: u32,
    pub changes_set: Option<f64>,
    pub changes_bank: Option<f64>,
}
