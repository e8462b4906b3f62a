//! GCN and RDNA assembly. The files beside this one are the text; this fills in what differs by target.

pub mod operation;

use super::template::fill;
use super::{Kernel, Role, Variant};
use crate::cache::{Gcn, Target};
use crate::pattern::{FILL_BIAS, Operation, TABLE_WORDS};
use operation::{LOADS_DONE, Operands, RDNA_STORES_DONE};

const VGPRS: u32 = 12;
const SGPRS: u32 = 28;
/// VCC, FLAT_SCRATCH and XNACK_MASK, which the metadata counts and the descriptor's directive does not.
const RESERVED_SGPRS: u32 = 6;
const TABLE_BYTES: usize = 4 * TABLE_WORDS;

const OPERANDS: Operands =
    Operands { address: "v[4:5]", loaded: "v6", stored: "v7", added: "v8", returned: "v9" };

type Words = Vec<(&'static str, String)>;

/// Pieces that several kernels share.
const PIECES: [(&str, &str); 6] = [
    ("entry", include_str!("entry.s")),
    ("arguments", include_str!("arguments.s")),
    ("copy_in", include_str!("copy_in.s")),
    ("copy_out", include_str!("copy_out.s")),
    ("timed", include_str!("timed.s")),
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
    ("stores_done", LOADS_DONE),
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
    ("stores_done", RDNA_STORES_DONE),
    ("padding", "s_code_end"),
    ("padding_words", "64"),
];

pub fn source(target: &Target, isa: &Gcn, variant: Variant, role: Role) -> String {
    let mut words = target_words(target, isa);
    words.extend(access_words(Operation::load(variant), target));
    words.push(("contents", format!("variant {variant}")));
    file(words, &Kernel::OF_A_VARIANT, variant, role)
}

pub fn mixed_source(target: &'static Target, isa: &Gcn, role: Role) -> String {
    let (mut words, table) = (target_words(target, isa), Operation::table(target));
    let body = |(index, &operation): (usize, &Operation)| {
        let own = [
            ("index", index.to_string()),
            ("next", (index + 1).to_string()),
            ("operation", operation.to_string()),
        ];
        fill(
            include_str!("mixed_operation.s"),
            &[&words[..], &own, &access_words(operation, target)].concat(),
        )
    };
    let bodies = table.iter().enumerate().map(body).collect();
    words.extend([
        ("contents", "each access with its own operation".to_owned()),
        ("operations", bodies),
        ("operation_count", table.len().to_string()),
    ]);
    file(words, &[Kernel::Mixed], Variant::PLAIN, role)
}

/// What timed.s puts between its readings of the clock.
fn access_words(operation: Operation, target: &Target) -> [(&'static str, String); 2] {
    let [access, done] =
        operation::instructions(operation, target, &OPERANDS).map(|lines| lines.join("\n    "));
    [("access", access), ("access_done", done)]
}

fn target_words(target: &Target, isa: &Gcn) -> Words {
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
        ("target", target.name.to_owned()),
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
    words
}

fn file(mut words: Words, kernels: &[Kernel], variant: Variant, role: Role) -> String {
    let mut parts = vec![fill(include_str!("header.s"), &words)];
    let mut metadata = String::new();
    for &kernel in kernels {
        let (body, lds_bytes) = match kernel {
            Kernel::Fill => (include_str!("fill.s"), 0),
            Kernel::Pave | Kernel::Stream(_) => unreachable!("they have a file of their own"),
            Kernel::Ring => (include_str!("ring.s"), TABLE_BYTES),
            Kernel::Mixed => (include_str!("mixed.s"), TABLE_BYTES),
            Kernel::Trace => (include_str!("trace.s"), TABLE_BYTES),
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
