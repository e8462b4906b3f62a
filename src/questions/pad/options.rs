//! The flags of `pad`, and the cases that they ask for.

use clap::Args;

use super::matrix::{self, Matrix};
use super::{Padding, rule, shapes};
use crate::cache::Processor;
use crate::error::{Error, Result};
use crate::instrument::{Needs, race, throughput};
use crate::pattern::Walk;
use crate::profiler::Choice;
use crate::record::{Config, Description, MatrixShape};
use crate::run::{Plan, RunOptions, checks, options};
use crate::units::{self, Bytes, KIB, MIB};
use crate::{device, limits};

const DEFAULT_ELEMENT: u64 = 4;
const DEFAULT_ALIGN: u64 = 16;
const LARGEST_ELEMENT: u64 = 4 * KIB;
/// One lane takes a good part of a second to walk this far.
const WIDEST: u64 = 16 * MIB;

/// Say whether a row pitch is slow, why, and which pad cures it; with no pitch, the card's rule
#[derive(Args, Default)]
#[command(after_help = "Examples:
  setclash pad --ld 4096                        floats, read in tiles
  setclash pad --ld 4096,8192,11008             a model's layers, in one table
  setclash pad --pitch 16K --access lane        each lane walks its own row
  setclash pad --ld 4096 --element 2 --rows 512 --device sim:mi100
  setclash pad                                  which pitches to avoid on this card")]
pub struct Options {
    /// Bytes from the start of a row to the start of the next; or a list
    #[arg(long, value_name = "SIZES", conflicts_with = "ld", value_parser = list_up_to(limits::STRIDE))]
    pitch: Option<List>,
    /// The same in elements: the leading dimension
    #[arg(long, value_name = "LIST", value_parser = list_up_to(limits::STRIDE))]
    ld: Option<List>,
    /// Bytes in an element [default: 4]
    #[arg(long, value_name = "BYTES", value_parser = options::size_in(1..=LARGEST_ELEMENT))]
    element: Option<u64>,
    /// Rows that are read at once; or a list [default: three shapes, from L2 to memory]
    #[arg(long, value_name = "LIST", value_parser = list_up_to(limits::ROWS))]
    rows: Option<List>,
    /// Bytes read from each row [default with --rows: the pitch, or 4K for the rule]
    #[arg(long, value_name = "SIZE", value_parser = options::size_in(1..=WIDEST))]
    width: Option<u64>,
    /// tile: all rows read their next 128 B, coalesced. lane: each lane walks its own row [default: tile]
    #[arg(long, value_name = "PATTERN", value_parser = units::parse_word::<Walk>)]
    access: Option<Walk>,
    /// A pad is a multiple of this and of the element [default: 16]
    #[arg(long, value_name = "SIZE", value_parser = options::size_in(1..=LARGEST_ELEMENT))]
    align: Option<u64>,
    /// The loads' cache bits [default: l2 for tile, plain for lane]
    #[arg(long, value_parser = options::variant_name)]
    variant: Option<String>,
    /// Also count misses and channels, with auto, rocprofv3, rocprofv2, rocprof or ncu [default: off]
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "auto")]
    counters: Option<Choice>,
    #[command(flatten)]
    pub run: RunOptions,
}

/// By this name clap takes it as one value.
type List = Vec<u64>;

/// Sizes or counts, each once and in the order given.
fn list_up_to(most: u64) -> impl Fn(&str) -> Result<List> + Clone {
    move |text| {
        let mut list = List::new();
        for item in units::items(text)? {
            // As in `11,008`. Where the group has no 0 in front, nothing tells it from a list.
            if item.len() == 3 && item.starts_with('0') && item.parse::<u64>().is_ok() {
                return Err(Error::input(format!(
                    "`{text}` seems to have a comma within a number; commas part the items of a list, so leave it out"
                )));
            }
            for value in units::parse_sizes(item, most)? {
                list.extend((!list.contains(&value)).then_some(value));
            }
            check_count(list.len())?;
        }
        Ok(list)
    }
}

fn check_count(combinations: usize) -> Result<()> {
    match combinations <= limits::PITCHES {
        true => Ok(()),
        false => Err(Error::input(format!(
            "that makes more than the limit of {} combinations of pitch and rows; shorten a list",
            limits::PITCHES
        ))),
    }
}

impl Options {
    fn element(&self) -> u64 {
        self.element.unwrap_or(DEFAULT_ELEMENT)
    }

    /// Empty for the rule. It refuses flags that contradict each other.
    pub fn pitches(&self) -> Result<List> {
        let most = limits::STRIDE / self.element();
        if let Some(ld) = self.ld.iter().flatten().find(|&&ld| ld > most) {
            return Err(Error::input(format!(
                "--ld: `{ld}` is out of range; give 1 to the limit of {most}"
            )));
        }
        let of_ld = self.ld.iter().flatten().map(|ld| ld * self.element());
        let pitches = self.pitch.clone().unwrap_or_else(|| of_ld.collect());
        check_count(pitches.len() * self.rows.as_ref().map_or(1, Vec::len))?;
        let shortest = pitches.iter().copied().min();
        if let Some((width, pitch)) =
            self.width.zip(shortest).filter(|(width, pitch)| width > pitch)
        {
            return Err(Error::input(format!(
                "a width of {} is beyond the pitch, so rows would overlap; give --width up to the limit of {}",
                Bytes(width),
                Bytes(pitch)
            )));
        }
        if self.counters.is_some_and(|counters| counters != Choice::Off) && pitches.is_empty() {
            return Err(Error::input(
                "--counters counts one pitch and its pad, not the rule; give --pitch or --ld too",
            ));
        }
        Ok(pitches)
    }

    pub fn plan(&self, device: &Description, config: &mut Config) -> Result<Plan> {
        let pitches = self.pitches()?;
        let processor @ Processor::Gpu(target) = device::processor(device)? else {
            return Err(Error::input(
                "cpu has no kernel that fills it with waves, and its prefetchers would hide a slow pitch from ours; use a GPU, or --device sim:mi100",
            ));
        };
        let (element, variant) =
            (self.element(), checks::variant(self.variant.as_deref(), processor)?);
        let pad_unit = matrix::pad_unit(self.align.unwrap_or(DEFAULT_ALIGN), element);
        let filling_rows = throughput::filling_rows(device.compute_units_or(target));
        let walk = self.access.unwrap_or_default();
        let padded = |pitch| {
            let largest = |unit| race::pads(pitch, unit).last().copied().unwrap_or(0);
            pitch + largest(pad_unit).max(largest(element))
        };
        let room = checks::usable_memory(device) / 2;
        let (mut cases, mut warnings, mut span, mut wanted) = (Vec::new(), Vec::new(), 0, 0);
        let for_rule = pitches.is_empty().then_some(None);
        for pitch in pitches.into_iter().map(Some).chain(for_rule) {
            let widest = pitch.map_or(shapes::STREAMED_WIDTH, |pitch| pitch.min(WIDEST));
            let width = self.width.unwrap_or(widest);
            // The rule makes do with shorter pitches where memory is short.
            let needed = padded(pitch.unwrap_or((rule::LARGEST_PITCH / 4).max(3 * width)));
            let helpful = pitch.map_or(padded(rule::LARGEST_PITCH), |_| needed);
            let most_rows = (room / needed).clamp(1, filling_rows.into()) as u32;
            let shapes = match &self.rows {
                Some(all) => {
                    all.iter().map(|&rows| MatrixShape { rows: rows as u32, width }).collect()
                }
                None => shapes::usual(config.geometry.size, most_rows, self.width, widest),
            };
            warnings.extend((self.rows.is_none() && most_rows < filling_rows).then(|| {
                format!("memory holds only {most_rows} such rows, and {filling_rows} would fill the card")
            }));
            for shape in shapes {
                let whole_card = u64::from(filling_rows) * shapes::plain_pitch(shape.width);
                span = span.max(needed * u64::from(shape.rows));
                wanted = wanted.max(helpful * u64::from(shape.rows)).max(whole_card);
                let is_asked_for = self.rows.is_some();
                let matrix =
                    Matrix { shape, element, walk, variant, pad_unit, filling_rows, is_asked_for };
                cases.push((pitch, matrix));
            }
        }
        checks::memory(device, span, "the matrix with its pads", "give fewer --rows")?;
        // Off unless asked for, as a profiler takes longer to start than the answer takes.
        config.counters = self.counters.unwrap_or(Choice::Off).to_string();
        let needs =
            Needs { span, room: wanted.min(room), ..Needs::least(config.geometry, config.memory) };
        Ok(Plan { warnings, ..Plan::new(Padding { cases }, needs) })
    }
}
