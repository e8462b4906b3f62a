//! PTX, which the NVIDIA driver compiles. The files beside this one are the text.

mod generated;
mod stream;

pub use generated::source as generated_source;

use super::abi::POLLS;
use super::template::fill;
use super::{Kernel, Role, Variant};
use crate::cache::Target;
use crate::pattern::{FILL_BIAS, Kind, Operation, REFILL_STEP, TABLE_WORDS};

/// Cycles to wait for an operation that returns nothing: several times an H100's slowest miss.
const SETTLING: u32 = 3000;
/// The oldest PTX and card that have L2 priorities, and those that the rest needs.
const WITH_PRIORITIES: &str = ".version 7.4\n.target sm_80";
const OLDEST: &str = ".version 6.0\n.target sm_60";

type Words = Vec<(&'static str, String)>;

fn shared_words(title: String, needs: &str) -> Words {
    vec![
        ("title", title),
        ("needs", needs.to_owned()),
        ("bias", format!("{FILL_BIAS:#x}")),
        ("table_words", TABLE_WORDS.to_string()),
        ("header", include_str!("header.ptx").to_owned()),
        ("arguments", include_str!("arguments.ptx").to_owned()),
        ("pin", include_str!("pin.ptx").to_owned()),
        ("copy_in", include_str!("copy_in.ptx").to_owned()),
        ("copy_out", include_str!("copy_out.ptx").to_owned()),
        ("timed_load", include_str!("timed_load.ptx").to_owned()),
        ("trace_body", include_str!("trace.ptx").to_owned()),
    ]
}

/// A variant's L2 priority as PTX spells it, which also names the register that holds its policy.
fn priority(variant: Variant) -> Option<String> {
    variant.bits().find(|bit| bit.starts_with("evict-")).map(|bit| bit.replace('-', "_"))
}

/// What declares and fills that register.
fn policy(variant: Variant) -> Option<String> {
    let name = priority(variant)?;
    Some(format!(".reg .b64 %{name};\n    createpolicy.fractional.L2::{name}.b64 %{name}, 1.0;"))
}

/// The instruction for an operation on `%address`. A load leaves its word in `%value`.
fn instruction(Operation { kind, variant }: Operation) -> String {
    let spell = |bit: &str| match bit {
        "l1-no-allocate" => ".L1::no_allocate".to_owned(),
        // A priority is about L2, so such a load passes L1 by.
        _ if bit.starts_with("evict-") && kind == Kind::Load => ".cg.L2::cache_hint".to_owned(),
        _ if bit.starts_with("evict-") => ".L2::cache_hint".to_owned(),
        _ => format!(".{bit}"),
    };
    let bits: String = variant.bits().map(spell).collect();
    let policy = priority(variant).map(|priority| format!(", %{priority}")).unwrap_or_default();
    match kind {
        Kind::Load => format!("ld.global{bits}.u32 %value, [%address]{policy};"),
        Kind::Store => format!("st.global{bits}.u32 [%address], %word{policy};"),
        Kind::Atomic => format!("red.global.add{bits}.u32 [%address], %zero{policy};"),
        Kind::Prefetch => {
            let priority =
                priority(variant).map(|priority| format!("::{priority}")).unwrap_or_default();
            format!("prefetch.global.L2{priority} [%address];")
        }
        Kind::Discard => "discard.global.L2 [%block], 128;".to_owned(),
        // PTX has no such instruction, but a fence over the whole GPU has to include one.
        Kind::InvalidateL1 => "fence.acq_rel.gpu;".to_owned(),
        Kind::Release => "applypriority.global.L2::evict_normal [%block], 128;".to_owned(),
    }
}

fn variant_words(variant: Variant) -> Words {
    let needs =
        if Variant::all(Target::nvidia()).contains(&variant) { OLDEST } else { WITH_PRIORITIES };
    let mut words = shared_words(format!("variant {variant}"), needs);
    words.extend([
        ("load", instruction(Operation::load(variant))),
        ("policy", policy(variant).unwrap_or_default()),
    ]);
    words
}

pub fn stream_source(variant: Variant, role: Role) -> String {
    let mut words = variant_words(variant);
    words.extend(
        [Kernel::FillWords, Kernel::Copy]
            .map(|kernel| (kernel.name(), kernel.symbol(variant, role))),
    );
    let kernel = |bytes: u8| {
        stream::kernel(&words, Kernel::Stream(bytes).symbol(variant, role), variant, bytes.into())
    };
    let start = fill(
        concat!("{header}\n\n", include_str!("fill_words.ptx"), include_str!("copy.ptx")),
        &words,
    );
    [start].into_iter().chain(Kernel::LOAD_BYTES.map(kernel)).collect::<Vec<_>>().join("\n")
}

pub fn survey_source(variant: Variant, role: Role) -> String {
    let mut words = variant_words(variant);
    words.push(("survey", Kernel::Survey.symbol(variant, role)));
    words.push(("refill_step", REFILL_STEP.to_string()));
    fill(include_str!("survey.ptx"), &words)
}

pub fn groups_source(variant: Variant, role: Role) -> String {
    let mut words = variant_words(variant);
    words.extend([("pair", Kernel::Pair.symbol(variant, role)), ("polls", POLLS.to_string())]);
    let pair = fill(include_str!("groups.ptx"), &words);
    // The first word of a name counts.
    words.insert(0, ("load", "atom.global.add.u32 %value, [%address], %zero;".to_owned()));
    words.push(("atomics", Kernel::Atomics.symbol(variant, role)));
    pair + &fill(".visible .entry {atomics}{trace_body}", &words)
}

pub fn source(variant: Variant, role: Role) -> String {
    let mut words = variant_words(variant);
    words.extend(Kernel::OF_A_VARIANT.map(|kernel| (kernel.name(), kernel.symbol(variant, role))));
    fill(include_str!("kernels.ptx"), &words)
}

pub fn mixed_source(role: Role) -> String {
    let (target, mut choices, mut bodies) = (Target::nvidia(), String::new(), String::new());
    for (index, operation) in Operation::table(target).into_iter().enumerate() {
        choices +=
            &format!("    setp.eq.u32 %p, %operation, {index};\n    @%p bra OPERATION_{index};\n");
        let instruction = instruction(operation);
        bodies += &format!("OPERATION_{index}:  // {operation}\n");
        bodies += &match operation.kind {
            Kind::Load => {
                fill(include_str!("timed_load.ptx"), &[("load", instruction)]) + "    bra TIMED;\n"
            }
            _ => format!("    mov.u32 %before, %clock;\n    {instruction}\n    bra SETTLE;\n"),
        };
    }
    let mut words = shared_words("with an operation for each access".to_owned(), WITH_PRIORITIES);
    words.extend([
        ("mixed", Kernel::Mixed.symbol(Variant::l2(target), role)),
        ("policy", String::new()),
        ("choices", choices),
        ("bodies", bodies),
        ("settling", SETTLING.to_string()),
    ]);
    fill(include_str!("mixed.ptx"), &words)
}
