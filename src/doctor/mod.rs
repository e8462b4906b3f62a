//! Checks a set-up from the driver to the counters, and names a remedy for each fault.

pub mod bundle;
mod fields;
mod own_words;
mod size;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::cache::{Processor, Target};
use crate::device::{self, Device};
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::counted::Work;
use crate::instrument::{self, Needs};
use crate::kernel::Variant;
use crate::profiler::{self, Choice};
use crate::record::{Backend, Check, CheckStatus as Status, Controls, Description, Memory};

use crate::run::counters::Stage;

pub struct Request {
    pub device: String,
    /// The allocator on which the controls must pass. The others are only compared with it.
    pub memory: Memory,
    pub counters: Choice,
    pub seed: u64,
}

#[derive(Default, Serialize)]
pub struct Checkup {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<Description>,
    pub checks: Vec<Check>,
    /// On the allocator asked for.
    pub controls: Option<Controls>,
    /// The device with the die and the compute unit on which those ran.
    #[serde(skip)]
    pinned: Option<Description>,
    /// Those installed, each with its version.
    #[serde(skip)]
    profilers: Vec<String>,
    /// What would stop a sweep.
    #[serde(skip)]
    pub failure: Option<Error>,
}

/// Why a check or a run has no result, if the process did not live through it.
pub const CUT_SHORT: &str = "the process ended while it ran";

/// Before each check that runs kernels, it gets the checkup that should stand if the process ends
/// there. A fault of an AMD card aborts it.
pub type Watcher<'a> = &'a mut dyn FnMut(&Checkup);

/// Only bad input and an interruption are errors. Any other fault is a finding.
pub fn examine(request: &Request, watcher: Watcher) -> Result<Checkup> {
    let mut checkup = Checkup::default();
    let opened = finding(device::open(&request.device, request.seed))?;
    checkup.amd_set_up(&request.device, opened.as_ref().ok().map(|device| device.describe()));
    match opened {
        Ok(device) => match checkup.measure(device, request, watcher) {
            Err(error) if error.kind() == ErrorKind::Timeout => checkup.add(
                "time",
                Status::Note,
                "the other checks are left out, as their time ran out",
            ),
            outcome => outcome?,
        },
        Err(error) => checkup.fail("device", error),
    }
    Ok(checkup)
}

/// Sets a fault of the machine apart from the errors that end the command.
fn finding<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Input || error.kind().is_stop() => Err(error),
        outcome => Ok(outcome),
    }
}

/// Gives the device back, and returns its description as it was once pinned.
fn controls(device: Box<dyn Device>, needs: &Needs, seed: u64) -> Result<(Controls, Description)> {
    let variants = Variant::all(device::processor(device.describe())?);
    instrument::calibrate(device, needs, seed, &variants).map(|own| (own.controls, own.device))
}

impl Checkup {
    fn add(&mut self, name: &str, status: Status, message: impl Into<String>) {
        self.checks.push(Check { name: name.to_owned(), status, message: message.into() });
    }

    fn announce(&mut self, name: &str, watcher: Watcher) {
        self.add(name, Status::Failed, CUT_SHORT);
        watcher(self);
        self.checks.pop();
    }

    fn fail(&mut self, name: &str, error: Error) {
        let message = error.to_string();
        let said_before =
            |check: &Check| check.status == Status::Failed && message.ends_with(&check.message);
        if !self.checks.iter().any(said_before) {
            self.add(name, Status::Failed, message);
        }
        self.failure = Some(error);
    }

    fn amd_set_up(&mut self, asked: &str, opened: Option<&Description>) {
        let id = opened.map_or(asked, |device| &device.id).trim().to_ascii_lowercase();
        if id != "auto" && !id.starts_with("hip") {
            return;
        }
        // A fault that did not keep the device from opening will not stop a sweep either.
        let fault = if opened.is_some() { Status::Warning } else { Status::Failed };
        for (name, finding) in
            device::examine_amd(id.strip_prefix("hip:").and_then(|ordinal| ordinal.parse().ok()))
        {
            match finding {
                Ok(message) => self.add(name, Status::Ok, message),
                Err(message) => self.add(name, fault, message),
            }
        }
    }

    fn measure(
        &mut self,
        device: Box<dyn Device>,
        request: &Request,
        watcher: Watcher,
    ) -> Result<()> {
        let description = self.device.insert(device.describe().clone()).clone();
        let simulated =
            if description.simulated { "; simulated, so no evidence about hardware" } else { "" };
        self.add(
            "device",
            Status::Ok,
            format!("{}, {}{simulated}", description.id, description.name),
        );
        for warning in &description.warnings {
            self.add("driver", Status::Note, warning);
        }
        let geometry = crate::run::GeometryOptions::default().apply(&mut description.l2.clone())?;
        let needs = Needs::least(geometry, request.memory);
        self.announce("controls", watcher);
        match finding(controls(device, &needs, request.seed))? {
            Ok((controls, pinned)) => {
                self.pinned = Some(pinned);
                self.judge(controls);
            }
            // After a fault the device may be in no state to go on.
            Err(error) => {
                self.fail("controls", error);
                return Ok(());
            }
        }
        if let Processor::Gpu(target) = device::processor(&description)? {
            self.announce("counters", watcher);
            self.counters(&description, target, needs, request)?;
            self.other_allocators(&description, needs, request.seed, watcher)?;
        }
        Ok(())
    }

    fn judge(&mut self, controls: Controls) {
        if controls.passed {
            self.add("controls", Status::Ok, &controls.message);
        } else {
            self.fail("controls", Error::new(ErrorKind::Controls, &controls.message));
        }
        if let Some(substitute) = &controls.substitute {
            self.add(
                "variants",
                Status::Note,
                format!("`l2` loads leave no line in L2, so `{substitute}` stands in for them"),
            );
        }
        let served: Vec<String> = controls
            .variants
            .iter()
            .map(|control| format!("{} {}", control.variant, control.served_by))
            .collect();
        if served.len() > 1 {
            self.add(
                "variants",
                Status::Note,
                format!("a line just loaded comes from: {}", served.join(", ")),
            );
        }
        self.controls = Some(controls);
    }

    fn counters(
        &mut self,
        device: &Description,
        target: &'static Target,
        needs: Needs,
        request: &Request,
    ) -> Result<()> {
        const UNCHECKED: &str = "Timings still come out, marked unchecked.";
        if request.counters == Choice::Off {
            return Ok(());
        }
        if !device.simulated {
            match profiler::installed(request.counters, target) {
                Ok(profilers) => {
                    let tools = BTreeMap::from_iter(profilers.iter().map(|own| (own.name(), own)));
                    self.profilers = tools.values().map(|own| profiler::version(own)).collect();
                    self.add("profiler", Status::Ok, self.profilers.join(", "));
                }
                Err(reason) => {
                    self.add("profiler", Status::Warning, format!("{reason}. {UNCHECKED}"));
                    return Ok(());
                }
            }
        }
        // The counters are judged against the timings.
        if self.failure.is_some() {
            return Ok(());
        }
        let mut stage = Stage::new(device, request.seed, needs, Work::default())?;
        let counted =
            stage.count(request.counters, |warning| self.add("counters", Status::Note, warning));
        match finding(counted)?.unwrap_or_else(|error| Err(error.to_string().into())) {
            Ok(joined) => {
                let (source, count, background) =
                    (&joined.source, joined.counts_per_miss, joined.background);
                let message = format!(
                    "{source} counters follow the loads: a miss counts {count}, and an empty dispatch {background:.0}"
                );
                self.add("counters", Status::Ok, message);
            }
            Err(distrust) => {
                self.add("counters", Status::Warning, format!("{}. {UNCHECKED}", distrust.message))
            }
        }
        Ok(())
    }

    /// A buffer that L2 does not cache is the likeliest cause of a profile with no hits.
    fn other_allocators(
        &mut self,
        device: &Description,
        needs: Needs,
        seed: u64,
        watcher: Watcher,
    ) -> Result<()> {
        for memory in [Memory::Device, Memory::Host, Memory::Managed]
            .into_iter()
            .filter(|&other| other != needs.memory)
        {
            let name = format!("{memory} memory");
            if memory == Memory::Managed && device.backend == Backend::Cuda {
                self.add(
                    &name,
                    Status::Note,
                    "not tried on CUDA unless asked for with --memory managed",
                );
                continue;
            }
            self.announce(&name, watcher);
            let outcome = device::open(&device.id, seed)
                .and_then(|device| controls(device, &Needs { memory, ..needs }, seed));
            let message = match finding(outcome)? {
                Ok((Controls { diagnosis, times, .. }, _)) => format!(
                    "{}: a line just loaded takes {:.0} {}, and one that must miss {:.0}",
                    diagnosis.map_or("cached".to_owned(), |diagnosis| diagnosis.to_string()),
                    times.must_hit,
                    device.unit,
                    times.must_miss
                ),
                // The next would queue up behind a kernel that has hung.
                Err(error) => {
                    self.add(&name, Status::Note, error.to_string());
                    break;
                }
            };
            self.add(&name, Status::Note, message);
        }
        Ok(())
    }
}
