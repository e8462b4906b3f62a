//! Lines of one set for a sweep, from a map.

use super::{Mapped, Wanted};
use crate::error::{Error, Result};
use crate::instrument::oracle::Oracle;
use crate::instrument::{Search, structure};
use crate::record::FoundSet;

/// Maps enough of the buffer to give a set `lines(ways)` lines. With the map comes the label that has
/// the most, verified as a minimal set, or why there is none.
pub fn fullest_set(
    oracle: &mut Oracle,
    lines: impl FnOnce(u32) -> u32,
    wanted: Wanted,
) -> Result<(Mapped, Result<FoundSet>)> {
    let (structure, geometry) = (structure::ways_and_line(oracle)?, oracle.subject().geometry);
    let ways = structure.ways.value.unwrap_or(geometry.ways);
    let lines = lines(ways).max(2 * ways);
    let span =
        (geometry.size / u64::from(ways) * u64::from(lines + lines / 4)).min(oracle.buffer());
    let mapped = super::of(oracle, &structure, Wanted { span, ..wanted })?;
    let labels = mapped.map.lines.iter().flat_map(|map| map.members(lines as usize));
    let fullest = labels.rev().max_by_key(Vec::len).filter(|lines| lines.len() > ways as usize);
    let set = match fullest {
        Some(offsets) => Search::new(oracle)
            .set_within(&offsets[..=ways as usize])
            .map(|set| FoundSet { offsets, ..set }),
        None => Err(Error::inconclusive(format!(
            "the map has no label with more than {ways} lines: {}",
            mapped.map.sets.reason
        ))),
    };
    Ok((mapped, set))
}
