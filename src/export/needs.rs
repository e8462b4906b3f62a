//! The refusal of a run that lacks what an export needs, with the command that would measure it.

use crate::error::{Error, Result};
use crate::record::{Backend, Run};
use crate::report::wording::shell_command;

/// What every export needs: a sound probe of a GPU's L2.
pub fn check(run: &Run) -> Result<()> {
    if run.device.backend == Backend::Cpu {
        Err(refusal("it tests a CPU's L1d, and an export is of a GPU; probe a GPU or `sim:mi100`"))
    } else if run.device.tests_l1() {
        Err(lacking(run, "it tests L1 alone"))
    } else if run.failed_controls().is_some() {
        Err(refusal("its timing controls failed; `setclash doctor` names the remedy"))
    } else if run.probe.is_none() && run.map.is_none() {
        Err(lacking(run, "it holds no probe"))
    } else {
        Ok(())
    }
}

pub fn refusal(cause: &str) -> Error {
    Error::input(format!("cannot export this run: {cause}"))
}

pub fn lacking(run: &Run, cause: &str) -> Error {
    refusal(&format!("{cause}; {}", remedy(run)))
}

/// How to measure what `run` has not.
pub fn remedy(run: &Run) -> String {
    if !run.parts.is_empty() && !run.complete {
        return "finish the data sheet with `setclash probe --all --resume --out DIR`".to_owned();
    }
    let device = shell_command([&run.device.id]);
    format!("make a data sheet with `setclash probe --all --device {device} --out DIR`")
}
