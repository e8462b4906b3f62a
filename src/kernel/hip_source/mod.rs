//! HIP source for use outside setclash: the `ldcg.h` header, and one program for a sequence.

mod standalone;

pub use standalone::Standalone;

use super::Variant;
use super::template::fill;
use crate::cache::{TARGETS, Target};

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
