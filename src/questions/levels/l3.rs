//! What a reported L3 may have to do with the curve.

use super::curve::Curve;
use super::lap::{self, Reading};
use super::plateau::{FLAT, Plateau, differ};
use super::sizes::Edge;
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::pattern::Variant;
use crate::record::LevelName::{L2, Memory};
use crate::record::SizeInterval;

/// Whether a working set that other loads keep in L3, which has `size` bytes, takes memory's time.
pub fn is_passed_by(oracle: &mut Oracle, curve: &Curve, size: u64) -> Result<bool> {
    let (own, reading, bytes) = (oracle.subject().variant, curve.reading, size / 4 * 3);
    let variant = if reading.variant == own { Variant::PLAIN } else { own };
    let other = Reading { variant, ..reading };
    let Some(memory) = curve.plateaus.last() else { return Ok(false) };
    let rings = |reading| [(memory.last_bytes, reading), (bytes, reading)];
    Ok((memory.first_bytes..memory.last_bytes).contains(&bytes)
        && curve.is_slower(oracle, rings(other))?
        && !curve.is_slower(oracle, rings(reading))?)
}

/// Why a level may really be the reported L3. Even if another plateau `is_named` so, that may be a mix
/// of L2's and L3's loads.
pub fn may_explain(
    oracle: &mut Oracle,
    curve: &Curve,
    edge: &Edge,
    size: Option<SizeInterval>,
    is_named: bool,
) -> Result<Option<String>> {
    let device = oracle.rig().describe();
    let (l2, Some(l3)) = (device.l2.size.value, device.l3.as_ref().map(|l3| l3.value)) else {
        return Ok(None);
    };
    let most_l2 = if is_named { l2.max(l3 / 2) } else { l2.min(l3 / 2) };
    Ok(match edge.name {
        L2 if size.is_some_and(|size| size.low > most_l2) => Some(format!(
            "latency is flat {}, which may be L2 and L3 together",
            edge.plateau.span()
        )),
        // A ring that skips three lines of four fits a cache of a quarter of its size.
        Memory
            if (2 * l3..8 * l3).contains(&edge.plateau.last_bytes)
                && is_slower_if_dense(oracle, curve, edge, 2 * l3, is_named)? =>
        {
            Some(format!(
                "the lines are shorter than {} B, so the largest working set may still fit L3; give a larger --max",
                curve.reading.stride
            ))
        }
        _ => None,
    })
}

/// Whether a ring over `bytes` that skips no line is slower than one that may. An L3 that `has_plateau`
/// may hold the second, so then the level of `edge` itself is the measure.
fn is_slower_if_dense(
    oracle: &mut Oracle,
    curve: &Curve,
    edge: &Edge,
    bytes: u64,
    has_plateau: bool,
) -> Result<bool> {
    if has_plateau {
        let dense = edge.dense(oracle);
        let ring = lap::from_start(oracle, bytes, dense)?;
        let ring = Plateau::of(&[curve.l2_hits.unmixed(&ring)]);
        return Ok(edge.plateau.rises_to(&ring) && differ(edge.plateau.typical, ring.typical, FLAT));
    }
    let (dense, usual) = (Reading::dense(oracle), Reading::usual(oracle, oracle.subject().variant));
    curve.is_slower(oracle, [(bytes, dense), (bytes, usual)])
}
