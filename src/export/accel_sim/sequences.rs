//! A kernel for each sequence, and the hits that a log gives it.

use std::collections::HashMap;
use std::hash::Hasher;

use super::kernel::{Kernel, Step};
use crate::cache::Target;
use crate::error::{Error, Result};
use crate::pattern::{Access, Kind, Sequence};
use crate::profiler::{Format, Profile};

const STEM: &str = "setclash_sequence_";

/// With a digest of its text, so that the log of other sequences is not taken for its own.
fn name(sequence: &Sequence, number: usize) -> String {
    let mut digest = fnv::FnvHasher::default();
    digest.write(sequence.to_string().as_bytes());
    format!("{STEM}{number}_{:08x}", digest.finish() as u32)
}

/// `accesses` are those of `sequence` on `target`. A store has taken effect after `store_cycles`.
pub fn kernel(
    (sequence, number): (&Sequence, usize),
    accesses: &[Access],
    target: &Target,
    store_cycles: u64,
) -> Result<Kernel> {
    let mut steps = Vec::new();
    for &Access { offset, operation, .. } in accesses {
        match operation.kind {
            Kind::Load if operation.variant.bypasses_l1(target) => steps.push(Step::L2Load(offset)),
            Kind::Load => steps.push(Step::Load(offset)),
            // Nothing waits for a store, and a load could overtake it.
            Kind::Store => steps.extend([Step::Store(offset), Step::Wait(store_cycles)]),
            Kind::Atomic => steps.push(Step::Atomic(offset)),
            Kind::InvalidateL1 => steps.push(Step::InvalidateL1),
            Kind::Prefetch | Kind::Discard | Kind::Release => {
                return Err(Error::input(format!(
                    "Accel-Sim has no `{operation}`; use loads, stores and atomics"
                )));
            }
        }
    }
    Ok(Kernel { name: name(sequence, number), steps })
}

/// For each of `sequences`, the L2 hits of its kernel, if the `log` has that.
pub fn hits(log: &Profile, sequences: &[Sequence]) -> Result<Vec<Option<u64>>> {
    let remedy = "simulate the traces that `setclash emit --accel-sim` writes of these sequences";
    let ours = log.dispatches.iter().filter(|kernel| kernel.kernel.starts_with(STEM));
    let mut left = HashMap::<_, _>::from_iter(ours.map(|own| (&*own.kernel, own.hits().total())));
    if log.format != Format::GpgpuSim || left.is_empty() {
        return Err(Error::input(format!("this is no log of a sequence in Accel-Sim; {remedy}")));
    }
    let names = sequences.iter().zip(1..).map(|(sequence, number)| name(sequence, number));
    let hits = Vec::from_iter(names.map(|name| left.remove(&*name).flatten()));
    match left.keys().min() {
        Some(other) => Err(Error::input(format!(
            "the log's kernel `{other:.80}` is of another sequence than the one given in its place; {remedy}"
        ))),
        None => Ok(hits),
    }
}
