//! Why a kernel is slower than its padded twin. Each experiment takes some possible causes away, or
//! leaves only one.

mod banks;
mod l1;
mod misses;
mod pair;
mod requests;

use super::choices::{Choice, Choices};
use crate::error::Result;
use crate::instrument::Oracle;
use crate::instrument::race::{self, AS_GOOD, CLEAR};
use crate::pattern::{SHIFT_ROOM, Strided};
use crate::record::{Answer, Cause, Estimate};
use pair::{Pair, duel};

/// `gain` is that of `cure`.
pub fn find(
    oracle: &mut Oracle,
    choices: &Choices,
    cure: Choice,
    mut gain: Estimate,
) -> Result<Answer<Vec<Cause>>> {
    let (given, padded) = (choices.given(), choices.workload(Choice { variant: 0, ..cure }));
    if cure.variant != 0 {
        gain = duel(oracle, &given, &padded)?;
        if cure.pad == 0 || !race::is_worth_a_pad(gain) {
            return Ok(Answer::inconclusive(
                "the gain needs the cache bits, and the experiments explain only a pad",
            ));
        }
    }
    let pair = Pair { given, padded, gain };
    let mut shown = Vec::from_iter(alignment(oracle, &pair)?.map(|own| (Cause::Alignment, own)));
    let in_l1 = l1::Confined::race(oracle, &pair)?;
    shown.extend(in_l1.and_then(l1::Confined::too_slow).map(|own| (Cause::L1, own)));
    // Chance gives smaller gains, and on a real card fewer lines are faster for other reasons too.
    if gain.low > CLEAR {
        shown.extend(banks::crowded(oracle, &pair)?.map(|own| (Cause::Banks, own)));
        if shown.is_empty() && in_l1.is_none_or(l1::Confined::is_cleared) {
            shown.extend(misses::cause(oracle, &pair)?);
        }
    }
    if let Some(in_l1) = in_l1.filter(|_| shown.is_empty()) {
        shown.extend(in_l1.alone_gains(oracle, &pair)?.map(|own| (Cause::L1, own)));
    }
    let otherwise = "neither shifted rows, loads from L1 nor fewer lines single out a cause";
    Ok(Cause::answer(shown, otherwise))
}

/// Shifts the accesses that the pad aligns, so that their rows start as badly as they did.
fn alignment(oracle: &mut Oracle, Pair { given, padded, .. }: &Pair) -> Result<Option<String>> {
    let most = SHIFT_ROOM.min(oracle.subject().geometry.line as i64);
    let mut shifted = padded.clone();
    for (given, access) in given.accesses.iter().zip(&mut shifted.accesses) {
        // Of what the pad changes: the strides, or else the origin.
        let of = |own: &Strided, other: &Strided| {
            let changed = own.strides.iter().zip(other.strides).filter(|(a, b)| *a != b);
            let bits = changed.map(|own| *own.0).reduce(|a, b| a | b).unwrap_or(own.origin);
            1 << (bits | most).trailing_zeros()
        };
        let (before, after): (i64, i64) = (of(given, access), of(access, given));
        *access = access.shifted(if before < after { before } else { 0 });
    }
    if shifted == *padded {
        return Ok(None);
    }
    // Now every row starts badly, where only half may have.
    let loss = duel(oracle, &shifted, padded)?;
    Ok((loss.low > AS_GOOD * AS_GOOD).then(|| {
        format!(
            "shifted so that its rows start as badly, the padded kernel is {:.2} times slower",
            loss.median
        )
    }))
}
