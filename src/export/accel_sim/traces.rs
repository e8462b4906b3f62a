//! A folder of traces, on lines that share a set under a run's overlay.

use std::collections::BTreeSet;

use super::kernel::Kernel;
use super::shape::Shape;
use super::timing::Timing;
use super::{sequences, sweep};
use crate::cache::Geometry;
use crate::error::{Error, Result};
use crate::export::card::Card;
use crate::export::setting;
use crate::limits;
use crate::pattern::{Operation, Sequence, Variant};
use crate::record::Run;
use crate::report::wording::{printable, series, terminal_text};
use crate::units::{Bytes, MIB};

const LIST_FILE: &str = "kernelslist.g";
/// About where CUDA's allocations lie.
const FIRST_ADDRESS: u64 = 1 << 46;
/// All files are made before any is written.
const MOST_BYTES: u64 = 256 * MIB;
/// No card's store takes longer, and each cycle of the wait is text.
const MOST_STORE_CYCLES: u64 = 1 << 16;

/// Where the lines lie.
#[derive(Clone, Copy)]
pub struct Place {
    pub slice: u64,
    pub set: u64,
    /// Puts them this far apart, so that only the first is sure to be in that set.
    pub stride: Option<u64>,
}

pub struct Traces<'a> {
    card: Card<'a>,
    geometry: Geometry,
    place: Place,
    notes: Vec<String>,
    /// Each ring and each sequence has new lines from here on. Under LRU and FIFO, which are all that
    /// Accel-Sim has, a set of old lines is as good as an empty one.
    unused: u64,
    files: Vec<(String, String)>,
    bytes: u64,
    pub warnings: Vec<String>,
}

impl<'a> Traces<'a> {
    pub fn new(run: &'a Run, place: Place) -> Result<Self> {
        let card = Card::with_shape(run)?;
        let geometry = Shape::new(&card).geometry().checked()?;
        let (line, most) = (geometry.line, limits::STRIDE);
        let is_fit = |stride: &u64| (line..=most).contains(stride) && stride.is_multiple_of(line);
        if let Some(stride) = place.stride.filter(|stride| !is_fit(stride)) {
            return Err(Error::input(format!(
                "--stride {} cannot part lines of {}; give a multiple of that, up to the limit of {}",
                Bytes(stride),
                Bytes(line),
                Bytes(most)
            )));
        }
        let heading = card.heading("By `setclash emit --accel-sim`, for the overlay");
        let notes = Vec::from_iter(heading.iter().map(|note| printable(note)));
        let (files, warnings) = Default::default();
        Ok(Self { card, geometry, place, notes, unused: FIRST_ADDRESS, files, bytes: 0, warnings })
    }

    /// Rings of these `lines`. Without them: rings around the ways, and the tests of L1's latency and
    /// L2's size.
    pub fn add_sweep(&mut self, lines: Option<&[u32]>) -> Result<()> {
        let usual = sweep::usual_lines(self.geometry.ways);
        for &count in BTreeSet::from_iter(lines.unwrap_or(&usual)) {
            let addresses = self.lines(count)?;
            self.add(sweep::ring(&addresses))?;
        }
        if lines.is_none() {
            let line = self.take(self.geometry.line);
            self.add(sweep::l1_ring(line))?;
            let start = self.take(self.geometry.size + self.geometry.way_size());
            self.add(sweep::passes(start, &self.geometry))?;
        }
        Ok(())
    }

    /// Loads that name no operation are of `variant`.
    pub fn add_sequences(&mut self, all: &[Sequence], variant: &str) -> Result<()> {
        let target = self.card.target;
        let variant = Variant::find(variant, target)?;
        let store_cycles = Timing::new(&self.card).slowest().min(MOST_STORE_CYCLES);
        let mut operations = BTreeSet::new();
        for (sequence, number) in all.iter().zip(1..) {
            let within = |error: Error| error.within(format_args!("sequence {number}"));
            let lines = self.lines(sequence.names.len() as u32)?;
            let accesses = sequence.on(target, self.geometry.line, variant, |name| lines[name]);
            let accesses = accesses.map_err(within)?;
            operations.extend(accesses.iter().map(|access| access.operation));
            let kernel = sequences::kernel((sequence, number), &accesses, target, store_cycles);
            self.add([kernel.map_err(within)?])?;
        }
        let l2 = Operation::load(Variant::l2(target));
        operations.retain(|&own| own != l2 && own.variant != Variant::PLAIN);
        self.warnings.extend((!operations.is_empty()).then(|| {
            format!(
                "Accel-Sim knows only whether a load passes L1 by, and ignores the other cache bits of {}",
                series(operations.iter().map(|own| format!("`{own}`")), "and")
            )
        }));
        Ok(())
    }

    /// Each file's name and text, the list of kernels first.
    pub fn files(self) -> Vec<(String, String)> {
        let usage = [
            "Run it with the overlay of `setclash export accel-sim`; one SM is enough, and far faster:",
            "  accel-sim.out -trace DIR/kernelslist.g -config gpgpusim.config -config trace.config -config OVERLAY -gpgpu_n_clusters 1",
        ];
        let mut list = setting::comments(self.notes.into_iter().chain(usage.map(str::to_owned)));
        list.extend(self.files.iter().map(|file| file.0.clone()));
        [(LIST_FILE.to_owned(), terminal_text(list))].into_iter().chain(self.files).collect()
    }

    /// The start of so many new `bytes`. It lies in set 0 of slice 0.
    fn take(&mut self, bytes: u64) -> u64 {
        let start = self.unused.next_multiple_of(self.geometry.way_size());
        self.unused = start + bytes;
        start
    }

    fn lines(&mut self, count: u32) -> Result<Vec<u64>> {
        let Place { slice, set, stride } = self.place;
        let first = self.geometry.colliding(slice, set, 1)?[0];
        let stride = stride.unwrap_or(self.geometry.way_size());
        let start = self.take(first + u64::from(count) * stride) + first;
        Ok((0..count.into()).map(|nth: u64| start + nth * stride).collect())
    }

    fn add(&mut self, kernels: impl IntoIterator<Item = Kernel>) -> Result<()> {
        for kernel in kernels {
            let id = self.files.len() + 1;
            let trace = kernel.trace(id, &self.notes);
            self.bytes += trace.len() as u64;
            if self.bytes > MOST_BYTES {
                return Err(Error::input(format!(
                    "the traces are over the limit of {}; give fewer sequences or rings at a time",
                    Bytes(MOST_BYTES)
                )));
            }
            self.files.push((format!("kernel-{id}.traceg"), trace));
        }
        Ok(())
    }
}
