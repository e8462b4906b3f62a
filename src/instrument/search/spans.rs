//! Stretches of the buffer. A pool of them makes a small table, which stays in local memory.

use crate::pattern::Step;

/// No cache line is taken to be larger, so offsets in different blocks of this size are different lines.
pub const LINE_BOUND: u64 = 1024;

/// The offsets from `start` up to `end`, a pool's stride apart.
pub type Span = std::ops::Range<u64>;

/// `span` without the aligned `block` around each of `lines`.
pub fn without(span: Span, lines: impl IntoIterator<Item = u64>, block: u64) -> Vec<Span> {
    let mut holes: Vec<u64> = lines
        .into_iter()
        .map(|line| line / block * block)
        .filter(|hole| hole + block > span.start && *hole < span.end)
        .collect();
    holes.sort_unstable();
    let starts = std::iter::once(span.start).chain(holes.iter().map(|hole| hole + block));
    starts
        .zip(holes.iter().copied().chain([span.end]))
        .map(|(start, end)| start..end)
        .filter(|piece| !piece.is_empty())
        .collect()
}

pub fn read(span: &Span, stride: u64) -> Step {
    Step::Read { start: span.start, lines: (span.end - span.start).div_ceil(stride) as u32 }
}

/// The two halves of a span of two lines or more.
pub fn halves(span: &Span, stride: u64) -> Option<[Span; 2]> {
    let middle = span.start + (span.end - span.start) / stride / 2 * stride;
    (middle > span.start).then_some([span.start..middle, middle..span.end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holes_are_cut_out_whole() {
        assert_eq!(without(64..6144, [3100, 0, 3072, 9000], 1024), [1024..3072, 4096..6144]);
        assert_eq!(without(0..4096, [1030], 1024), [0..1024, 2048..4096]);
        assert_eq!(halves(&(64..256), 64), Some([64..128, 128..256]));
        assert_eq!(halves(&(64..128), 64), None);
    }
}
