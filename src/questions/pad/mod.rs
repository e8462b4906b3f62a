//! `pad` as an experiment.

mod advice;
mod cause;
mod counts;
mod matrix;
mod race;
mod rule;

use crate::cache::Processor;
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::instrument::{AnyOracle, Needs, throughput};
use crate::pattern::Walk;
use crate::profiler::Choice;
use crate::record::{Config, Description, Run, Status};
use crate::run::frame::{self, Experiment, Keep, Plan};
use crate::run::{Finished, Settings, plan};
use crate::units::{Bytes, KIB, MIB};
use crate::{device, limits};
use matrix::Matrix;

const DEFAULT_ELEMENT: u64 = 4;
const DEFAULT_ALIGN: u64 = 16;
const LARGEST_ELEMENT: u64 = 4 * KIB;
/// One lane takes a good part of a second to walk this far.
const WIDEST: u64 = 16 * MIB;

pub fn run(settings: &Settings) -> Result<Finished> {
    frame::conduct(settings, experiment(settings)?)
}

pub fn experiment(settings: &Settings) -> Result<impl Experiment + use<>> {
    let size = |key, most: u64| {
        settings.parse(key, |text| match text.parse()? {
            Bytes(bytes) if (1..=most).contains(&bytes) => Ok(bytes),
            _ => Err(Error::input(format!(
                "`{}` is out of range; give 1 to the limit of {most}",
                text.trim()
            ))),
        })
    };
    let element = size("element", LARGEST_ELEMENT)?.unwrap_or(DEFAULT_ELEMENT);
    let align = size("align", LARGEST_ELEMENT)?.unwrap_or(DEFAULT_ALIGN);
    let ld = size("ld", limits::STRIDE / element)?;
    let pitch = size("pitch", limits::STRIDE)?.or(ld.map(|ld| ld * element));
    let width = size("width", WIDEST)?;
    if let Some((width, pitch)) = width.zip(pitch).filter(|(width, pitch)| width > pitch) {
        return Err(Error::input(format!(
            "a width of {} is beyond the pitch, so rows would overlap; give --width up to the limit of {}",
            Bytes(width),
            Bytes(pitch)
        )));
    }
    let matrix = Matrix {
        rows: size("rows", limits::ROWS)?.unwrap_or(0) as u32,
        width: width.or(pitch.map(|pitch| pitch.min(WIDEST))).unwrap_or(rule::WIDTH),
        element,
        walk: settings.word("access")?.unwrap_or(Walk::Tile),
        variant: None,
        pad_unit: (1..=element)
            .map(|nth| nth * align)
            .find(|unit| unit % element == 0)
            .unwrap_or(align),
    };
    let counters = settings.get("counters")?.unwrap_or(Choice::Off);
    if counters != Choice::Off && pitch.is_none() {
        return Err(Error::input(
            "--counters counts one pitch and its pad, not the rule; give --pitch or --ld too",
        ));
    }
    Ok(Padding { matrix, pitch, counters })
}

struct Padding {
    /// It has no rows until the device is known, unless they were given.
    matrix: Matrix,
    pitch: Option<u64>,
    /// Off unless asked for, as a profiler takes longer to start than the answer takes.
    counters: Choice,
}

impl Experiment for Padding {
    fn command(&self) -> &'static str {
        "pad"
    }

    fn plan(
        &mut self,
        settings: &Settings,
        device: &Description,
        config: &mut Config,
    ) -> Result<Plan> {
        let processor @ Processor::Gpu(target) = device::processor(device)? else {
            return Err(Error::input(
                "cpu has no kernel that fills it with waves, and its prefetchers would hide a slow pitch from ours; use a GPU, or --device sim:mi100",
            ));
        };
        self.matrix.variant = plan::variant(settings, processor)?;
        let padded = |pitch| pitch + self.matrix.pads(pitch).last().unwrap_or(&0);
        // The rule makes do with shorter pitches where memory is short.
        let needed =
            padded(self.pitch.unwrap_or((rule::LARGEST_PITCH / 4).max(3 * self.matrix.width)));
        let wanted = self.pitch.map_or(padded(rule::LARGEST_PITCH), |_| needed);
        let (mut warnings, room) = (Vec::new(), plan::usable_memory(device) / 2);
        if self.matrix.rows == 0 {
            let filling =
                throughput::filling_rows(device.compute_units.unwrap_or(target.compute_units));
            self.matrix.rows = (room / needed).clamp(1, filling.into()) as u32;
            warnings.extend((self.matrix.rows < filling).then(|| {
                format!(
                    "memory holds only {} such rows, and {filling} would fill the card",
                    self.matrix.rows
                )
            }));
        }
        let [span, wanted] = [needed, wanted].map(|pitch| pitch * u64::from(self.matrix.rows));
        plan::check_memory(device, span, "the matrix with its pads", "give fewer --rows")?;
        config.counters = self.counters.to_string();
        let needs =
            Needs { span, room: wanted.min(room), ..Needs::least(config.geometry, config.memory) };
        Ok(Plan { warnings, ..Plan::new(needs, Keep::Always) })
    }

    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let oracle = oracle.gpu()?;
        let Some(pitch) = self.pitch else {
            run.pad = Some(rule::run(oracle, &self.matrix)?);
            return Ok(None);
        };
        let record = run.pad.insert(advice::advise(oracle, &self.matrix, pitch)?);
        Ok((self.counters != Choice::Off)
            .then(|| counts::work(oracle, &self.matrix, pitch, record)))
    }

    fn join(&self, counters: &Joined, run: &mut Run) {
        run.pad.iter_mut().for_each(|record| counts::join(counters, record));
    }

    fn failure(&self, run: &Run) -> Option<Error> {
        let pad = run.pad.as_ref()?;
        let rule = pad
            .rules
            .iter()
            .find(|rule| rule.access == pad.access && rule.rule.status != Status::Measured);
        let no_advice =
            pad.cause.as_ref().filter(|_| pad.advice.is_none()).map(|cause| &cause.reason);
        let reason = no_advice.or(rule.map(|rule| &rule.rule.reason))?;
        Some(Error::new(ErrorKind::Inconclusive, format!("there is no advice: {reason}")))
    }
}
