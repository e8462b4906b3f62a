//! The pads and the cache bits that are tried on a kernel file.

use std::collections::BTreeSet;

use crate::cache::Target;
use crate::error::{Error, Result};
use crate::instrument::race;
use crate::pattern::{AXES, KernelFile, Layout, Variant, Workload};
use crate::units::KIB;

/// One entry of the race. The lesser of two is preferred: a pad costs memory, and bits do not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Choice {
    pub pad: u64,
    /// Its place among the variants.
    pub variant: usize,
}

pub struct Choices {
    file: KernelFile,
    pub value: u64,
    /// Bytes in the narrowest element that a pad moves.
    pub element: u64,
    /// The values that have the asked alignment are multiples of this.
    unit: u64,
    /// Ascending from 0, and the workload of each.
    pads: Vec<u64>,
    workloads: Vec<Workload>,
    /// Plain first.
    pub variants: Vec<Variant>,
    pub layout: Layout,
    pub warnings: Vec<String>,
}

/// The name and the value of the size that a pad adds to. `flag` goes before the file's.
pub fn varied(file: &KernelFile, flag: Option<&str>) -> Result<(String, u64)> {
    let stated = file.vary.as_ref().filter(|_| flag.is_none());
    let Some(name) = flag.or(stated.map(|own| &*own.value)).map(str::to_ascii_lowercase) else {
        return Err(Error::input(format!(
            "{} does not say which size a pad adds to; give it a line like `vary = \"ld\"`, or give --vary",
            file.name
        )));
    };
    let error = match file.size(&name)? {
        Some(value @ 0..) => return Ok((name, value as u64)),
        Some(value) => {
            Error::input(format!("`{name}` is {value}; vary a size that is not negative"))
        }
        None => file.unknown(&name),
    };
    Err(stated.map_or(error.clone().within("--vary"), |own| own.blame(error)))
}

/// The workload with `pad`; or none, if the file has an error there, such as an index that no longer
/// divides evenly.
fn padded(
    file: &KernelFile,
    (vary, value): (&str, u64),
    pad: u64,
    given: &Workload,
    target: &'static Target,
) -> Result<Option<Workload>> {
    let Ok(value) = i64::try_from(value + pad) else { return Ok(None) };
    let Ok(workload) = file.clone().with(vary, value)?.workload(target) else { return Ok(None) };
    match (0..AXES).find(|&axis| workload.counts[axis] != given.counts[axis]) {
        Some(axis) => Err(file.blame_count(axis, Error::input(format!(
            "this depends on `{vary}`, so a pad would change the work; vary a size that only the indices use, such as one that you add as `ld = \"{vary}\"`"
        )))),
        None => Ok(Some(workload)),
    }
}

/// The least count of elements that makes a multiple of `align` bytes.
fn unit(align: u64, element: u64) -> u64 {
    (1..=align).find(|count| (count * element).is_multiple_of(align)).unwrap_or(align)
}

/// In elements: those that `pad` would try on a pitch of `value` elements, and those that align it.
fn pads(value: u64, element: u64, align: u64) -> BTreeSet<u64> {
    let unit = unit(align, element);
    let of_unit = |unit: u64| {
        let first = value.next_multiple_of(unit);
        // A size of 0 is a gap and no pitch, so it does not bound the pads.
        let pitch = first.checked_mul(element).filter(|&pitch| (1..1 << 62).contains(&pitch));
        let pads = race::pads(pitch.unwrap_or(4 * KIB), unit * element);
        pads.into_iter().map(move |pad| first - value + pad / element)
    };
    of_unit(1).chain(of_unit(unit)).collect()
}

impl Choices {
    /// With plain loads only. The arrays may take `memory` bytes.
    pub fn new(
        file: &KernelFile,
        size @ (vary, value): (&str, u64),
        align: u64,
        target: &'static Target,
        memory: u64,
    ) -> Result<Self> {
        let given = file.workload(target)?;
        let mut layout = Layout::of(file, std::slice::from_ref(&given), memory)?;
        // An index may divide the size, so that the smallest pads change nothing.
        let (mut elements, mut least) = (BTreeSet::new(), None);
        for pad in (0..=12).map(|power| 1 << power) {
            let other = padded(file, size, pad, &given, target)?;
            let pairs = other.iter().flat_map(|own| own.accesses.iter().zip(&given.accesses));
            elements.extend(pairs.filter(|(a, b)| a != b).map(|(own, _)| own.bytes));
            least = least.or((!elements.is_empty()).then_some(pad));
        }
        let (Some(&element), Some(&widest)) = (elements.first(), elements.last()) else {
            return Err(Error::input(format!(
                "{}: no pad of `{vary}` gives other addresses within the limits; vary a size that an index uses",
                file.name
            )));
        };
        let mut all = &pads(value, element, align) | &pads(value, widest, 1);
        all.extend(least);
        let (mut pads, mut workloads, mut warnings) = (vec![0], vec![given], Vec::new());
        for pad in all {
            let workload = padded(file, size, pad, &workloads[0], target)?;
            let Some(workload) = workload.filter(|own| !workloads.contains(own)) else { continue };
            workloads.push(workload);
            match Layout::of(file, &workloads, memory) {
                Ok(larger) => layout = larger,
                Err(error) if pads.len() == 1 => return Err(error),
                Err(_) => {
                    warnings.push(format!(
                        "memory holds no pad of {pad} or more, so none such is tried"
                    ));
                    break;
                }
            }
            pads.push(pad);
        }
        let (unit, variants) = (unit(align, element), vec![Variant::PLAIN]);
        Ok(Self {
            file: file.clone(),
            value,
            element,
            unit,
            pads,
            workloads,
            variants,
            layout,
            warnings,
        })
    }

    /// Ascending from the kernel as it is given.
    pub fn all(&self) -> Vec<Choice> {
        let with = |&pad| (0..self.variants.len()).map(move |variant| Choice { pad, variant });
        self.pads.iter().flat_map(with).collect()
    }

    pub fn is_aligned(&self, choice: Choice) -> bool {
        choice.pad == 0 || (self.value + choice.pad).is_multiple_of(self.unit)
    }

    pub fn workload(&self, Choice { pad, variant }: Choice) -> Workload {
        let workload = self.workloads[self.pads.partition_point(|&own| own < pad)].clone();
        self.layout.place(self.file.with_bits(workload, self.variants[variant]))
    }

    pub fn given(&self) -> Workload {
        self.workload(Choice::default())
    }
}
