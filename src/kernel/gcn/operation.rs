//! The instructions of one operation, for the kernels and for inline assembly in HIP.

use crate::cache::Target;
use crate::pattern::{Kind, Operation};

pub const LOADS_DONE: &str = "s_waitcnt vmcnt(0)";
pub const RDNA_STORES_DONE: &str = "s_waitcnt_vscnt null, 0";

/// How the text names its registers.
pub struct Operands {
    pub address: &'static str,
    pub loaded: &'static str,
    pub stored: &'static str,
    /// What an atomic adds.
    pub added: &'static str,
    /// The old value, for an atomic whose bits ask for it.
    pub returned: &'static str,
}

/// What starts `operation`, and the waits after which it is complete.
pub fn instructions(
    operation: Operation,
    target: &Target,
    operands: &Operands,
) -> [Vec<String>; 2] {
    let Operands { address, loaded, stored, added, returned } = operands;
    let Operation { kind, variant } = operation;
    let bits: String = variant.bits().flat_map(|bit| [" ", bit]).collect();
    let is_rdna = target.gcn().is_some_and(|isa| isa.rdna);
    let stores_done = if is_rdna { RDNA_STORES_DONE } else { LOADS_DONE };
    let one = |access: String, wait: &str| [vec![access + &bits], vec![wait.to_owned()]];
    let lines = |lines: &[&str]| lines.iter().map(|&line| line.to_owned()).collect();
    match kind {
        Kind::Load => one(format!("global_load_dword {loaded}, {address}, off"), LOADS_DONE),
        Kind::Store => one(format!("global_store_dword {address}, {stored}, off"), stores_done),
        Kind::Atomic if variant.bits().any(|bit| matches!(bit, "glc" | "sc0")) => {
            one(format!("global_atomic_add {returned}, {address}, {added}, off"), LOADS_DONE)
        }
        Kind::Atomic => one(format!("global_atomic_add {address}, {added}, off"), stores_done),
        // The farther cache first, as in LLVM's fences. RDNA 2's manual leaves the counter unclear.
        Kind::InvalidateL1 if is_rdna => {
            [lines(&["buffer_gl1_inv", "buffer_gl0_inv"]), lines(&[LOADS_DONE, stores_done])]
        }
        // The targets with scope bits have no `buffer_wbinvl1`.
        Kind::InvalidateL1 if target.cache_bits.contains(&"sc1") => {
            one("buffer_inv sc1".to_owned(), LOADS_DONE)
        }
        Kind::InvalidateL1 => one("buffer_wbinvl1".to_owned(), LOADS_DONE),
        Kind::Prefetch | Kind::Discard | Kind::Release => {
            unreachable!("no AMD target's table has {kind}")
        }
    }
}
