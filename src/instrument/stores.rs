//! Stores to the lines of one set, for the clock and for a profiler.

use serde::{Deserialize, Serialize};

use super::groups::homes;
use super::{Oracle, Search};
use crate::error::{Error, Result};
use crate::pattern::{ACCESS_ALIGNMENT, Access, Kind, Operation, Program, TABLE_WORDS};
use crate::record::{Distance, FoundSet, Sharing};

/// Stores in the short and in the long dispatch of a ring. Each takes three words of the table.
const RING_STORES: [usize; 2] = [512, 2560];
const MOST_WRITTEN_LINES: usize = 512;
/// A set is grown by as many lines as are wanted near, at most so often for each group.
const GROWTHS: usize = 3;

/// What a profiler is to count of stores.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoreWork {
    pub sharing: Sharing,
    pub line: u64,
    pub written: Vec<Written>,
}

/// The first `bytes` of a line that L2 lacks are written, and then the word at `place` in it is loaded.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Written {
    pub bytes: u64,
    pub place: u64,
}

/// The starts of `wanted` lines of `set` whose home is the pinned unit's group. A far line's stores go to another L2.
pub fn near_lines(
    oracle: &mut Oracle,
    set: &mut FoundSet,
    sharing: &Sharing,
    wanted: usize,
) -> Result<Vec<u64>> {
    for _ in 0..=GROWTHS * sharing.groups.len() {
        let known = set.offsets.len();
        let lines = set.offsets.iter().zip(homes::distances(oracle, sharing, &set.offsets)?);
        let near = lines.filter(|line| line.1 == Some(Distance::Near)).map(|line| *line.0);
        let near = Vec::from_iter(near.take(wanted));
        if near.len() == wanted {
            return Ok(near);
        }
        Search::new(oracle).grow(set, known + wanted)?;
        if set.offsets.len() == known {
            break;
        }
    }
    Err(Error::inconclusive(format!("fewer than {wanted} near lines were found in one set")))
}

pub fn store(offset: u64) -> Access {
    Access::untimed(offset, Operation::plain(Kind::Store))
}

/// Stores over the `bytes` from `start` on.
pub fn writing(start: u64, bytes: u64) -> impl Iterator<Item = Access> {
    (start..start + bytes).step_by(ACCESS_ALIGNMENT as usize).map(store)
}

/// Both have tables of one length, as counters see the copying of those too.
fn alike(oracle: &Oracle, both: [Vec<Access>; 2]) -> [Program; 2] {
    let own = oracle.subject().variant;
    both.map(|accesses| Program::Mixed { accesses, own, least_words: TABLE_WORDS })
}

fn load(oracle: &Oracle, offset: u64) -> Access {
    Access::untimed(offset, Operation::load(oracle.subject().variant))
}

/// A short and a long ring of stores. Each follows a load, so that it hits whether or not stores allocate.
pub(super) fn ring(oracle: &Oracle, lines: &[u64]) -> [Program; 2] {
    let steps = lines.iter().cycle().map(|&line| [load(oracle, line), store(line)]);
    alike(oracle, RING_STORES.map(|stores| steps.clone().take(stores).flatten().collect()))
}

/// Writes to one line after another: without a load of each afterwards, and with one.
/// `lines` are too many for their set, so each is gone when its turn comes again.
pub(super) fn written(
    oracle: &Oracle,
    lines: &[u64],
    Written { bytes, place }: Written,
) -> [Program; 2] {
    let words = (2 * (bytes / ACCESS_ALIGNMENT + 1)) as usize;
    let starts = lines.iter().cycle().take((TABLE_WORDS / words - 1).min(MOST_WRITTEN_LINES));
    let accesses = |is_loaded: bool| {
        let of_line =
            |&start| writing(start, bytes).chain(is_loaded.then(|| load(oracle, start + place)));
        // No program is empty, even where nothing is written.
        let first = load(oracle, lines[lines.len() - 1]);
        [first].into_iter().chain(starts.clone().flat_map(of_line)).collect()
    };
    alike(oracle, [false, true].map(accesses))
}
