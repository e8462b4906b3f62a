//! `setclash emit --kernel`: the kernel that `tune` runs for a kernel file, and how it is launched.

use serde::Serialize;

use crate::cache::Target;
use crate::error::Result;
use crate::kernel::{self, Outline, Role, Variant};
use crate::limits;
use crate::pattern::{KernelFile, Layout};

#[derive(Serialize)]
pub struct Emitted {
    /// It starts with the other fields, as comments.
    pub assembly: String,
    grid: [u32; 3],
    block: [u32; 3],
    /// The bytes that it needs.
    buffer: u64,
    arrays: Vec<Array>,
    /// The arguments that follow the three addresses.
    values: Vec<u32>,
}

#[derive(Serialize)]
struct Array {
    name: String,
    /// Of index 0.
    offset: u64,
}

impl Emitted {
    /// `variant` goes on the accesses that say `load`.
    pub fn new(file: &KernelFile, target: &'static Target, variant: Variant) -> Result<Self> {
        let workload = file.with_bits(file.workload(target)?, variant);
        let layout = Layout::of(file, std::slice::from_ref(&workload), limits::BUFFER)?;
        let (outline, values) = Outline::of(&layout.place(workload), target);
        let ([grid, block], buffer) = (outline.shape(target), layout.bytes);
        let arrays =
            Vec::from_iter(layout.arrays.into_iter().map(|(name, offset)| Array { name, offset }));

        // The parser has let through only names, numbers and signs, so no access can end its comment.
        let accesses = file.accesses.iter().enumerate();
        let mut notes =
            Vec::from_iter(accesses.map(|(nth, own)| format!("Access {nth}: {}", own.value.text)));
        notes.push(format!(
            "Launch a grid of {grid:?} with blocks of {block:?}, on a buffer of {buffer} bytes."
        ));
        notes.extend(
            arrays
                .iter()
                .map(|own| format!("Index 0 of `{}` is at byte {}.", own.name, own.offset)),
        );
        notes.extend(
            values
                .chunks(8)
                .enumerate()
                .map(|(row, own)| format!("Values from {}: {own:?}", 8 * row)),
        );
        let start = if target.gcn().is_some() { ";" } else { "//" };
        let notes: String = notes.iter().map(|note| format!("{start} {note}\n")).collect();
        let assembly = notes + "\n" + &kernel::generated_source(&outline, target, Role::Timed);
        Ok(Self { assembly, grid, block, buffer, arrays, values })
    }
}
