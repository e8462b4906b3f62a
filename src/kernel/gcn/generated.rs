//! The parts of generated.s that come from a kernel file.

use super::dialect::Dialect;
use super::{POINTER_BYTES, RESERVED_SGPRS, Words, operation};
use crate::cache::Gcn;
use crate::kernel::generated::{Access, Outline, Term};
use crate::pattern::{BLOCK, Kind, STEP, THREAD};

/// With no more, gfx9 can run a workgroup of 1,024.
const MOST_VGPRS: usize = 64;
/// Walks that keep their address in two VGPRs, and add a stride to it at each step. Any others
/// are worked out anew for each access, in [`PASSING`].
const KEPT_WALKS: usize = 8;
/// Values that stay in SGPRs. With no more, a gfx9 SIMD holds the eight waves that fill it.
const HELD_VALUES: usize = 64;
const FIRST_VALUE: usize = 24;
/// The first VGPR of each.
const ADDRESS: usize = 2;
const STORED: usize = 4;
const THREAD_INDICES: usize = 8;
const PASSING: usize = 12;
const FIRST_KEPT: usize = 14;
/// The first SGPR of the block's indices, which the step follows.
const BLOCK_INDICES: usize = 10;

/// `count` VGPRs as one operand.
fn vgprs(first: usize, count: usize) -> String {
    if count == 1 { format!("v{first}") } else { format!("v[{first}:{}]", first + count - 1) }
}

/// The name of the snippet that loads or stores `bytes`.
fn snippet(kind: Kind, bytes: u64) -> String {
    if bytes == 4 { format!("{{{kind}}}") } else { format!("{{{kind}_{bytes}}}") }
}

struct Writer<'a> {
    isa: &'a Gcn,
    outline: &'a Outline,
    text: String,
}

impl Writer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("    {}\n", line.as_ref());
    }

    /// An SGPR that has the value at `place`, until the next call.
    fn value(&mut self, place: usize) -> String {
        if place < HELD_VALUES {
            return format!("s{}", FIRST_VALUE + place);
        }
        self.line(format!("{{scalar_load_1}} s20, s[0:1], {:#x}", POINTER_BYTES + 4 * place));
        self.line("{scalar_loads_done}");
        "s20".to_owned()
    }

    /// Splits the thread's number, which is below 1,024. For such, a product gives the exact quotient.
    fn split_thread(&mut self, whole: &str, count: u32, [rest, quotient]: [&str; 2]) {
        if count.is_power_of_two() {
            self.line(format!("v_and_b32 {rest}, {}, {whole}", count - 1));
            return self.line(format!("v_lshrrev_b32 {quotient}, {}, {whole}", count.ilog2()));
        }
        self.line(format!("s_mov_b32 s18, {}  ; 2^20 / {count}", (1u32 << 20).div_ceil(count)));
        self.line(format!("s_mov_b32 s19, -{count}"));
        self.line(format!("v_mul_lo_u32 {quotient}, {whole}, s18"));
        self.line(format!("v_lshrrev_b32 {quotient}, 20, {quotient}"));
        self.line(format!("v_mul_lo_u32 {rest}, {quotient}, s19"));
        self.line(format!("{{add}} {rest}, {rest}, {whole}"));
    }

    /// Likewise the block's, which is below 2^31 (Granlund and Montgomery's division by a constant).
    fn split_block(&mut self, whole: &str, count: u32, [rest, quotient]: [&str; 2]) {
        let shift = count.next_power_of_two().ilog2();
        let factor = (1u64 << (31 + shift)).div_ceil(count.into());
        self.line(format!("s_lshl_b32 {quotient}, {whole}, 1"));
        self.line(format!("s_mul_hi_u32 {quotient}, {quotient}, {factor:#x}"));
        self.line(format!("s_lshr_b32 {quotient}, {quotient}, {shift}  ; {whole} / {count}"));
        self.line(format!("s_mul_i32 {rest}, {quotient}, {count}"));
        self.line(format!("s_sub_u32 {rest}, {whole}, {rest}"));
    }

    fn indices(&mut self) {
        let counts = self.outline.counts;
        self.split_thread("v0", counts[THREAD.start], ["v8", "v11"]);
        self.split_thread("v11", counts[THREAD.start + 1], ["v9", "v10"]);
        self.split_block("s2", counts[BLOCK.start], ["s10", "s3"]);
        self.split_block("s3", counts[BLOCK.start + 1], ["s11", "s12"]);
    }

    /// Adds 64 bits, whose two SGPRs `half` gives. gfx9 cannot read one of them and the carry at once.
    fn add(&mut self, to: usize, from: usize, half: impl Fn(&mut Self, usize) -> String) {
        let low = half(self, 0);
        self.line(format!("v_add_co_u32 v{to}, {{vcc}}, {low}, v{from}"));
        let (high, to) = (half(self, 1), to + 1);
        self.line(format!("{{add}} v{to}, {high}, v{}", from + 1));
        if let Some(idle) = self.isa.valu_sgpr_wait.checked_sub(2) {
            self.line(format!("s_nop {idle}"));
        }
        self.line(format!("{{add_carry}} v{to}, {{vcc}}, 0, v{to}, {{vcc}}"));
    }

    /// Puts the address of a walk, but for the origins, into the VGPRs from `to` on.
    fn walk<'t>(&mut self, to: usize, terms: impl Iterator<Item = &'t Term>) {
        let (of_thread, others): (Vec<&Term>, _) = terms.partition(|own| own.axis < THREAD.end);
        self.line("s_mov_b64 s[16:17], s[4:5]");
        for term in others {
            let (index, low) = (BLOCK_INDICES + term.axis - BLOCK.start, self.value(term.stride));
            self.line(format!("s_mul_i32 s18, s{index}, {low}"));
            self.line(format!("s_mul_hi_u32 s19, s{index}, {low}"));
            self.line("s_add_u32 s16, s16, s18");
            self.line("s_addc_u32 s17, s17, s19");
            if term.is_wide {
                let high = self.value(term.stride + 1);
                self.line(format!("s_mul_i32 s19, s{index}, {high}"));
                self.line("s_add_u32 s17, s17, s19");
            }
        }
        // On gfx11 a product may not overwrite its own addend, so two pairs take turns.
        let mut sum = None;
        for term in of_thread {
            let (index, low) = (THREAD_INDICES + term.axis, self.value(term.stride));
            let addend = sum.map_or("0".to_owned(), |sum| vgprs(sum, 2));
            let next = *sum.insert(if sum == Some(to) { ADDRESS } else { to });
            let result = vgprs(next, 2);
            self.line(format!("{{multiply_add}} {result}, {{carry}}, v{index}, {low}, {addend}"));
            if term.is_wide {
                let high = self.value(term.stride + 1);
                self.line(format!("v_mul_lo_u32 v11, v{index}, {high}"));
                self.line(format!("{{add}} v{0}, v{0}, v11", next + 1));
            }
        }
        match sum {
            Some(sum) => self.add(to, sum, |_, half| format!("s{}", 16 + half)),
            None => (0..2)
                .for_each(|half| self.line(format!("v_mov_b32 v{}, s{}", to + half, 16 + half))),
        }
    }

    /// Puts the address of `access` into v[2:3].
    fn address(&mut self, Access { nth, walk, origin, .. }: Access) {
        self.line(format!("; access {nth}"));
        let from = if walk < KEPT_WALKS { FIRST_KEPT + 2 * walk } else { PASSING };
        if from == PASSING {
            self.walk(PASSING, self.outline.walks[walk].iter());
        }
        self.add(ADDRESS, from, |own, half| own.value(origin + half));
    }

    fn bits(&self, access: Access) -> String {
        let bits = operation::modifiers(access.operation, Dialect::of(self.isa.generation));
        format!(" {bits}").trim_end().to_owned()
    }

    /// Waits for the loads into `loaded`, and adds them up.
    fn sum(&mut self, loaded: &mut Vec<usize>) {
        if !loaded.is_empty() {
            self.line("{loads_done}");
        }
        loaded.drain(..).for_each(|vgpr| self.line(format!("{{add}} v1, v1, v{vgpr}")));
    }

    /// Issues as many together as the VGPRs from `first` on can take. Returns the end of those used.
    fn loads(&mut self, first: usize) -> usize {
        let (mut loaded, mut end) = (Vec::new(), first);
        for &access in self.outline.accesses.iter().filter(|own| own.operation.is_load()) {
            let words = access.bytes.div_ceil(4) as usize;
            // gfx90a wants a wide operand to start at an even register.
            let mut to =
                loaded.last().map_or(first, |last| last + 1).next_multiple_of(words.min(2));
            if to + words > MOST_VGPRS {
                self.sum(&mut loaded);
                to = first;
            }
            self.address(access);
            let (load, bits) = (snippet(Kind::Load, access.bytes), self.bits(access));
            self.line(format!("{load} {}, v[2:3], off{bits}", vgprs(to, words)));
            loaded.extend(to..to + words);
            end = end.max(to + words);
        }
        self.sum(&mut loaded);
        end
    }

    fn store(&mut self, access: Access) {
        let words = access.bytes.div_ceil(4) as usize;
        self.address(access);
        self.line("v_lshrrev_b64 v[4:5], 5, v[2:3]");
        self.line("{add} v4, s14, v4");
        if access.bytes < 4 {
            self.line("v_lshlrev_b32 v5, 3, v2  ; a shift takes five bits");
            self.line("v_lshrrev_b32 v4, v5, v4");
        }
        (1..words).for_each(|word| self.line(format!("v_mov_b32 v{}, v4", STORED + word)));
        let (store, bits) = (snippet(Kind::Store, access.bytes), self.bits(access));
        self.line(format!("{store} v[2:3], {}, off{bits}", vgprs(STORED, words)));
        self.line("{add} v1, v1, v4");
    }
}

/// What generated.s needs. These go before the target's words of the same name.
pub fn words(outline: &Outline, isa: &Gcn) -> Words {
    let mut writer = Writer { isa, outline, text: String::new() };
    let kept = Vec::from_iter((FIRST_KEPT..).step_by(2).zip(&outline.walks).take(KEPT_WALKS));
    let held = outline.values.min(HELD_VALUES);
    for place in (0..held).step_by(4) {
        let (first, offset) = (FIRST_VALUE + place, POINTER_BYTES + 4 * place);
        writer.line(format!("{{scalar_load_4}} s[{first}:{}], s[0:1], {offset:#x}", first + 3));
    }
    let held_values = std::mem::take(&mut writer.text);
    writer.indices();
    let indices = std::mem::take(&mut writer.text);
    for &(vgpr, terms) in &kept {
        writer.walk(vgpr, terms.iter().filter(|term| term.axis != STEP));
    }
    let walks = std::mem::take(&mut writer.text);
    let used = writer.loads(FIRST_KEPT + 2 * kept.len());
    for &access in outline.accesses.iter().filter(|own| !own.operation.is_load()) {
        writer.store(access);
    }
    for &(vgpr, terms) in &kept {
        for term in terms.iter().filter(|term| term.axis == STEP) {
            writer.add(vgpr, vgpr, |own, half| own.value(term.stride + half));
        }
    }
    let names = Vec::from_iter((0..outline.values).map(|nth| format!("value{nth}")));
    let sgprs = (FIRST_VALUE + held) as u32;
    let mut words = vec![
        ("header", include_str!("generated_header.s").to_owned()),
        ("held_values", held_values),
        ("indices", indices),
        ("walks", walks),
        ("step", writer.text),
        ("steps", outline.counts[STEP].to_string()),
        ("workgroup", outline.counts[THREAD].iter().product::<u32>().to_string()),
        ("vgprs", used.next_multiple_of(4).to_string()),
        ("sgprs", sgprs.to_string()),
        ("sgprs_with_reserved", (sgprs + RESERVED_SGPRS).to_string()),
    ];
    words.extend(super::argument_words(&names));
    words
}
