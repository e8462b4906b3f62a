//! What a device is asked to do, with no device in it.

use super::granule::{GRANULE, word_at};
use super::{
    ACCESS_ALIGNMENT, Access, Operation, Stream, Survey, Turn, Variant, Workload, checked,
};

/// 32-bit words in a kernel's table, which it keeps in 32 KiB of local memory.
pub const TABLE_WORDS: usize = 8192;
/// Half the accesses of a [`Program::Trace`], whose untimed and timed ones share the table.
pub const TRACE_STEPS: usize = TABLE_WORDS / 2;
/// The most steps of a [`Program::Evict`].
pub const EVICT_STEPS: usize = TABLE_WORDS / 2;

/// One dispatch. Offsets are bytes into the buffer under test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Program {
    /// `warm_laps` and then `laps` over the offsets, one load at a time; the latter timed as a whole.
    Ring { offsets: Vec<u64>, warm_laps: u32, laps: u32 },
    /// `warm_laps` (at least one) over `warm` (not empty), then each of `timed`, timed singly.
    Trace { warm: Vec<u64>, warm_laps: u32, timed: Vec<u64> },
    /// The steps in order. The lines of a [`Step::Read`] are `stride` bytes apart.
    Evict { steps: Vec<Step>, stride: u64 },
    /// The accesses in order, each with its own operation. Refills and closing hits are loads of `own`.
    /// Its table is padded to `least_words`.
    Mixed { accesses: Vec<Access>, own: Variant, least_words: usize },
    /// `laps` (at least one) over the rows, by every compute unit.
    Stream { rows: Stream, laps: u32 },
    /// Gives two times for each timed granule.
    Survey(Survey),
    /// One compute unit loads its offsets. Another waits for that, and then times a load of each of its own.
    Pair([Turn; 2]),
    /// Times an atomic that adds zero at each offset.
    Atomics(Turn),
    /// `laps` (at least one) over the buffer's first `bytes`, which every compute unit helps to overwrite.
    Stores { bytes: u64, laps: u32 },
    /// `laps` launches (at least one) of a generated kernel, back to back.
    Generated { workload: Workload, laps: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Every lane helps to read `lines` lines (at least one) from `start` on.
    Read { start: u64, lines: u32 },
    /// One lane times one load, after all earlier steps have ended and before any later one starts.
    Time(u64),
}

/// Each of `lines`, twice running.
pub fn twice<'a>(lines: impl IntoIterator<Item = &'a u64>) -> Vec<u64> {
    lines.into_iter().flat_map(|&line| [line; 2]).collect()
}

impl Program {
    /// One lap over `warm`, then `timed`.
    pub fn trace(warm: Vec<u64>, timed: Vec<u64>) -> Self {
        Self::Trace { warm, warm_laps: 1, timed }
    }

    /// Whether the whole card runs it, and the host's clock times it.
    pub fn fills_card(&self) -> bool {
        matches!(self, Self::Stream { .. } | Self::Stores { .. } | Self::Generated { .. })
    }

    /// The offsets that are timed singly, in order.
    pub fn timed(&self) -> Vec<u64> {
        self.first_timed(usize::MAX)
    }

    /// No more than the first `most` of them.
    pub fn first_timed(&self, most: usize) -> Vec<u64> {
        match self {
            Self::Ring { .. }
            | Self::Stream { .. }
            | Self::Stores { .. }
            | Self::Survey(_)
            | Self::Generated { .. } => Vec::new(),
            Self::Pair([_, Turn { offsets: timed, .. }])
            | Self::Atomics(Turn { offsets: timed, .. })
            | Self::Trace { timed, .. } => timed[..most.min(timed.len())].to_vec(),
            Self::Mixed { accesses, .. } => accesses
                .iter()
                .filter(|access| access.timed)
                .take(most)
                .map(Access::granule)
                .collect(),
            Self::Evict { steps, .. } => steps
                .iter()
                .filter(|step| matches!(step, Step::Time(_)))
                .take(most)
                .map(|step| step.span().0)
                .collect(),
        }
    }

    /// The program with a timed load of `before(offset)` ahead of each timed offset, and `last` timed at the end.
    /// Only a trace, an eviction and a mixed program take more.
    pub fn with_timed(&self, before: impl Fn(u64) -> Option<u64>, last: &[u64]) -> Self {
        let last = last.iter().copied();
        match self {
            Self::Mixed { accesses, own, least_words } => {
                let load = |offset| Access::watched(offset, Operation::load(*own));
                let mut all = Vec::with_capacity(accesses.len());
                for &access in accesses {
                    all.extend(access.timed.then(|| before(access.granule())).flatten().map(load));
                    all.push(access);
                }
                all.extend(last.map(load));
                Self::Mixed { accesses: all, own: *own, least_words: *least_words }
            }
            Self::Trace { warm, warm_laps, timed } => Self::Trace {
                warm: warm.clone(),
                warm_laps: *warm_laps,
                timed: timed
                    .iter()
                    .flat_map(|&offset| before(offset).into_iter().chain([offset]))
                    .chain(last)
                    .collect(),
            },
            Self::Evict { steps, stride } => {
                let mut all = Vec::with_capacity(steps.len());
                for &step in steps {
                    match step {
                        Step::Time(offset) => {
                            all.extend(before(offset).into_iter().chain([offset]).map(Step::Time))
                        }
                        read => all.push(read),
                    }
                }
                all.extend(last.map(Step::Time));
                Self::Evict { steps: all, stride: *stride }
            }
            _ => self.clone(),
        }
    }

    /// The wrapping sum of every word that the program loads.
    pub fn checksum(&self) -> u32 {
        let lap = |offsets: &[u64]| {
            offsets.iter().fold(0u32, |sum, &offset| sum.wrapping_add(word_at(offset)))
        };
        match self {
            Self::Ring { offsets, warm_laps, laps } => {
                lap(offsets).wrapping_mul(warm_laps.wrapping_add(*laps))
            }
            Self::Trace { warm, warm_laps, timed } => {
                lap(warm).wrapping_mul(*warm_laps).wrapping_add(lap(timed))
            }
            Self::Stream { rows, laps } => rows.checksum().wrapping_mul(*laps),
            Self::Survey(survey) => survey.checksum(),
            Self::Pair([first, second]) => lap(&first.offsets).wrapping_add(lap(&second.offsets)),
            Self::Atomics(turn) => lap(&turn.offsets[..1]).wrapping_add(lap(&turn.offsets)),
            Self::Stores { .. } => 0,
            Self::Generated { workload, .. } => workload.checksum(),
            Self::Mixed { accesses, .. } => {
                let known = accesses.iter().zip(checked(accesses)).filter(|pair| pair.1);
                lap(&Vec::from_iter(known.map(|pair| pair.0.offset)))
            }
            Self::Evict { steps, stride } => steps.iter().fold(0u32, |sum, step| {
                sum.wrapping_add(match *step {
                    Step::Time(offset) => word_at(offset),
                    Step::Read { start, lines } => {
                        let pairs =
                            (u64::from(lines) * u64::from(lines.saturating_sub(1)) / 2) as u32;
                        word_at(start)
                            .wrapping_mul(lines)
                            .wrapping_add(pairs.wrapping_mul((stride / GRANULE) as u32))
                    }
                })
            }),
        }
    }

    /// How many accesses the program makes.
    pub fn loads(&self) -> u64 {
        match self {
            Self::Ring { offsets, warm_laps, laps } => {
                offsets.len() as u64 * (u64::from(*warm_laps) + u64::from(*laps))
            }
            Self::Trace { warm, warm_laps, timed } => {
                warm.len() as u64 * u64::from(*warm_laps) + timed.len() as u64
            }
            Self::Evict { steps, .. } => steps.iter().map(|step| u64::from(step.span().1)).sum(),
            Self::Mixed { accesses, .. } => accesses.len() as u64,
            Self::Pair([first, second]) => (first.offsets.len() + second.offsets.len()) as u64,
            Self::Atomics(turn) => turn.offsets.len() as u64 + 1,
            Self::Stores { bytes, laps } => 2 * bytes / GRANULE * u64::from(*laps),
            Self::Generated { workload, laps } => workload.work() * u64::from(*laps),
            Self::Survey(survey) => (survey.words() + 2 * survey.timed.len()) as u64,
            Self::Stream { rows, laps } => {
                u64::from(rows.rows) * (rows.read_width() / rows.load_bytes()) * u64::from(*laps)
            }
        }
    }

    /// Whether the kernels can run it on a buffer of `buffer` bytes without leaving their bounds.
    /// The table of a mixed program is checked when it is encoded.
    pub fn fits(&self, buffer: u64) -> bool {
        let inside = |offset: &u64| offset.is_multiple_of(GRANULE) && *offset < buffer;
        let turn_fits = |turn: &Turn| {
            (1..=TRACE_STEPS).contains(&turn.offsets.len()) && turn.offsets.iter().all(inside)
        };
        let shape = match self {
            Self::Stores { bytes, laps } => return *laps > 0 && (GRANULE..=buffer).contains(bytes),
            Self::Generated { workload, laps } => return *laps > 0 && workload.fits(buffer),
            Self::Pair(turns) => turns[0].unit != turns[1].unit && turns.iter().all(turn_fits),
            Self::Atomics(turn) => turn_fits(turn),
            Self::Stream { rows, laps } => return *laps > 0 && rows.fits(buffer),
            Self::Survey(survey) => survey.fits(buffer),
            Self::Ring { offsets, warm_laps, .. } => {
                (1..=TABLE_WORDS).contains(&offsets.len())
                    && *warm_laps > 0
                    && offsets.iter().all(inside)
            }
            Self::Trace { warm, warm_laps, timed } => {
                !warm.is_empty()
                    && *warm_laps > 0
                    && warm.len() + timed.len() <= TABLE_WORDS
                    && warm.iter().chain(timed).all(inside)
            }
            Self::Mixed { accesses, .. } => {
                let inside = |access: &Access| {
                    access.offset.is_multiple_of(ACCESS_ALIGNMENT) && access.offset < buffer
                };
                !accesses.is_empty() && accesses.iter().all(inside)
            }
            Self::Evict { steps, stride } => {
                let span_inside = |(start, lines): (u64, u32)| {
                    lines > 0
                        && inside(&start)
                        && inside(
                            &start.saturating_add(stride.saturating_mul(u64::from(lines - 1))),
                        )
                };
                (1..=EVICT_STEPS).contains(&steps.len())
                    && stride.is_multiple_of(GRANULE)
                    && steps.iter().map(Step::span).all(span_inside)
            }
        };
        shape && self.loads() < 1 << 31
    }
}

impl Step {
    /// The first offset and the number of lines.
    pub fn span(&self) -> (u64, u32) {
        match *self {
            Self::Read { start, lines } => (start, lines),
            Self::Time(offset) => (offset, 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closed_form_checksum_equals_the_sum_of_the_loads() {
        let start = 5 << 32;
        let evict = Program::Evict {
            steps: vec![Step::Read { start, lines: 100_001 }, Step::Time(64)],
            stride: 128,
        };
        let offsets = (0..100_001).map(|line| start + line * 128).chain([64]);
        assert_eq!(evict.checksum(), offsets.map(word_at).fold(0, u32::wrapping_add));
    }

    #[test]
    fn a_program_that_leaves_the_buffer_does_not_fit() {
        let read =
            |lines| Program::Evict { steps: vec![Step::Read { start: 64, lines }], stride: 64 };
        assert!(read(15).fits(1024) && !read(16).fits(1024) && !read(0).fits(1024));
        assert!(!Program::Ring { offsets: vec![4], warm_laps: 1, laps: 1 }.fits(1024));
    }
}
