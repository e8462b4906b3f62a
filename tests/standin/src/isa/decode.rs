//! From one line of LLVM's disassembly to an [`Instruction`].

use super::registers::parse_integer;
use super::{
    Condition, EXEC, Instruction, LaneFlag, Operand, Operation, Registers, SCC, VCC, control,
    scalar, vector,
};
use crate::cache_bits::CacheBits;
use crate::target::Target;

/// `None` if any part of the text is unknown: nothing is ignored.
pub(crate) fn decode(
    text: &str,
    offset: u64,
    wave_size: u32,
    target: &Target,
) -> Option<Instruction> {
    let words = Vec::from_iter(text.split([' ', ',']).filter(|word| !word.is_empty()));
    let (mut address_offset, mut cache_bits) = (0, CacheBits::default());
    let Shape { operation, destination, mask_destination, sources } = match &words[..] {
        [mnemonic, words @ ..] if mnemonic.starts_with("s_wait") => {
            Shape::new(control::wait(mnemonic, words, target)?, Operand::None, &[])
        }
        ["s_getreg_b32", result, words @ ..] => {
            let register = control::hardware_register(words, target)?;
            Shape::new(Operation::ReadRegister(register), Operand::parse(result)?, &[])
        }
        [mnemonic, words @ ..] => {
            let mut operands = Vec::new();
            for word in words {
                if let Some(bit) = CacheBits::spelt(word) {
                    cache_bits = cache_bits.with(bit);
                } else if let Some(value) = word.strip_prefix("offset:") {
                    address_offset = parse_integer(value)?;
                } else {
                    operands.push(Operand::parse(word)?);
                }
            }
            shape(&earlier_name(mnemonic), &operands, cache_bits, wave_size)?
        }
        [] => return None,
    };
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
        narrow_bytes: match &*earlier_name(words[0]) {
            "global_load_ubyte" | "global_store_byte" => Some(1),
            "global_load_ushort" | "global_store_short" => Some(2),
            _ => None,
        },
        cache_bits,
        reads,
        writes,
        branch_target: 0,
        offset,
        text: text.to_owned(),
    })
}

/// gfx11 renamed the memory instructions after their bits, and gfx12 the multiplication with a carry.
fn earlier_name(mnemonic: &str) -> String {
    let (stem, width) = mnemonic.rsplit_once('_').unwrap_or_default();
    let words =
        width.strip_prefix('b').and_then(|bits| bits.parse::<u32>().ok()).map(|bits| bits / 32);
    match (stem, words) {
        ("ds_load", _) => format!("ds_read_{width}"),
        ("ds_store", _) => format!("ds_write_{width}"),
        ("global_load", _) if width == "u8" => format!("{stem}_ubyte"),
        ("global_load", _) if width == "u16" => format!("{stem}_ushort"),
        ("global_store", _) if width == "b8" => format!("{stem}_byte"),
        ("global_store", _) if width == "b16" => format!("{stem}_short"),
        ("global_load" | "global_store" | "s_load", Some(1)) => format!("{stem}_dword"),
        ("global_load" | "global_store" | "s_load", Some(words)) => format!("{stem}_dwordx{words}"),
        ("global_atomic_add", _) if width == "u32" => stem.to_owned(),
        ("global_atomic_swap", Some(1)) => stem.to_owned(),
        _ => mnemonic.replace("v_mad_co_", "v_mad_"),
    }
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

fn shape(mnemonic: &str, operands: &[Operand], bits: CacheBits, wave_size: u32) -> Option<Shape> {
    use Operation as Op;
    let no_result = |operation, sources: &[Operand]| Shape::new(operation, Operand::None, sources);
    Some(match (mnemonic, operands) {
        ("s_endpgm", []) => no_result(Op::End, &[]),
        ("s_barrier", []) => no_result(Op::Barrier, &[]),
        // -1 is the workgroup's barrier.
        ("s_barrier_signal", [Operand::Constant(u64::MAX)]) => no_result(Op::SignalBarrier, &[]),
        ("s_barrier_wait", [Operand::Constant(u64::MAX | 0xffff)]) => {
            no_result(Op::AwaitBarrier, &[])
        }
        // Vega honours only three bits of the count.
        ("s_nop", &[Operand::Constant(extra)]) => no_result(Op::Nop((extra & 7) + 1), &[]),
        // The manuals give about 64 cycles for each count of the low seven bits.
        ("s_sleep", &[Operand::Constant(count @ 0..128)]) => no_result(Op::Sleep(64 * count), &[]),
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
            "global_load_ubyte"
            | "global_load_ushort"
            | "global_load_dword"
            | "global_load_dwordx2"
            | "global_load_dwordx4",
            &[result, address, base],
        ) => Shape::new(Op::GlobalLoad, result, &[address, base]),
        (
            "global_store_byte"
            | "global_store_short"
            | "global_store_dword"
            | "global_store_dwordx2"
            | "global_store_dwordx4",
            &[address, data, base],
        ) => no_result(Op::GlobalStore, &[address, base, data]),
        // LLVM prints a destination exactly when a modifier asks for the old value.
        ("global_atomic_add", &[address, data, base]) => {
            no_result(Op::GlobalAtomic(u32::wrapping_add), &[address, base, data])
        }
        ("global_atomic_add", &[result, address, data, base]) => {
            Shape::new(Op::GlobalAtomic(u32::wrapping_add), result, &[address, base, data])
        }
        ("global_atomic_swap", &[result, address, data, base]) => {
            Shape::new(Op::GlobalAtomic(|_, data| data), result, &[address, base, data])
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
        ("global_inv", []) => {
            let reaches_l0 = bits.shares_a_bit_with(CacheBits::WIDER_THAN_CU);
            // At system scope it reaches L2, which is not modelled.
            (!bits.shares_a_bit_with(CacheBits::SYSTEM))
                .then(|| no_result(Op::Invalidate(reaches_l0.then_some(0)), &[]))?
        }
        ("global_wb", []) => no_result(Op::WriteBack, &[]),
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
