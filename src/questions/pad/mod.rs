//! `pad`: whether a row pitch is slow, why, and which pad cures it.

mod advice;
mod cause;
mod counts;
mod matrix;
mod race;
mod rule;
mod section;

use clap::Args;

use crate::cache::Processor;
use crate::error::{Error, Result};
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::instrument::{AnyOracle, Needs, throughput};
use crate::pattern::Walk;
use crate::profiler::Choice;
use crate::record::{Answer, Config, Description, Run, Status};
use crate::run::{self, Experiment, Plan, Question, Reply, Request, RunOptions, checks, options};
use crate::units::{self, Bytes, KIB, MIB};
use crate::{device, limits};
use matrix::Matrix;

pub const QUESTION: Question = Question {
    name: "pad",
    flags: Options::augment_args,
    ask,
    sheet: Some(|device, config| Options::default().plan(device, config)),
    section: section::of,
    files: &[section::FILE],
};

const DEFAULT_ELEMENT: u64 = 4;
const DEFAULT_ALIGN: u64 = 16;
const LARGEST_ELEMENT: u64 = 4 * KIB;
/// One lane takes a good part of a second to walk this far.
const WIDEST: u64 = 16 * MIB;

/// Say whether a row pitch is slow, why, and which pad cures it; with no pitch, the card's rule
#[derive(Args, Default)]
#[command(after_help = "Examples:
  setclash pad --ld 4096                        floats, read in tiles
  setclash pad --pitch 16K --access lane        each lane walks its own row
  setclash pad --ld 4096 --element 2 --rows 512 --device sim:mi100
  setclash pad                                  which pitches to avoid on this card")]
struct Options {
    /// Bytes from the start of a row to the start of the next
    #[arg(long, value_name = "SIZE", conflicts_with = "ld", value_parser = up_to(limits::STRIDE))]
    pitch: Option<u64>,
    /// The same in elements: the leading dimension
    #[arg(long, value_name = "N", value_parser = up_to(limits::STRIDE))]
    ld: Option<u64>,
    /// Bytes in an element [default: 4]
    #[arg(long, value_name = "BYTES", value_parser = up_to(LARGEST_ELEMENT))]
    element: Option<u64>,
    /// Rows that are read at once [default: as many as fill the card]
    #[arg(long, value_name = "N", value_parser = up_to(limits::ROWS))]
    rows: Option<u64>,
    /// Bytes read from each row [default: the pitch, or 4K for the rule]
    #[arg(long, value_name = "SIZE", value_parser = up_to(WIDEST))]
    width: Option<u64>,
    /// tile: all rows read their next 128 B, coalesced. lane: each lane walks its own row [default: tile]
    #[arg(long, value_name = "PATTERN", value_parser = units::parse_word::<Walk>)]
    access: Option<Walk>,
    /// A pad is a multiple of this and of the element [default: 16]
    #[arg(long, value_name = "SIZE", value_parser = up_to(LARGEST_ELEMENT))]
    align: Option<u64>,
    /// The loads' cache bits [default: l2 for tile, plain for lane]
    #[arg(long, value_parser = options::variant_name)]
    variant: Option<String>,
    /// Also count misses and channels, with auto, rocprofv3, rocprofv2, rocprof or ncu [default: off]
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "auto")]
    counters: Option<Choice>,
    #[command(flatten)]
    run: RunOptions,
}

/// Of a size or a count.
fn up_to(most: u64) -> impl Fn(&str) -> Result<u64> + Clone {
    move |text| match text.parse()? {
        Bytes(bytes) if (1..=most).contains(&bytes) => Ok(bytes),
        _ => Err(out_of_range(text.trim(), most)),
    }
}

fn out_of_range(given: &str, most: u64) -> Error {
    Error::input(format!("`{given}` is out of range; give 1 to the limit of {most}"))
}

fn ask(request: &Request) -> Result<Reply> {
    let options: Options = request.options()?;
    // Flags that contradict each other are bad input on any machine, with a device or without.
    options.padding()?;
    request.progress.begin("racing pitches", 0);
    let finished =
        run::conduct(request, &options.run, |device, config| options.plan(device, config))?;
    let answers = match &finished.run.pad {
        Some(pad) => serde_json::json!(pad),
        None => {
            let cause = Answer::<()>::inconclusive(finished.cause());
            serde_json::json!({ "cause": cause, "advice": null, "rule": null })
        }
    };
    Reply::of_run(finished)?.with_fields(&answers)
}

impl Options {
    /// As far as that is known without a device: the matrix has no rows yet, unless they were given.
    fn padding(&self) -> Result<Padding> {
        let element = self.element.unwrap_or(DEFAULT_ELEMENT);
        let align = self.align.unwrap_or(DEFAULT_ALIGN);
        if let Some(ld) = self.ld.filter(|ld| ld * element > limits::STRIDE) {
            return Err(out_of_range(&ld.to_string(), limits::STRIDE / element).within("--ld"));
        }
        let (pitch, width) = (self.pitch.or(self.ld.map(|ld| ld * element)), self.width);
        if let Some((width, pitch)) = width.zip(pitch).filter(|(width, pitch)| width > pitch) {
            return Err(Error::input(format!(
                "a width of {} is beyond the pitch, so rows would overlap; give --width up to the limit of {}",
                Bytes(width),
                Bytes(pitch)
            )));
        }
        let matrix = Matrix {
            rows: self.rows.unwrap_or(0) as u32,
            width: width.or(pitch.map(|pitch| pitch.min(WIDEST))).unwrap_or(rule::WIDTH),
            element,
            walk: self.access.unwrap_or_default(),
            variant: None,
            pad_unit: (1..=element)
                .map(|nth| nth * align)
                .find(|unit| unit % element == 0)
                .unwrap_or(align),
        };
        let counters = self.counters.unwrap_or(Choice::Off);
        if counters != Choice::Off && pitch.is_none() {
            return Err(Error::input(
                "--counters counts one pitch and its pad, not the rule; give --pitch or --ld too",
            ));
        }
        Ok(Padding { matrix, pitch, counters })
    }

    fn plan(&self, device: &Description, config: &mut Config) -> Result<Plan> {
        let Padding { mut matrix, pitch, counters } = self.padding()?;
        let processor @ Processor::Gpu(target) = device::processor(device)? else {
            return Err(Error::input(
                "cpu has no kernel that fills it with waves, and its prefetchers would hide a slow pitch from ours; use a GPU, or --device sim:mi100",
            ));
        };
        matrix.variant = checks::variant(self.variant.as_deref(), processor)?;
        let padded = |pitch| pitch + matrix.pads(pitch).last().unwrap_or(&0);
        // The rule makes do with shorter pitches where memory is short.
        let needed = padded(pitch.unwrap_or((rule::LARGEST_PITCH / 4).max(3 * matrix.width)));
        let wanted = pitch.map_or(padded(rule::LARGEST_PITCH), |_| needed);
        let (mut warnings, room) = (Vec::new(), checks::usable_memory(device) / 2);
        if matrix.rows == 0 {
            let filling =
                throughput::filling_rows(device.compute_units.unwrap_or(target.compute_units));
            matrix.rows = (room / needed).clamp(1, filling.into()) as u32;
            warnings.extend((matrix.rows < filling).then(|| {
                format!(
                    "memory holds only {} such rows, and {filling} would fill the card",
                    matrix.rows
                )
            }));
        }
        let [span, wanted] = [needed, wanted].map(|pitch| pitch * u64::from(matrix.rows));
        checks::memory(device, span, "the matrix with its pads", "give fewer --rows")?;
        config.counters = counters.to_string();
        let needs =
            Needs { span, room: wanted.min(room), ..Needs::least(config.geometry, config.memory) };
        Ok(Plan { warnings, ..Plan::new(Padding { matrix, pitch, counters }, needs) })
    }
}

struct Padding {
    matrix: Matrix,
    pitch: Option<u64>,
    /// Off unless asked for, as a profiler takes longer to start than the answer takes.
    counters: Choice,
}

impl Experiment for Padding {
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
        Some(Error::inconclusive(format!("there is no advice: {reason}")))
    }
}
