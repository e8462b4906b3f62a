//! The host's L1 data cache: real measurements on any machine. It runs rings only.

mod chase;
mod sibling;

use std::path::Path;

use super::Device;
use crate::cache::{Grade, PAGE};
use crate::error::{Error, Result};
use crate::kernel::{Role, Variant};
use crate::pattern::Program;
use crate::record::{Backend, Description, Figure, L2, Memory, Unit};
use crate::units::{Bytes, KIB};
use sibling::SiblingWatch;

const WORD: u64 = size_of::<usize>() as u64;
/// The stack and the clock's data disturb some sets, so a ring runs at each of these shifts and
/// the median counts.
const SHIFTS: [u64; 5] = [256, 896, 1536, 2304, 3072];
/// Rings touch few pages of it, but a kernel may refuse to promise more.
const LARGEST_BUFFER: u64 = 4 << 30;

pub struct Cpu {
    description: Description,
    words: Vec<usize>,
    buffer: u64,
    sibling: SiblingWatch,
}

impl Cpu {
    pub fn open() -> Self {
        let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = cpuinfo
            .lines()
            .find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim()));
        let description = Description {
            id: "cpu".to_owned(),
            name: model.unwrap_or("host CPU").to_owned(),
            target: std::env::consts::ARCH.to_owned(),
            unit: Unit::Nanoseconds,
            ..Description::blank(Backend::Cpu, l1d(Path::new("/sys/devices/system/cpu/cpu0/cache")))
        };
        Self { description, words: Vec::new(), buffer: 0, sibling: SiblingWatch::new() }
    }

    /// Links the ring through its own lines and chases it. Returns the nanoseconds of the timed laps.
    fn chase(&mut self, offsets: &[u64], shift: u64, warm_laps: u32, laps: u32) -> Result<f64> {
        let origin = self.words.as_ptr().addr() as u64;
        let start = origin.next_multiple_of(PAGE) - origin + shift;
        let places: Vec<usize> =
            offsets.iter().map(|offset| ((start + offset) / WORD) as usize).collect();
        chase::link(&mut self.words, &places);
        let (first, [warm_loads, loads]) =
            (places[0], [warm_laps, laps].map(|laps| places.len() * laps as usize));
        let (nanoseconds, last) =
            self.sibling.when_alone(|| chase::time(&self.words, first, warm_loads, loads));
        if last != first {
            return Err(Error::input(
                "on cpu a ring cannot hold a line twice; give distinct offsets",
            ));
        }
        Ok(nanoseconds)
    }
}

/// L1d as sysfs states it, or a usual one where there is no sysfs.
fn l1d(caches: &Path) -> L2 {
    let stated = (0..8).find_map(|index| {
        let read =
            |name: &str| std::fs::read_to_string(caches.join(format!("index{index}/{name}"))).ok();
        let number = |name: &str| {
            read(name)?.parse().ok().map(|Bytes(value)| value).filter(|&value| value > 0)
        };
        (number("level")? == 1 && read("type")?.trim() == "Data").then_some(())?;
        Some([number("size")?, number("coherency_line_size")?, number("ways_of_associativity")?])
    });
    let [size, line, ways] = match stated {
        Some(figures) => figures.map(|value| Figure::new(value, Grade::Reported, "sysfs, for L1d")),
        None => [32 * KIB, 64, 8]
            .map(|value| Figure::new(value, Grade::Assumed, "a usual L1d, as sysfs states none")),
    };
    let one_bank = |value| Figure::new(value, Grade::Assumed, "one bank");
    L2 { banks: one_bank(1), interleave: one_bank(line.value), size, line, ways }
}

impl Device for Cpu {
    fn describe(&self) -> &Description {
        &self.description
    }

    fn allocate(&mut self, _wanted: u64, needed: u64, memory: Memory) -> Result<u64> {
        if memory != Memory::Device {
            return Err(Error::input(format!(
                "--memory {memory} chooses a GPU allocator; leave it out on cpu"
            )));
        }
        let words =
            usize::try_from((needed + 2 * PAGE) / WORD).ok().filter(|_| needed <= LARGEST_BUFFER);
        let cause = match words {
            Some(_) => {
                "the system grants this process (see `ulimit -v`, or the job's memory)".into()
            }
            None => format!("the limit of {} on cpu", Bytes(LARGEST_BUFFER)),
        };
        let Some(words) =
            words.filter(|&words| Vec::<usize>::new().try_reserve_exact(words).is_ok())
        else {
            return Err(Error::input(format!(
                "the rings span {}, more than {cause}; use smaller strides or fewer lines",
                Bytes(needed)
            )));
        };
        (self.words, self.buffer) = (vec![0; words], needed);
        Ok(needed)
    }

    fn run(&mut self, program: &Program, _: Variant, _: Role) -> Result<Vec<f64>> {
        let Program::Ring { offsets, warm_laps, laps } = program else {
            return Err(super::no_single_loads());
        };
        if !program.fits(self.buffer) {
            return Err(super::program_does_not_fit());
        }
        let mut times = SHIFTS
            .iter()
            .map(|&shift| self.chase(offsets, shift, *warm_laps, *laps))
            .collect::<Result<Vec<_>>>()?;
        times.sort_by(f64::total_cmp);
        Ok(vec![times[times.len() / 2]])
    }

    fn take_shared(&mut self) -> bool {
        self.sibling.take_shared()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn l1d_comes_from_sysfs_or_is_marked_assumed() {
        let caches = tempfile::tempdir().unwrap();
        assert_eq!(l1d(caches.path()).ways.grade, Grade::Assumed);
        for (index, kind, ways) in [(0, "Instruction", "8"), (1, "Data", "12")] {
            let folder = caches.path().join(format!("index{index}"));
            std::fs::create_dir(&folder).unwrap();
            for (name, value) in [
                ("level", "1"),
                ("type", kind),
                ("size", "48K"),
                ("coherency_line_size", "64"),
                ("ways_of_associativity", ways),
            ] {
                std::fs::write(folder.join(name), format!("{value}\n")).unwrap();
            }
        }
        let stated = l1d(caches.path());
        assert_eq!((stated.ways.value, stated.geometry().way_size()), (12, 4096));
    }
}
