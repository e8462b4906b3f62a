//! GCN and RDNA assembly. The files beside this one are the text; this fills in what differs by target.

mod clock;
pub mod dialect;
mod generated;
pub mod guards;
pub mod operation;
mod stream;

use super::abi::{DIE_SHIFT, POLLS};
use super::template::fill;
use super::{Kernel, Outline, Role, Variant};
use crate::cache::{Gcn, Target};
use crate::pattern::{FILL_BIAS, Operation, REFILL_STEP, Survey, TABLE_WORDS};
use dialect::Dialect;
use operation::Operands;

const VGPRS: u32 = 12;
const SGPRS: u32 = 30;
/// The address of the arguments is all that a kernel needs from its descriptor.
const POINTER_SGPRS: u32 = 2;
/// VCC, FLAT_SCRATCH and XNACK_MASK, which the metadata counts and the descriptor's directive does not.
const RESERVED_SGPRS: u32 = 6;
const TABLE_BYTES: usize = 4 * TABLE_WORDS;
/// The granules that a survey fetches at a time if one wave times them all. Each fetch crosses the bus.
const LONE_SHARE: u32 = 256;

/// Bytes of the three pointers, which the 32-bit arguments follow.
const POINTER_BYTES: usize = 24;
const ARGUMENTS: [&str; 4] = ["words", "first", "second", "zero"];

const OPERANDS: Operands =
    Operands { address: "v[4:5]", loaded: "v6", stored: "v7", added: "v8", returned: "v9" };

type Words = Vec<(&'static str, String)>;

/// Pieces that several kernels share.
const PIECES: [(&str, &str); 9] = [
    ("header", include_str!("header.s")),
    ("entry", include_str!("entry.s")),
    ("arguments", include_str!("arguments.s")),
    ("place", include_str!("place.s")),
    ("pin", include_str!("pin.s")),
    ("copy_in", include_str!("copy_in.s")),
    ("copy_out", include_str!("copy_out.s")),
    ("timed", include_str!("timed.s")),
    ("timed_load", include_str!("timed_load.s")),
];

const ATOMICS: &str = concat!(
    "; Atomics: each load of this trace is an atomic that adds 0, and returns the word.\n",
    include_str!("trace.s")
);

const ADD_DIE: &str = "s_getreg_b32 s21, hwreg(HW_REG_XCC_ID, 0, 4)
    s_lshl_b32 s21, s21, {die_shift}
    s_or_b32 s20, s20, s21";

/// Of `kernels`, whose loads are all of one variant.
pub fn source(
    kernels: &[Kernel],
    target: &Target,
    isa: &Gcn,
    variant: Variant,
    role: Role,
) -> String {
    let (mut words, load) = (target_words(target, isa), Operation::load(variant));
    let bits = format!(" {}", operation::modifiers(load, Dialect::of(isa.generation)));
    words.extend(access_words(load, isa));
    words
        .extend([("bits", bits.trim_end().to_owned()), ("contents", format!("variant {variant}"))]);
    file(words, isa, kernels, variant, role)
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
            &[&words[..], &own, &access_words(operation, isa)].concat(),
        )
    };
    let bodies = table.iter().enumerate().map(body).collect();
    words.extend([
        ("contents", "each access with its own operation".to_owned()),
        ("operations", bodies),
        ("operation_count", table.len().to_string()),
    ]);
    file(words, isa, &[Kernel::Mixed], Variant::PLAIN, role)
}

pub fn generated_source(outline: &Outline, target: &Target, isa: &Gcn, role: Role) -> String {
    let words = [generated::words(outline, isa), target_words(target, isa)].concat();
    file(words, isa, &[Kernel::Generated], Variant::PLAIN, role)
}

/// What the descriptor and the metadata say of the 32-bit arguments that have these `names`.
fn argument_words(names: &[impl std::fmt::Display]) -> [(&'static str, String); 2] {
    let value = |(nth, name)| {
        let offset = POINTER_BYTES + 4 * nth;
        format!("      - {{ .name: {name}, .offset: {offset}, .size: 4, .value_kind: by_value }}\n")
    };
    [
        ("values", names.iter().enumerate().map(value).collect()),
        ("argument_bytes", (POINTER_BYTES + 4 * names.len()).to_string()),
    ]
}

/// What timed.s puts between its readings of the clock.
fn access_words(operation: Operation, isa: &Gcn) -> [(&'static str, String); 2] {
    let [access, done] = operation::instructions(operation, Dialect::of(isa.generation), &OPERANDS);
    [("access", access), ("access_done", done)]
}

fn target_words(target: &Target, isa: &Gcn) -> Words {
    let valu_sgpr_wait = match isa.valu_sgpr_wait {
        0 => String::new(),
        states => format!("s_nop {}  ; a VALU wrote s20, and one is about to read it", states - 1),
    };
    let only_if = |condition: bool, text: String| if condition { text } else { String::new() };
    let (dialect, has_dies) = (Dialect::of(isa.generation), target.dies > 1);
    let mut words = vec![
        ("target", target.name.to_owned()),
        ("bias", format!("{FILL_BIAS:#x}")),
        ("claim", "s[4:5]".to_owned()),
        ("refill_step", REFILL_STEP.to_string()),
        ("share", Survey::SHARE.to_string()),
        ("lone_share", LONE_SHARE.to_string()),
        ("sum_address", TABLE_BYTES.to_string()),
        ("vgprs", VGPRS.to_string()),
        ("sgprs", SGPRS.to_string()),
        ("sgprs_with_reserved", (SGPRS + RESERVED_SGPRS).to_string()),
        ("user_sgprs", isa.user_sgprs.to_string()),
        ("valu_sgpr_wait", valu_sgpr_wait),
        ("die_shift", DIE_SHIFT.to_string()),
        ("add_die", only_if(has_dies, ADD_DIE.to_owned())),
        (
            "accumulator_directive",
            only_if(isa.unified_vgprs, ".amdhsa_accum_offset {vgprs}".to_owned()),
        ),
        // Old assemblers lack this directive, and the count follows from the others if it is the usual one.
        (
            "user_sgpr_directive",
            only_if(
                isa.user_sgprs != POINTER_SGPRS,
                ".amdhsa_user_sgpr_count {user_sgprs}".to_owned(),
            ),
        ),
    ];
    let snippets = PIECES.into_iter().chain(dialect.snippets());
    words.extend(snippets.map(|(name, text)| (name, text.to_owned())));
    words.extend(dialect.clock.snippets());
    let is_elsewhere = fill("{workgroup_id}", &words).trim() != "s2";
    let keep = "s_mov_b32 s2, {workgroup_id}  ; the workgroup's number";
    words.push(("keep_workgroup_id", only_if(is_elsewhere, keep.to_owned())));
    words
}

fn file(mut words: Words, isa: &Gcn, kernels: &[Kernel], variant: Variant, role: Role) -> String {
    let mut parts = vec![fill("{header}", &words)];
    let mut metadata = String::new();
    for &kernel in kernels {
        let workgroup = kernel.gcn_workgroup() as usize;
        let (body, lds_bytes) = match kernel {
            Kernel::Fill => (include_str!("fill.s"), 0),
            Kernel::FillWords => (include_str!("fill_words.s"), 0),
            Kernel::Copy => (include_str!("copy.s"), 0),
            Kernel::Locate => (include_str!("locate.s"), TABLE_BYTES),
            Kernel::Stream(_) => (include_str!("stream.s"), 4),
            Kernel::Survey => (include_str!("survey.s"), 4 * workgroup + 4),
            Kernel::Ring => (include_str!("ring.s"), TABLE_BYTES),
            Kernel::Mixed => (include_str!("mixed.s"), TABLE_BYTES),
            Kernel::Trace => (include_str!("trace.s"), TABLE_BYTES),
            Kernel::Pair => (include_str!("pair.s"), TABLE_BYTES),
            Kernel::Generated => (include_str!("generated.s"), 0),
            Kernel::Atomics => (ATOMICS, TABLE_BYTES),
            Kernel::Evict => (include_str!("evict.s"), TABLE_BYTES + 4),
        };
        let (special, arguments) = match kernel {
            Kernel::Stream(bytes) => {
                (stream::words(bytes.into()), [&ARGUMENTS[..], &stream::ARGUMENTS].concat())
            }
            Kernel::Pair => {
                let words = vec![("claim", "s[10:11]".to_owned()), ("polls", POLLS.to_string())];
                (words, ARGUMENTS.to_vec())
            }
            Kernel::Atomics => {
                let add = "{atomic_add} v6, v[4:5], v8, off {returning}".to_owned();
                let timed = format!("    v_mov_b32 v8, 0\n{}", include_str!("timed_load.s"));
                (vec![("access", add), ("timed_load", timed)], ARGUMENTS.to_vec())
            }
            _ => (Words::new(), ARGUMENTS.to_vec()),
        };
        let own = [
            ("kernel", kernel.name().to_owned()),
            ("symbol", kernel.symbol(variant, role)),
            ("workgroup", workgroup.to_string()),
            ("row_bytes", (4 * workgroup).to_string()),
            (
                "mode_directive",
                if kernel.keeps_to_one_unit() { "{one_unit}" } else { "" }.to_owned(),
            ),
            ("lds_bytes", lds_bytes.to_string()),
        ];
        // The first word of a name counts.
        let words = [&special[..], &words, &own, &argument_words(&arguments)].concat();
        let mut code = fill(body, &words);
        if Dialect::of(isa.generation).guards_sgprs {
            code = guards::guarded(&code);
        }
        parts.push(code + &fill(include_str!("descriptor.s"), &words));
        metadata += &fill(include_str!("metadata.yaml"), &words);
    }
    words.push(("kernels", metadata));
    parts.push(fill(include_str!("footer.s"), &words));
    parts.join("\n")
}
