//! A linked code object, read the way a loader reads it: by its program headers alone.

mod descriptor;
mod elf;
mod metadata;

use std::cell::OnceCell;

pub use descriptor::Descriptor;
pub(crate) use elf::{MAGIC, image_size};
pub use metadata::{Argument, Metadata};

use crate::fault::{Fault, Result, Rule};
use crate::kernel::Kernel;
use crate::llvm::{self, Line};
use crate::target::{TARGETS, Target};

/// The kernels of one `.hsaco`.
#[derive(Debug)]
pub struct CodeObject {
    image: Vec<u8>,
    /// The disassembly for wave32 and for wave64.
    listings: [OnceCell<Vec<Line>>; 2],
}

impl CodeObject {
    /// Reads the bytes of a linked `.hsaco` file.
    pub fn from_file(file: &[u8]) -> Result<Self> {
        elf::load(file).map(Self::from_image)
    }

    /// Takes a code object that a loader has already laid out in memory.
    pub(crate) fn from_image(image: Vec<u8>) -> Self {
        Self { image, listings: Default::default() }
    }

    pub(crate) fn image(&self) -> &[u8] {
        &self.image
    }

    /// The target named in the ELF header.
    pub fn target(&self) -> Result<&'static Target> {
        let machine = elf::machine(&self.image)?;
        TARGETS.iter().find(|target| target.elf_machine == machine).ok_or_else(|| {
            Fault::new(
                Rule::BadCodeObject,
                format!("the executor has no target with ELF machine {machine:#x}"),
            )
        })
    }

    /// What the metadata note says about each kernel.
    pub fn metadata(&self) -> Result<Vec<Metadata>> {
        metadata::parse(elf::metadata_note(&self.image)?)
    }

    /// Decodes a kernel, and checks all that can be checked without running it.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let missing = |what: String| Fault::new(Rule::BadCodeObject, format!("it has no {what}"));
        let target = self.target()?;
        let metadata = self.metadata()?.into_iter().find(|kernel| kernel.name == name);
        let metadata = metadata.ok_or_else(|| missing(format!("metadata for {name}")))?;
        let symbol =
            elf::symbols(&self.image)?.into_iter().find(|(symbol, _)| *symbol == metadata.symbol);
        let (_, address) = symbol.ok_or_else(|| missing(format!("symbol {}", metadata.symbol)))?;
        let descriptor = Descriptor::read(&self.image, address, target)?;
        let (code_start, code) = elf::code(&self.image)?;
        let cached = &self.listings[descriptor.wave_size as usize / 64];
        let listing = match cached.get() {
            Some(listing) => listing,
            None => {
                let listing = llvm::disassemble(code, target, descriptor.wave_size)?;
                cached.get_or_init(|| listing)
            }
        };
        let entry = descriptor.entry.wrapping_sub(code_start);
        Kernel::decode(target, metadata, descriptor, listing, entry)
    }

    /// The name of the kernel whose descriptor lies `offset` bytes into the image.
    pub(crate) fn kernel_name_at(&self, offset: u64) -> Result<String> {
        let symbols = elf::symbols(&self.image)?;
        let mut here = symbols.iter().filter(|(_, address)| *address == offset);
        here.find_map(|(name, _)| name.strip_suffix(".kd")).map(str::to_owned).ok_or_else(|| {
            Fault::new(
                Rule::BadLaunch,
                format!("no kernel descriptor lies at {offset:#x} of the code object"),
            )
        })
    }
}
