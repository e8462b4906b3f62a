//! GCN and RDNA assembly. The files beside this one are the text; this fills in what differs by target.

use super::template::fill;
use super::{Kernel, Role, Variant};
use crate::cache::{Gcn, Target};
use crate::pattern::{FILL_BIAS, TABLE_WORDS};

const VGPRS: u32 = 12;
const SGPRS: u32 = 28;
/// VCC, FLAT_SCRATCH and XNACK_MASK, which the metadata counts and the descriptor's directive does not.
const RESERVED_SGPRS: u32 = 6;
const TABLE_BYTES: usize = 4 * TABLE_WORDS;

/// Pieces that several kernels share.
const PIECES: [(&str, &str); 5] = [
    ("entry", include_str!("entry.s")),
    ("arguments", include_str!("arguments.s")),
    ("copy_in", include_str!("copy_in.s")),
    ("copy_out", include_str!("copy_out.s")),
    ("timed_load", include_str!("timed_load.s")),
];

const GFX9_WORDS: [(&str, &str); 11] = [
    ("wave", "64"),
    ("mask", "b64"),
    ("exec", "exec"),
    ("vcc", "vcc"),
    ("first_lane", "s[10:11]"),
    ("all_lanes", "s[16:17]"),
    ("carry", "s[22:23]"),
    ("add", "v_add_u32"),
    ("stores_done", "s_waitcnt vmcnt(0)"),
    ("padding", "s_nop 0"),
    ("padding_words", "256"),
];

const RDNA_WORDS: [(&str, &str); 11] = [
    ("wave", "32"),
    ("mask", "b32"),
    ("exec", "exec_lo"),
    ("vcc", "vcc_lo"),
    ("first_lane", "s10"),
    ("all_lanes", "s16"),
    ("carry", "s22"),
    ("add", "v_add_nc_u32"),
    ("stores_done", "s_waitcnt_vscnt null, 0"),
    ("padding", "s_code_end"),
    ("padding_words", "64"),
];

pub fn source(target: &str, isa: &Gcn, variant: Variant, role: Role) -> String {
    let valu_sgpr_wait = match isa.valu_sgpr_wait {
        0 => String::new(),
        states => format!("s_nop {}  ; a VALU wrote s20, and one is about to read it", states - 1),
    };
    let target_directive = match (isa.rdna, isa.unified_vgprs) {
        (true, _) => ".amdhsa_wavefront_size32 1".to_owned(),
        (_, true) => format!(".amdhsa_accum_offset {VGPRS}"),
        _ => String::new(),
    };
    let mut words = vec![
        ("target", target.to_owned()),
        ("variant", variant.to_string()),
        ("bits", variant.bits().flat_map(|bit| [" ", bit]).collect()),
        ("bias", format!("{FILL_BIAS:#x}")),
        ("sum_address", TABLE_BYTES.to_string()),
        ("vgprs", VGPRS.to_string()),
        ("sgprs", SGPRS.to_string()),
        ("sgprs_with_reserved", (SGPRS + RESERVED_SGPRS).to_string()),
        ("valu_sgpr_wait", valu_sgpr_wait),
        ("target_directive", target_directive),
    ];
    let spelling = if isa.rdna { RDNA_WORDS } else { GFX9_WORDS };
    words.extend(PIECES.iter().chain(&spelling).map(|&(name, text)| (name, text.to_owned())));

    let mut parts = vec![fill(include_str!("header.s"), &words)];
    let mut metadata = String::new();
    for kernel in Kernel::OF_A_VARIANT {
        let (body, lds_bytes) = match kernel {
            Kernel::Fill => (include_str!("fill.s"), 0),
            Kernel::Ring => (include_str!("ring.s"), TABLE_BYTES),
            Kernel::Trace | Kernel::Mixed => (include_str!("trace.s"), TABLE_BYTES),
            Kernel::Evict => (include_str!("evict.s"), TABLE_BYTES + 4),
        };
        let workgroup = kernel.gcn_workgroup();
        let own = [
            ("kernel", kernel.name().to_owned()),
            ("symbol", kernel.symbol(variant, role)),
            ("workgroup", workgroup.to_string()),
            ("row_bytes", (4 * workgroup).to_string()),
            ("lds_bytes", lds_bytes.to_string()),
        ];
        let words = [&words[..], &own].concat();
        parts.push(fill(body, &words) + &fill(include_str!("descriptor.s"), &words));
        metadata += &fill(include_str!("metadata.yaml"), &words);
    }
    words.push(("kernels", metadata));
    parts.push(fill(include_str!("footer.s"), &words));
    parts.join("\n")
}

pub fn mixed_source(target: &'static Target, _role: Role) -> String {
    format!(".error \"no mixed kernel for {}\"", target.name)
}
