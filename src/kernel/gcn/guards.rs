//! gfx12's waits after SGPR writes (RDNA 4 manual, "Data Dependency Resolution"). Once a VALU has
//! read either SGPR of a pair, a later write to the pair must be waited for before it is read.

use std::collections::BTreeSet;

pub const SALU_WRITE_DONE: &str = "s_wait_alu 0xfffe";
/// Covers SGPRs and VCC.
const VALU_WRITE_DONE: &str = "s_wait_alu 0xf1fd";
const VCC_PAIR: u32 = 53;

/// One kernel, with a wait after each write to a pair that a VALU reads anywhere in it.
pub fn guarded(kernel: &str) -> String {
    let vector = kernel.lines().filter_map(Instruction::parse).filter(|line| line.is_vector);
    let exposed: BTreeSet<u32> = vector.flat_map(|line| line.reads).collect();
    let guard = |line: &str| {
        let instruction = Instruction::parse(line)?;
        instruction.writes.iter().find(|pair| exposed.contains(pair))?;
        Some(if instruction.is_vector { VALU_WRITE_DONE } else { SALU_WRITE_DONE })
    };
    let with_guard = |line: &str| match guard(line) {
        Some(wait) => format!("{line}\n    {wait}\n"),
        None => format!("{line}\n"),
    };
    kernel.lines().map(with_guard).collect()
}

/// An ALU instruction, by the SGPR pairs that it names.
struct Instruction {
    is_vector: bool,
    writes: Vec<u32>,
    reads: Vec<u32>,
}

impl Instruction {
    fn parse(line: &str) -> Option<Self> {
        let (mnemonic, operands) = line.split(';').next()?.trim().split_once(' ')?;
        let (unit, name) = mnemonic.split_once('_')?;
        let results = match unit {
            "v" if name.contains("_co_") => 2,
            // A comparison sets only SCC, and a scalar load has a counter of its own.
            "s" if name.starts_with("cmp") || name.starts_with("load") => 0,
            "s" | "v" => 1,
            _ => return None,
        };
        let mut operands = operands.split(',').map(|operand| pair(operand.trim()));
        let writes = operands.by_ref().take(results).flatten().collect();
        Some(Self { is_vector: unit == "v", writes, reads: operands.flatten().collect() })
    }
}

/// Of `s7`, `s[6:7]` or VCC.
fn pair(operand: &str) -> Option<u32> {
    if operand.starts_with("vcc") {
        return Some(VCC_PAIR);
    }
    let first = operand.strip_prefix('s')?.trim_start_matches('[').split(':').next()?;
    Some(first.parse::<u32>().ok()? / 2)
}
