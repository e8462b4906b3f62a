//! HIP source for use outside setclash: the `ldcg.h` header, and one program for a sequence.

use super::Variant;
use super::template::fill;
use crate::cache::{Geometry, PAGE, TARGETS, Target};
use crate::error::{Error, Result};
use crate::limits;
use crate::pattern::Sequence;
use crate::units::Bytes;

pub const HEADER_NAME: &str = "ldcg.h";

/// Each modifier's bit in the cache-policy operand of LLVM's buffer intrinsics.
const POLICY_BITS: [(&str, u32); 6] =
    [("glc", 1), ("slc", 2), ("dlc", 4), ("sc0", 1), ("nt", 2), ("sc1", 16)];
/// Word 3 of a buffer descriptor: DATA_FORMAT 32.
const GFX9_FORMAT: u32 = 4 << 15;
/// The same on RDNA2: a 32-bit FORMAT, RESOURCE_LEVEL 1, and OOB_SELECT for raw buffers.
const RDNA_FORMAT: u32 = 20 << 12 | 1 << 24 | 3 << 28;

pub fn header() -> String {
    let branch = |target: &'static Target| {
        let format = if target.gcn()?.rdna { RDNA_FORMAT } else { GFX9_FORMAT };
        let bits: Vec<&str> = Variant::l2(target).bits().collect();
        let policy: u32 =
            POLICY_BITS.iter().filter(|(name, _)| bits.contains(name)).map(|(_, bit)| bit).sum();
        Some(format!(
            "#elif defined(__{}__)\n#define SETCLASH_LDCG_BITS \"{}\"\n#define SETCLASH_LDCG_POLICY {policy}\n#define SETCLASH_LDCG_FORMAT {format:#010x}\n",
            target.name,
            bits.join(" ")
        ))
    };
    fill(include_str!("ldcg.h"), &[("targets", TARGETS.iter().filter_map(branch).collect())])
}

/// Where, and with which loads, sequences run.
pub struct Standalone {
    pub target: &'static Target,
    pub variant: Variant,
    pub geometry: Geometry,
    pub bank: u64,
    pub set: u64,
}

impl Standalone {
    /// A whole program, to be saved as `file`.
    pub fn program(&self, sequence: &Sequence, file: &str) -> Result<String> {
        let Geometry { size, line, banks, ways, interleave } = self.geometry;
        let offsets = self.geometry.colliding(self.bank, self.set, sequence.names.len() as u32)?;
        let buffer_bytes = offsets.last().unwrap_or(&0) + line;
        if buffer_bytes > limits::BUFFER {
            return Err(Error::input(format!(
                "{} lines of one set span more than the limit of {}; use fewer names, or a smaller --size",
                offsets.len(),
                Bytes(limits::BUFFER)
            )));
        }
        let tokens: Vec<String> = sequence.items.iter().map(|item| sequence.token(item)).collect();
        let loads = sequence.accesses().zip(&tokens).enumerate().map(|(place, (access, token))| {
            format!(
                "    load(buffer + {:#010x}, &cycles[{place}]);  // {token}\n",
                offsets[access.line]
            )
        });
        let names = tokens.chunks(8).map(|row| format!("        \"{}\",\n", row.join("\", \"")));
        let expectation = sequence.check.map(|check| {
            format!("//\n// Hits that the sequence's comment expects: {}", check.hits)
        });
        let words = [
            ("target", self.target.name.to_owned()),
            ("variant", self.variant.to_string()),
            ("bits", self.variant.bits().flat_map(|bit| [" ", bit]).collect()),
            ("file", file.to_owned()),
            ("bank", self.bank.to_string()),
            ("set", self.set.to_string()),
            (
                "geometry",
                format!(
                    "--size {size} --line {line} --banks {banks} --ways {ways} --interleave {interleave}"
                ),
            ),
            ("expectation", expectation.unwrap_or_default()),
            ("count", tokens.len().to_string()),
            ("buffer_bytes", format!("{buffer_bytes:#x}")),
            ("page_bytes", format!("{PAGE:#x}")),
            ("loads", loads.collect()),
            ("names", names.collect()),
        ];
        Ok(fill(include_str!("standalone.hip"), &words))
    }
}
