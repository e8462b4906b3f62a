//! How many load instructions a dispatch ran, counted once a wavefront, by AMD's counters.

use super::read::Dispatch;
use crate::text::number::is_count;

/// Flat and global loads. RDNA has the second name.
const FLAT: [&str; 2] = ["TA_FLAT_READ_WAVEFRONTS", "TA_FLAT_LOAD_WAVEFRONTS"];
/// Buffer loads, which tuned kernels use instead.
const BUFFER: [&str; 2] = ["TA_BUFFER_READ_WAVEFRONTS", "TA_BUFFER_LOAD_WAVEFRONTS"];
const BOTH: [&str; 1] = ["SQ_INSTS_VMEM_RD"];

/// The counters that a profile has to keep.
pub fn counters() -> impl Iterator<Item = String> {
    FLAT.into_iter().chain(BUFFER).chain(BOTH).flat_map(|name| [name.into(), format!("{name}_sum")])
}

impl Dispatch {
    /// Absent unless the file counts every kind of load.
    pub fn all_loads(&self) -> Option<u64> {
        let kinds = self.summed(&FLAT).zip(self.summed(&BUFFER));
        kinds.map(|(flat, buffer)| flat + buffer).or_else(|| self.summed(&BOTH))
    }

    /// All loads, or else those of the one kind counted. None of one kind says nothing of the rest.
    pub fn loads(&self) -> Option<u64> {
        let of_one_kind = || self.summed(&FLAT).or(self.summed(&BUFFER)).filter(|&some| some > 0);
        self.all_loads().or_else(of_one_kind)
    }

    /// The kind of load that the file leaves out while it counts the other, and its counter.
    pub fn uncounted_loads(&self) -> Option<(&'static str, &'static str)> {
        match (self.all_loads(), self.summed(&FLAT), self.summed(&BUFFER)) {
            (None, Some(_), None) => Some(("buffer", BUFFER[0])),
            (None, None, Some(_)) => Some(("flat and global", FLAT[0])),
            _ => None,
        }
    }

    fn summed(&self, names: &[&str]) -> Option<u64> {
        let value = names.iter().find_map(|name| self.sum_of(name));
        value.filter(|&value| is_count(value)).map(|value| value as u64)
    }
}
