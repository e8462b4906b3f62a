//! The 64 bytes from which the command processor sets a wave up. LLVM's AMDGPUUsage gives the
//! layout, under "Kernel Descriptor" and "Initial Kernel Execution State".

use super::elf::number;
use crate::fault::{Result, require};
use crate::isa::TTMP9;
use crate::target::Target;

/// What a kernel descriptor asks of the hardware.
#[derive(Clone, Debug)]
pub struct Descriptor {
    /// Bytes of LDS for each workgroup.
    pub lds_size: u32,
    /// Bytes of arguments.
    pub kernarg_size: u32,
    /// Lanes of a wave.
    pub wave_size: u32,
    /// VGPRs that the kernel may name.
    pub vgprs: u32,
    /// SGPRs that the kernel may name, which leaves out those behind VCC and its like.
    pub sgprs: u32,
    /// RDNA's WGP mode.
    pub(crate) spans_two_units: bool,
    /// Where the first instruction lies in the image.
    pub(crate) entry: u64,
    /// The SGPR pair that receives the address of the arguments.
    pub(crate) kernarg_sgpr: Option<usize>,
    /// The SGPRs that receive the workgroup's x, y and z.
    pub(crate) workgroup_id_sgprs: [Option<usize>; 3],
    /// How many VGPRs, from v0 on, receive work-item ids.
    pub(crate) work_item_id_vgprs: usize,
}

/// SGPRs taken by the private segment buffer, dispatch pointer, queue pointer, argument pointer,
/// dispatch id, flat scratch and private segment size: the order of their enable bits.
const USER_SGPRS: [usize; 7] = [4, 2, 2, 2, 2, 2, 1];
const KERNARG_BIT: usize = 3;

fn field(word: u64, lowest: usize, bits: usize) -> u32 {
    (word >> lowest & ((1 << bits) - 1)) as u32
}

impl Descriptor {
    pub(super) fn read(image: &[u8], address: u64, target: &Target) -> Result<Self> {
        require!(
            address.is_multiple_of(64),
            BadCodeObject,
            "the descriptor is not aligned to 64 bytes"
        );
        let word = |offset| number(image, address + offset, 4);
        let (rsrc3, rsrc1, rsrc2, properties) = (word(44)?, word(48)?, word(52)?, word(56)?);
        let entry = address.wrapping_add(number(image, address + 16, 8)?);
        require!(
            entry.is_multiple_of(256),
            BadCodeObject,
            "the first instruction is not aligned to 256 bytes"
        );
        let wave_size = 64 >> field(properties, 10, 1);
        require!(
            wave_size == 64 || target.has_wave32,
            BadCodeObject,
            "{} has no wave32",
            target.name
        );
        require!(
            word(4)? == 0 && field(rsrc2, 0, 1) == 0,
            BadCodeObject,
            "the executor has no scratch memory"
        );

        let enabled = |bit: usize| field(properties, bit, 1) == 1;
        let sgprs_before =
            |end| (0..end).filter(|&bit| enabled(bit)).map(|bit| USER_SGPRS[bit]).sum::<usize>();
        let user_sgprs = field(rsrc2, 1, 5) as usize;
        require!(
            user_sgprs >= sgprs_before(USER_SGPRS.len()),
            BadCodeObject,
            "{user_sgprs} user SGPRs cannot hold the values that the descriptor enables"
        );
        let mut system_sgprs = user_sgprs..;
        let workgroup_id_sgprs = match target.has_ids_in_ttmps {
            true => [Some(TTMP9), None, None],
            false => [7, 8, 9]
                .map(|bit| if field(rsrc2, bit, 1) == 1 { system_sgprs.next() } else { None }),
        };
        require!(
            wave_size == 64 || system_sgprs.start >= target.least_initial_sgprs,
            BadCodeObject,
            "a wave32 starts with {} SGPRs set, and {} needs {}",
            system_sgprs.start,
            target.name,
            target.least_initial_sgprs
        );

        let mut vgprs = (field(rsrc1, 0, 6) + 1) * target.vgpr_granule * (64 / wave_size);
        let work_item_id_vgprs =
            if target.packs_work_item_ids { 1 } else { field(rsrc2, 11, 2) as usize + 1 };
        if target.unified_vgprs {
            let first_accumulator = (field(rsrc3, 0, 6) + 1) * 4;
            vgprs = vgprs.min(first_accumulator);
        }
        Ok(Self {
            lds_size: word(0)? as u32,
            kernarg_size: word(8)? as u32,
            wave_size,
            vgprs,
            sgprs: target
                .reserved_sgprs
                .map_or(106, |reserved| ((field(rsrc1, 6, 4) + 1) * 8 - reserved).min(102)),
            spans_two_units: target.has_wave32 && field(rsrc1, 29, 1) == 1,
            entry,
            kernarg_sgpr: enabled(KERNARG_BIT).then(|| sgprs_before(KERNARG_BIT)),
            workgroup_id_sgprs,
            work_item_id_vgprs,
        })
    }
}
