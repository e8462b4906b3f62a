//! From one line of LLVM's disassembly to an [`Instruction`].

use super::registers::parse_integer;
use super::{
    Condition, Counts, EXEC, Instruction, LaneFlag, Operand, Operation, Registers, SCC, VCC,
    scalar, vector,
};
use crate::target::CacheBits;

/// `None` if any part of the text is unknown: nothing is ignored.
pub(crate) fn decode(text: &str, offset: u64, wave_size: u32) -> Option<Instruction> {
    let mut words = text.split([' ', ',']).filter(|word| !word.is_empty());
    let mnemonic = words.next()?;
    let mut operands = Vec::new();
    let (mut address_offset, mut cache_bits, mut counts) =
        (0, CacheBits::default(), Counts::default());
    for word in words {
        let count = |counter: &str| {
            word.strip_prefix(counter)?.trim_matches(['(', ')']).parse::<usize>().ok()
        };
        if let Some(bit) = CacheBits::named(word) {
            cache_bits = cache_bits.with(bit);
        } else if let Some(value) = word.strip_prefix("offset:") {
            address_offset = parse_integer(value)?;
        } else if let Some(left) = count("vmcnt") {
            counts.vm = Some(left);
        } else if let Some(left) = count("lgkmcnt") {
            counts.lgkm = Some(left);
        } else if count("expcnt").is_none() {
            // `expcnt` covers exports and GDS, which are unknown here, so it never has to wait.
            operands.push(Operand::parse(word)?);
        }
    }

    let Shape { operation, destination, mask_destination, sources } =
        shape(mnemonic, &operands, counts, cache_bits, wave_size)?;
    let mut reads =
        sources.iter().fold(Registers::default(), |set, source| set.with(source.registers()));
    let mut writes = destination.registers().with(mask_destination.registers());
    if let Operation::Scalar(function) | Operation::SaveExec(function) = operation {
        if function.reads_scc {
            reads = reads.with(Registers::only(SCC));
        }
        if function.writes_scc {
            writes = writes.with(Registers::only(SCC));
        }
    }
    Some(Instruction {
        operation,
        destination,
        mask_destination,
        sources,
        address_offset,
        cache_bits,
        reads,
        writes,
        branch_target: 0,
        offset,
        text: text.to_owned(),
    })
}

/// An operation, with its operands sorted by role.
struct Shape {
    operation: Operation,
    destination: Operand,
    mask_destination: Operand,
    sources: [Operand; 3],
}

impl Shape {
    fn new(operation: Operation, destination: Operand, sources: &[Operand]) -> Self {
        let sources =
            std::array::from_fn(|index| sources.get(index).copied().unwrap_or(Operand::None));
        Self { operation, destination, mask_destination: Operand::None, sources }
    }

    fn with_mask(self, mask_destination: Operand) -> Self {
        Self { mask_destination, ..self }
    }
}

fn shape(
    mnemonic: &str,
    operands: &[Operand],
    counts: Counts,
    bits: CacheBits,
    wave_size: u32,
) -> Option<Shape> {
    use Operation as Op;
    let no_result = |operation, sources: &[Operand]| Shape::new(operation, Operand::None, sources);
    Some(match (mnemonic, operands) {
        ("s_endpgm", []) => no_result(Op::End, &[]),
        ("s_barrier", []) => no_result(Op::Barrier, &[]),
        // Vega honours only three bits of the count.
        ("s_nop", &[Operand::Constant(extra)]) => no_result(Op::Nop((extra & 7) + 1), &[]),
        ("s_waitcnt", []) => no_result(Op::Wait(counts), &[]),
        ("s_waitcnt_vscnt", &[Operand::None, Operand::Constant(left)]) => {
            no_result(Op::Wait(Counts { vs: Some(left as usize), ..counts }), &[])
        }
        ("s_branch", [_]) => no_result(Op::Branch(Condition::Always), &[]),
        (_, [_]) if mnemonic.starts_with("s_cbranch_") => {
            let (condition, tested) = branch_condition(mnemonic, wave_size)?;
            no_result(Op::Branch(condition), &[tested])
        }
        ("s_memtime", &[result]) => Shape::new(Op::ReadClock, result, &[]),
        (
            "s_load_dword" | "s_load_dwordx2" | "s_load_dwordx4" | "s_load_dwordx8"
            | "s_load_dwordx16",
            &[result @ Operand::Scalar { .. }, base, offset],
        ) => Shape::new(Op::ScalarLoad, result, &[base, offset]),
        (
            "global_load_dword" | "global_load_dwordx2" | "global_load_dwordx4",
            &[result, address, base],
        ) => Shape::new(Op::GlobalLoad, result, &[address, base]),
        // Wider stores have a hazard of their own, which is not modelled, so they stay unknown.
        ("global_store_dword" | "global_store_dwordx2", &[address, data, base]) => {
            no_result(Op::GlobalStore, &[address, base, data])
        }
        // LLVM prints a destination exactly when `glc` or `sc0` asks for the old value.
        ("global_atomic_add", &[address, data, base]) => {
            no_result(Op::GlobalAtomicAdd, &[address, base, data])
        }
        ("global_atomic_add", &[result, address, data, base]) => {
            Shape::new(Op::GlobalAtomicAdd, result, &[address, base, data])
        }
        // `_vol` is LLVM's acquire fence for all global memory, so every line counts as volatile.
        ("buffer_wbinvl1" | "buffer_wbinvl1_vol" | "buffer_gl0_inv", []) => {
            no_result(Op::Invalidate(Some(0)), &[])
        }
        ("buffer_gl1_inv", []) => no_result(Op::Invalidate(Some(1)), &[]),
        // Below device scope it does nothing, unless a workgroup is split over compute units.
        ("buffer_inv", []) => {
            no_result(Op::Invalidate(bits.shares_a_bit_with(CacheBits::SC1).then_some(0)), &[])
        }
        ("ds_read_b32" | "ds_read_b64" | "ds_read_b128", &[result, address]) => {
            Shape::new(Op::LdsRead, result, &[address])
        }
        ("ds_write_b32" | "ds_write_b64" | "ds_write_b128", [_, _]) => {
            no_result(Op::LdsWrite, operands)
        }
        ("ds_add_u32", [_, _]) => no_result(Op::LdsAdd, operands),
        ("v_readfirstlane_b32", &[result, source @ Operand::Vector { .. }]) => {
            Shape::new(Op::ReadFirstLane, result, &[source])
        }
        ("s_and_saveexec_b32" | "s_and_saveexec_b64", &[saved, mask]) => {
            let exec = Operand::Scalar { first: EXEC, count: saved.count() };
            let function = scalar::function(&mnemonic.replace("_saveexec", ""))?;
            Shape::new(Op::SaveExec(function), saved, &[mask, exec]).with_mask(exec)
        }
        (_, [_, _]) if mnemonic.starts_with("s_cmp_") => {
            no_result(Op::Scalar(scalar::function(mnemonic)?), operands)
        }
        (_, [result, sources @ ..]) if mnemonic.starts_with("s_") => {
            Shape::new(Op::Scalar(scalar::function(mnemonic)?), *result, sources)
        }
        (_, [first, second, rest @ ..]) => {
            let function = vector::function(mnemonic)?;
            let operation = Op::Vector(function);
            match function.flag {
                LaneFlag::None => Shape::new(operation, *first, &operands[1..]),
                LaneFlag::Comparison => no_result(operation, &operands[1..]).with_mask(*first),
                LaneFlag::Carry | LaneFlag::Wrapped => {
                    Shape::new(operation, *first, rest).with_mask(*second)
                }
            }
        }
        _ => return None,
    })
}

fn branch_condition(mnemonic: &str, wave_size: u32) -> Option<(Condition, Operand)> {
    let scc = Operand::Scalar { first: SCC, count: 1 };
    let [vcc, exec] = [VCC, EXEC].map(|first| Operand::lane_mask(first, wave_size));
    Some(match mnemonic.strip_prefix("s_cbranch_")? {
        "scc0" => (Condition::Zero, scc),
        "scc1" => (Condition::NonZero, scc),
        "vccz" => (Condition::Zero, vcc),
        "vccnz" => (Condition::NonZero, vcc),
        "execz" => (Condition::Zero, exec),
        "execnz" => (Condition::NonZero, exec),
        _ => return None,
    })
}
