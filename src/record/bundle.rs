//! What `doctor` found, alone and in the one file that is sent with a bug report or a result.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Controls, Description, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CheckStatus {
    Ok,
    /// Worth knowing, and no fault.
    Note,
    /// A sweep will run, with less to show.
    Warning,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub status: CheckStatus,
    pub message: String,
}

/// What its page shows of a bundle.
#[derive(Debug, Deserialize)]
pub struct Bundle {
    pub version: String,
    pub system: BTreeMap<String, Option<String>>,
    pub environment: BTreeMap<String, String>,
    pub gpus: Vec<ListedGpu>,
    /// Each with its version.
    #[serde(default)]
    pub profilers: Vec<String>,
    /// That of the checks. The runs may be of another.
    pub device: Option<Description>,
    pub checks: Vec<Check>,
    pub controls: Option<Controls>,
    pub run: Option<Run>,
    /// A capture's, where `run` is its data sheet.
    pub sweep: Option<Run>,
}

#[derive(Debug, Deserialize)]
pub struct ListedGpu {
    pub id: String,
    pub name: String,
    /// Why it cannot be used.
    pub reason: Option<String>,
}
