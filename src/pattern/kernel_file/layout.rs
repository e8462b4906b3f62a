//! Where a kernel file's arrays lie in the buffer.

use std::ops::Range;

use super::file::KernelFile;
use crate::cache::PAGE;
use crate::error::{Error, Result};
use crate::pattern::Workload;
use crate::units::Bytes;

/// Bytes after each array, so that an experiment may shift its accesses by less than this.
pub const SHIFT_ROOM: i64 = 128;

pub struct Layout {
    /// The name of each array that is used, with the offset of its index 0.
    pub arrays: Vec<(String, u64)>,
    /// A whole number of pages.
    pub bytes: u64,
    /// For each access, its place in `arrays`.
    pub array_of: Vec<usize>,
}

impl Layout {
    /// Each array is as long as any of `workloads` needs, so that no pad moves another array. They may
    /// take `most` bytes.
    pub fn of(file: &KernelFile, workloads: &[Workload], most: u64) -> Result<Self> {
        let reach = |nth: usize| {
            let all = workloads.iter().map(|own| own.accesses[nth].reach(&own.counts));
            all.fold(0..0, hull)
        };
        let (mut arrays, mut array_of) = (Vec::<(&str, Range<i128>)>::new(), Vec::new());
        for (nth, access) in file.accesses.iter().enumerate() {
            let known = arrays.iter().position(|array| array.0 == access.value.array);
            let place = known.unwrap_or(arrays.len());
            arrays.extend(known.is_none().then_some((&*access.value.array, 0..0)));
            arrays[place].1 = hull(arrays[place].1.clone(), reach(nth));
            array_of.push(place);
        }
        let mut end = 0;
        let arrays = Vec::from_iter(arrays.into_iter().map(|(name, reach)| {
            let start = (end + reach.start.unsigned_abs() as u64).next_multiple_of(PAGE);
            end = start + reach.end as u64 + SHIFT_ROOM as u64;
            (name.to_owned(), start)
        }));
        let bytes = end.next_multiple_of(PAGE);
        if bytes > most {
            let longest = (0..array_of.len()).max_by_key(|&nth| reach(nth).end - reach(nth).start);
            return Err(file.accesses[longest.unwrap_or(0)].blame(Error::input(format!(
                "with this array and the others the kernel takes {}, over the limit of {} of memory; make the sizes smaller",
                Bytes(bytes).roughly(),
                Bytes(most).roughly()
            ))));
        }
        Ok(Self { arrays, bytes, array_of })
    }

    /// Makes the origins of one of its workloads count from the buffer's start.
    pub fn place(&self, mut workload: Workload) -> Workload {
        for (access, &array) in workload.accesses.iter_mut().zip(&self.array_of) {
            *access = access.shifted(self.arrays[array].1 as i64);
        }
        workload
    }
}

fn hull(a: Range<i128>, b: Range<i128>) -> Range<i128> {
    a.start.min(b.start)..a.end.max(b.end)
}
