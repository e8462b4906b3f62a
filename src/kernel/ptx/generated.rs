//! The kernel of a kernel file.

use std::collections::BTreeSet;

use super::{OLDEST, WITH_PRIORITIES, fill, instruction, policy};
use crate::cache::Target;
use crate::kernel::generated::{Access, Outline, Term};
use crate::pattern::{FILL_BIAS, GRANULE, Kind, STEP, THREAD, Variant};

const INDICES: [&str; STEP] = ["tid.x", "tid.y", "tid.z", "ctaid.x", "ctaid.y", "ctaid.z"];

/// Where no store needs the loads, ptxas would leave them to the one thread that gives its sum.
const KEEP_LOADS: &str = "mad.lo.u32 %place, %sum, %a1, %place;";

fn lines(all: impl IntoIterator<Item = String>) -> String {
    all.into_iter().map(|line| format!("    {line}\n")).collect()
}

/// Puts the two values from `first` on into `%stride`.
fn pair(first: usize) -> String {
    format!("mov.b64 %stride, {{%a{first}, %a{}}};", first + 1)
}

/// Where a walk is at step 0, but for the origins.
fn start(walk: usize, terms: &[Term], is_indexed: bool) -> Vec<String> {
    let first = if is_indexed { "0" } else { "%buffer" };
    let mut text = vec![format!("mov.u{} %walk{walk}, {first};", walk_bits(is_indexed))];
    let multiply = if is_indexed { "mad.lo.u32" } else { "mad.wide.u32" };
    // The block's terms go first, as a warp has a unit for what all its threads share.
    for &Term { axis, stride, is_wide } in terms.iter().rev().filter(|term| term.axis != STEP) {
        text.extend(match is_wide {
            true => vec![
                pair(stride),
                format!("cvt.u64.u32 %wide, %index{axis};"),
                format!("mad.lo.u64 %walk{walk}, %wide, %stride, %walk{walk};"),
            ],
            false => {
                vec![format!("{multiply} %walk{walk}, %index{axis}, %a{stride}, %walk{walk};")]
            }
        });
    }
    text
}

fn walk_bits(is_indexed: bool) -> u32 {
    if is_indexed { 32 } else { 64 }
}

/// Adds the value at `place` to a walk.
fn add(to: &str, walk: usize, place: usize, is_indexed: bool) -> Vec<String> {
    match is_indexed {
        true => vec![format!("add.u32 {to}, %walk{walk}, %a{place};")],
        false => vec![pair(place), format!("add.u64 {to}, %walk{walk}, %stride;")],
    }
}

fn address(access: Access, is_indexed: bool) -> Vec<String> {
    let Access { nth, walk, origin, bytes, offset, .. } = access;
    let mut text = vec![format!("// access {nth}")];
    text.extend(add(if is_indexed { "%element" } else { "%address" }, walk, origin, is_indexed));
    text.extend(is_indexed.then(|| format!("mad.wide.u32 %address, %element, {bytes}, %buffer;")));
    if offset != 0 {
        text.push(format!("add.s64 %address, %address, {offset};"));
        text.push(format!("add.s32 %element, %element, {};", offset / bytes as i64));
    }
    text
}

/// The type of an access, and its `registers` as one operand.
fn data(bytes: u64, registers: impl Iterator<Item = String>) -> (String, String) {
    let registers = Vec::from_iter(registers.take(bytes.div_ceil(4) as usize)).join(", ");
    match bytes {
        ..=4 => (format!(".u{}", 8 * bytes), registers),
        _ => (format!(".v{}.u32", bytes / 4), format!("{{{registers}}}")),
    }
}

fn load(access: Access, first: u64, is_indexed: bool) -> Vec<String> {
    let (kind, operand) = data(access.bytes, (first..).map(|nth| format!("%v{nth}")));
    let load = instruction(access.operation).replace(".u32 %value", &format!("{kind} {operand}"));
    [address(access, is_indexed), vec![load]].concat()
}

fn store(access: Access, is_indexed: bool) -> Vec<String> {
    let (kind, operand) = data(access.bytes, std::iter::repeat("%word".to_owned()));
    let mut text = address(access, is_indexed);
    let granule = format!("shr.u32 %word, %element, {};", (GRANULE / access.bytes).ilog2());
    let mut steps = match is_indexed {
        true => vec![&*granule],
        false => vec![
            "sub.u64 %wide, %address, %buffer;",
            "shr.u64 %wide, %wide, 5;",
            "cvt.u32.u64 %word, %wide;",
        ],
    };
    steps.push("add.u32 %word, %word, %bias;");
    if access.bytes < 4 {
        steps.extend([
            "cvt.u32.u64 %scratch, %address;",
            "shl.b32 %scratch, %scratch, 3;",
            "shf.r.wrap.b32 %word, %word, 0, %scratch;",
        ]);
    }
    let operands = format!("{kind} [%address], {operand}");
    let store = instruction(access.operation).replace(".u32 [%address], %word", &operands);
    steps.extend([&store, "add.u32 %stored, %stored, %word;"]);
    text.extend(steps.into_iter().map(str::to_owned));
    text
}

pub fn source(outline: &Outline, symbol: String) -> String {
    let &Outline { counts, is_indexed, ref walks, ref accesses, values } = outline;
    let (mut loads, mut stores, mut loaded) = (Vec::new(), Vec::new(), 0);
    for &access in accesses {
        match access.operation.kind {
            Kind::Store => stores.extend(store(access, is_indexed)),
            _ => {
                loads.extend(load(access, loaded, is_indexed));
                loaded += access.bytes.div_ceil(4);
            }
        }
    }
    let variants = BTreeSet::from_iter(accesses.iter().map(|access| access.operation.variant));
    let is_old = |own: &Variant| own.has("wt") || Variant::all(Target::nvidia()).contains(own);
    let axes = || (0..STEP).filter(|&axis| counts[axis] > 1);
    let advance = walks.iter().enumerate().flat_map(|(walk, terms)| {
        let term = terms.iter().filter(|term| term.axis == STEP);
        term.flat_map(move |term| add(&format!("%walk{walk}"), walk, term.stride, is_indexed))
    });
    let parameters = Vec::from_iter((0..values).map(|nth| format!(".param .u32 p_{nth}")));
    let parameters = Vec::from_iter(parameters.chunks(4).map(|row| row.join(", ")));
    let words = [
        ("symbol", symbol),
        ("needs", if variants.iter().all(is_old) { OLDEST } else { WITH_PRIORITIES }.to_owned()),
        ("bias", format!("{FILL_BIAS:#x}")),
        ("parameters", parameters.join(",\n    ")),
        ("block", Vec::from_iter(counts[THREAD].iter().map(u32::to_string)).join(", ")),
        ("steps", counts[STEP].to_string()),
        (
            "unit",
            if is_indexed { "elements, of one word each" } else { "bytes, of one word or two" }
                .to_owned(),
        ),
        ("walk_bits", walk_bits(is_indexed).to_string()),
        ("keep", if stores.is_empty() { KEEP_LOADS } else { "" }.to_owned()),
        ("walk_count", walks.len().to_string()),
        ("value_count", values.to_string()),
        ("loaded_count", loaded.max(1).to_string()),
        ("values", lines((0..values).map(|nth| format!("ld.param.u32 %a{nth}, [p_{nth}];")))),
        ("policies", lines(variants.into_iter().filter_map(policy))),
        ("indices", lines(axes().map(|axis| format!("mov.u32 %index{axis}, %{};", INDICES[axis])))),
        (
            "walks",
            lines(
                walks.iter().enumerate().flat_map(|(walk, terms)| start(walk, terms, is_indexed)),
            ),
        ),
        ("loads", lines(loads)),
        ("sums", lines((0..loaded).map(|nth| format!("add.u32 %sum, %sum, %v{nth};")))),
        ("stores", lines(stores)),
        ("advance", lines(advance)),
        ("witness", lines(axes().map(|axis| format!("add.u32 %place, %place, %index{axis};")))),
    ];
    fill(include_str!("generated.ptx"), &words)
}
