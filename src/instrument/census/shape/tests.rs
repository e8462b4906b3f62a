//! Maps made from a rule that the test states itself, with arbitrary numbers for the labels.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::*;
use crate::cache::{PAGE, gf2};
use crate::record::Form;
use crate::units::MIB;

const LINE: u64 = 128;

/// A set's bank is its number modulo `banks`. 0.1% of the lines are misplaced and 1% left empty.
fn noisy(span: u64, sets: u64, banks: u64, seed: u64, set_at: impl Fn(u64) -> u64) -> LineMap {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let mut names = Vec::from_iter(0..sets as u32);
    names.shuffle(&mut random);
    let mut of_sets = vec![None; sets as usize];
    (0..sets).for_each(|set| of_sets[names[set as usize] as usize] = Some((set % banks) as u32));
    let label = |offset| match random.random_range(0..1000) {
        0 => random.random_range(0..sets as u32),
        1..=10 => UNPLACED,
        _ => names[set_at(offset) as usize],
    };
    LineMap {
        line: LINE,
        sets: (0..span).step_by(LINE as usize).map(label).collect(),
        banks: of_sets,
    }
}

fn forms(map: &LineMap) -> [Option<Form>; 2] {
    let shape = of(map);
    [shape.set_form.value, shape.bank_form.and_then(|form| form.value)]
}

fn textbook(offset: u64, sets: u64, banks: u64, interleave: u64) -> u64 {
    let local = offset / (interleave * banks) * interleave + offset % interleave;
    local / LINE % (sets / banks) * banks + offset / interleave % banks
}

fn parities(masks: &[u64], address: u64) -> u64 {
    masks
        .iter()
        .zip(0..)
        .map(|(mask, bit)| u64::from((mask & address).count_ones() % 2) << bit)
        .sum()
}

/// No formula.
fn drawn(number: u64, among: u64) -> u64 {
    Pcg64Mcg::seed_from_u64(number).random_range(0..among)
}

fn scattered(offset: u64) -> u64 {
    drawn(offset / PAGE, 1 << 16) * PAGE + offset % PAGE
}

#[test]
fn textbook_forms_are_named_with_any_counts() {
    for (sets, banks, interleave) in
        [(256, 4, 256), (960, 10, 384), (12_288, 24, 4096), (64, 2, 128)]
    {
        let map = noisy(8 * sets * 16 * LINE, sets, banks, sets, |a| {
            textbook(a, sets, banks, interleave)
        });
        let wanted = [(LINE, sets), (interleave, banks)];
        assert_eq!(forms(&map), wanted.map(|(unit, count)| Some(Form::Textbook { unit, count })));
    }
    let map = noisy(MIB, 60, 4, 1, |a| textbook(a, 60, 4, 512));
    assert_eq!(forms(&map)[0], Some(Form::TextbookInBank { unit: LINE, count: 15 }));
}

#[test]
fn xor_forms_are_those_that_were_planted() {
    for seed in 0..12 {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let bits = 7 + seed % 7;
        let mask = |bit| LINE << bit | random.random::<u64>() << (8 + bit) & ((1 << 36) - 1);
        let masks = Vec::from_iter((0..bits).map(mask));
        let map = noisy(8 * MIB, 1 << bits, 8, seed, |a| parities(&masks, scattered(a)));
        let in_page = |masks: &[u64]| {
            let masks = gf2::basis(masks.iter().map(|mask| mask % PAGE));
            Some(Form::Xor { page_bytes: PAGE, masks })
        };
        assert_eq!(forms(&map), [in_page(&masks), in_page(&masks[..3])], "seed {seed}");
    }
}

#[test]
fn a_bank_may_have_some_bits_that_are_xor() {
    let masks = vec![0x5200, 0x12_8400];
    let set_at = |a: u64| drawn(a / 512, 250) * 4 + parities(&masks, scattered(a));
    let form = forms(&noisy(8 * MIB, 1000, 20, 1, set_at))[1].clone();
    assert_eq!(form, Some(Form::PartlyXor { page_bytes: PAGE, masks }));
}

#[test]
fn near_misses_have_no_form() {
    let plain = |offset: u64| offset / LINE % 255;
    let cases: [(_, _, _, &dyn Fn(u64) -> u64); 7] = [
        ("a table", 4 * MIB, 512, &|a| drawn(a, 512)),
        ("odd sets on scattered pages", 8 * MIB, 255, &|a| plain(scattered(a))),
        ("one line in a hundred", 4 * MIB, 255, &|a| {
            plain(a + LINE * u64::from(drawn(a, 100) == 0))
        }),
        ("one small stretch", 32 * MIB, 255, &|a| plain(a + LINE * u64::from(a >> 14 == 99))),
        ("two sets that share their lines", 4 * MIB, 4095, &|a| match a / LINE % 4095 {
            0..=200 if drawn(a, 2) == 0 => 4094,
            set => set,
        }),
        ("a span within one way", MIB, 16_384, &|a| a / LINE),
        ("a few lines", 4096, 4, &|a| a / LINE % 4),
    ];
    for (name, span, sets, set_at) in cases {
        assert_eq!(forms(&noisy(span, sets, 1, 1, set_at)), [None, None], "{name}");
    }
    let mut half = noisy(MIB, 64, 4, 1, |a| drawn(a, 64));
    half.sets.iter_mut().step_by(2).for_each(|set| *set = UNPLACED);
    assert_eq!(forms(&half), [None, None]);
    for sets in [vec![], vec![UNPLACED], vec![0]] {
        assert_eq!(forms(&LineMap { line: LINE, sets, banks: vec![None] }), [None, None]);
    }
}

#[test]
fn counts_bits_and_pictures_are_those_of_the_rule() {
    let sets = (0..MIB).step_by(LINE as usize).map(|a| textbook(a, 64, 4, 256) as u32).collect();
    let banks = (0..65).map(|set| (set < 64).then_some(set % 4)).collect();
    let shape = of(&LineMap { line: LINE, sets, banks });
    let sizes =
        [(0, 1), (128, 64)].map(|(lines, sets)| SetSizes { least: lines, most: lines, sets });
    assert_eq!(shape.lines_per_set, sizes);
    assert_eq!(shape.lines_per_bank, [BankSize { sets: 16, lines: 2048 }; 4]);
    assert_eq!(Vec::from_iter(shape.bits.iter().map(|bit| bit.bit)), Vec::from_iter(7..20));
    for AddressBit { bit, changes_set, changes_bank } in shape.bits {
        assert_eq!(changes_set, Some((bit < 13).into()));
        assert_eq!(changes_bank, Some((8..10).contains(&bit).into()));
    }
    let picture = shape.bank_picture.unwrap();
    assert_eq!((picture.cell, picture.pitch, picture.rows.len()), (256, 64 * 256, 16));
    assert_eq!(picture.rows[3][..5], [0, 1, 2, 3, 0].map(Some));
}
