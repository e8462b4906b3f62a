//! Finding more lines of a known set.
//!
//! With a set's ways all taken, one of them by the target, a span evicts the target exactly if it
//! holds one more line of that set.

use super::Rig;
use super::eviction::{self, Evictor, LINE_BOUND, Span};
use crate::error::Result;
use crate::record::FoundSet;

pub struct Scanner {
    evictor: Evictor,
    /// The set's `ways` resident lines, the target first.
    residents: Vec<u64>,
    /// Offsets in one aligned block of this size may be one line.
    block: u64,
}

impl Scanner {
    /// Raises the rig's effort until the test tells ways + 1 lines from ways, every time.
    pub fn new(rig: &mut Rig, set: &FoundSet, stride: u64, block: u64) -> Result<Self> {
        let residents = set.offsets[..set.ways as usize].to_vec();
        let mut scanner =
            Self { evictor: Evictor::new(rig, residents[0], stride)?, residents, block };
        let extra = set.offsets[set.ways as usize];
        loop {
            let mut errors = 0;
            for _ in 0..8 {
                errors += u32::from(!scanner.evicts_with(rig, &[extra..extra + 1])?)
                    + u32::from(scanner.evicts_with(rig, &[])?);
            }
            if errors == 0 || !rig.try_harder() {
                return Ok(scanner);
            }
        }
    }

    fn evicts_with(&mut self, rig: &mut Rig, spans: &[Span]) -> Result<bool> {
        let others = self.residents[1..].iter().map(|&line| line..line + 1);
        self.evictor.evicts(rig, &others.chain(spans.iter().cloned()).collect::<Vec<_>>())
    }

    /// Whether `span` holds a line of the set besides the residents and `known`.
    pub fn holds_more(&mut self, rig: &mut Rig, span: Span, known: &[u64]) -> Result<bool> {
        let spans =
            eviction::without(span, self.residents.iter().chain(known).copied(), self.block);
        Ok(!spans.is_empty() && self.evicts_with(rig, &spans)?)
    }

    /// Adds to `found` the set's lines in `span`, each verified as a ring, until it has `enough`.
    pub fn collect(
        &mut self,
        rig: &mut Rig,
        span: Span,
        found: &mut Vec<u64>,
        enough: usize,
    ) -> Result<()> {
        let mut rest = span;
        while found.len() < enough && self.holds_more(rig, rest.clone(), found)? {
            let mut first = rest.clone();
            while let Some([lower, upper]) = eviction::halves(&first, self.evictor.stride) {
                first = if self.holds_more(rig, lower.clone(), found)? { lower } else { upper };
            }
            let is_new = self
                .residents
                .iter()
                .chain(found.iter())
                .all(|line| line / self.block != first.start / self.block);
            if is_new && rig.overflows(&[&self.residents[..], &[first.start]].concat())? {
                found.push(first.start);
            }
            rest.start = first.end;
        }
        Ok(())
    }
}

impl Rig {
    /// Grows `set` to `lines` lines, or as far as the buffer allows.
    pub(super) fn grow(&mut self, set: &mut FoundSet, lines: usize) -> Result<()> {
        if set.offsets.len() >= lines {
            return Ok(());
        }
        let mut scanner = Scanner::new(self, set, self.geometry.line.min(LINE_BOUND), LINE_BOUND)?;
        let (lowest, chunk) = (set.offsets.iter().copied().min().unwrap_or(0), spacing(set));
        // Starting at the set keeps it within few pages.
        let chunks = self.buffer.div_ceil(chunk);
        for start in (0..chunks).map(|nth| (lowest / chunk + nth) % chunks * chunk) {
            if set.offsets.len() >= lines {
                break;
            }
            scanner.collect(
                self,
                start..self.buffer.min(start + chunk),
                &mut set.offsets,
                lines,
            )?;
        }
        Ok(())
    }
}

/// About how far apart the set's lines lie, as a power of two: a good length to scan at once.
pub fn spacing(set: &FoundSet) -> u64 {
    let mut minimal = set.offsets[..=set.ways as usize].to_vec();
    minimal.sort_unstable();
    let mut gaps: Vec<u64> = minimal.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_unstable();
    gaps[gaps.len() * 2 / 3].next_power_of_two().max(4 * LINE_BOUND)
}
