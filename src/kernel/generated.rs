//! What the text of a generated kernel depends on, in GCN and in PTX.
//!
//! Strides and origins are arguments, as a real kernel's leading dimension is, so one text serves
//! many pads.

use crate::cache::Target;
use crate::pattern::{AXES, BLOCK, Kind, Operation, STEP, Strided, THREAD, Workload};

/// The place among the values of the sum of the last thread's indices. That thread gives its checksum.
pub const WITNESS: usize = 0;
/// No thread's indices add up to this.
pub const NO_WITNESS: u32 = u32::MAX;
/// NVIDIA's loads and stores add a constant of 24 bits to their address, at no cost.
const FREE_OFFSET: u64 = 1 << 23;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Outline {
    pub(super) counts: [u32; AXES],
    /// Strides and origins count elements, in one word each. Otherwise they count bytes. It takes
    /// half the instructions, and PTX has it wherever no offset is 2^32 elements or more.
    pub(super) is_indexed: bool,
    /// Accesses of equal strides share one, and each only adds its origin to it.
    pub(super) walks: Vec<Vec<Term>>,
    /// The loads, and then the stores.
    pub(super) accesses: Vec<Access>,
    /// How many 32-bit values it takes: a multiple of four.
    pub(super) values: usize,
}

/// An axis times its stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub axis: usize,
    /// The place of the stride's low word among the values.
    pub stride: usize,
    /// The stride has a high word, which follows.
    pub is_wide: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Access {
    /// Its number in the workload.
    pub nth: usize,
    pub operation: Operation,
    pub bytes: u64,
    pub walk: usize,
    /// The place of its first word among the values.
    pub origin: usize,
    /// Bytes from there, where it shares the origin of a neighbour.
    pub offset: i64,
}

impl Outline {
    /// With the values of a launch.
    pub fn of(workload: &Workload, target: &Target) -> (Self, Vec<u32>) {
        let counts = workload.counts;
        let is_near = |own: &Strided| own.reach(&counts).end <= i128::from(own.bytes) << 32;
        let is_indexed = target.gcn().is_none() && workload.accesses.iter().all(is_near);
        // The second is a zero that the PTX compiler cannot see through.
        let mut values = vec![counts[..STEP].iter().map(|count| count - 1).sum(), 0];
        let mut add = |value: i64, is_wide: bool| {
            let place = values.len();
            values.push(value as u32);
            values.extend(is_wide.then_some((value >> 32) as u32));
            place
        };
        let (mut known, mut walks, mut accesses) = (Vec::new(), Vec::new(), Vec::<Access>::new());
        for (nth, access) in workload.accesses.iter().enumerate() {
            let unit = if is_indexed { access.bytes as i64 } else { 1 };
            let strides = access.strides.map(|stride| stride / unit);
            let walk = known.iter().position(|own| *own == strides).unwrap_or(known.len());
            if walk == known.len() {
                known.push(strides);
                // With no term for the step, ptxas would load once for all steps.
                let is_needed =
                    |&axis: &usize| counts[axis] > 1 && (axis == STEP || strides[axis] != 0);
                walks.push(Vec::from_iter((0..AXES).filter(is_needed).map(|axis| {
                    let is_wide =
                        !is_indexed && (axis == STEP || u32::try_from(strides[axis]).is_err());
                    Term { axis, stride: add(strides[axis], is_wide), is_wide }
                })));
            }
            let Strided { operation, bytes, origin, .. } = *access;
            let offset_from = |other: &Access| origin - workload.accesses[other.nth].origin;
            let alike =
                || accesses.iter().filter(|other| (other.walk, other.bytes) == (walk, bytes));
            // ptxas would merge two accesses that it knows to have one address.
            let may_share = is_indexed && alike().all(|other| offset_from(other) != 0);
            let neighbour = alike().find(|other| {
                may_share && other.offset == 0 && offset_from(other).unsigned_abs() < FREE_OFFSET
            });
            let (origin, offset) = match neighbour {
                Some(other) => (other.origin, offset_from(other)),
                None => (add(origin / unit, !is_indexed), 0),
            };
            accesses.push(Access { nth, operation, bytes, walk, origin, offset });
        }
        accesses.sort_by_key(|access| access.operation.kind == Kind::Store);
        values.resize(values.len().next_multiple_of(4), 0);
        (Self { counts, is_indexed, walks, accesses, values: values.len() }, values)
    }

    /// Its grid and its block, as `target` launches them. On AMD both are flat, and the kernel splits
    /// them again: the same threads share a wave, and no generation's way to pass three ids is needed.
    pub fn shape(&self, target: &Target) -> [[u32; 3]; 2] {
        [BLOCK, THREAD].map(|axes| match target.gcn() {
            Some(_) => [self.counts[axes].iter().product(), 1, 1],
            None => std::array::from_fn(|nth| self.counts[axes.start + nth]),
        })
    }
}
