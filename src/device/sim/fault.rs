//! The `[fault]` table of a device file: a kernel that brings the device down.

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::pattern::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Faulty {
    Mixed,
    Survey,
    Stream,
    Pair,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    kernel: Faulty,
    /// It ends the process, as AMD's runtime does on a memory fault.
    #[serde(default)]
    aborts: bool,
}

impl Fault {
    pub fn check(self, program: &Program) -> Result<()> {
        match (self.kernel, program) {
            (Faulty::Mixed, Program::Mixed { .. })
            | (Faulty::Survey, Program::Survey(_))
            | (Faulty::Pair, Program::Pair(_))
            | (Faulty::Stream, Program::Stream { .. }) => {}
            _ => return Ok(()),
        }
        if self.aborts {
            std::process::abort();
        }
        Err(Error::device(format!(
            "the simulated device faulted in the {} kernel; take [fault] out of its file",
            self.kernel
        )))
    }
}
