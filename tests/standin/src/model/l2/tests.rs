//! Cases worked out on paper, for one set of four ways with lines of 16 words.

use super::*;
use crate::cache_bits::CacheBits;
use crate::model::Operator;
use AccessKind::{Atomic, Load, Store};

const ONE_SET: Geometry =
    Geometry { size: 256, line: 64, ways: 4, banks: 1, interleave: 64, hashed: false };

fn request(kind: AccessKind, words: u64, classes: &str) -> Request {
    let planted = [format!("plain={classes}").parse().unwrap()];
    Request { kind, words, behaviour: Operator::behaviour(&planted, Load, CacheBits::default()) }
}

/// A letter names a line, and must be a capital exactly if the access hits. It is a load, or after
/// `=` a store or after `+` an atomic. A `*` before that gives it `classes`. Returns the writes to memory.
#[track_caller]
fn check(writes: Writes, classes: &str, steps: &str) -> u64 {
    let mut l2 = L2::new(ONE_SET, writes);
    for (index, step) in steps.split(' ').enumerate() {
        let kind = if step.contains('=') {
            Store
        } else if step.contains('+') {
            Atomic
        } else {
            Load
        };
        let classes = if step.starts_with('*') { classes } else { "normal/normal" };
        let name = step.chars().last().unwrap();
        let address = 64 * name.to_ascii_lowercase() as u64;
        let is_hit = l2.access(address, request(kind, 0, classes), false);
        assert_eq!(is_hit, name.is_uppercase(), "step {index} of `{steps}`");
    }
    l2.take_writes()
}

#[test]
fn each_class_leaves_its_own_order() {
    for (held, line, classes, order) in [
        (4, 9, "normal/drop", [9, 3, 2, 1]),
        (4, 9, "evict-first/drop", [3, 2, 1, 9]),
        (2, 9, "evict-first/drop", [1, 0, 9, EMPTY]),
        (4, 9, "no-allocate/drop", [3, 2, 1, 0]),
        (4, 2, "no-allocate/normal", [2, 3, 1, 0]),
        (4, 2, "no-allocate/evict-first", [3, 1, 0, 2]),
        (3, 2, "no-allocate/evict-first", [1, 0, 2, EMPTY]),
        (4, 2, "no-allocate/unchanged", [3, 2, 1, 0]),
        (4, 2, "no-allocate/drop", [3, 1, 0, EMPTY]),
    ] {
        let mut l2 = L2::new(ONE_SET, Writes::default());
        (0..held)
            .for_each(|line| _ = l2.access(64 * line, request(Load, 0, "normal/normal"), false));
        assert_eq!(l2.access(64 * line, request(Load, 0, classes), false), line < held);
        assert_eq!(l2.cache.all_ways(), order, "{classes}");
    }
}

#[test]
fn loads_follow_lru_and_the_planted_classes() {
    for (classes, steps) in [
        ("normal/normal", "a b c d A e A C b"),
        ("partial/normal", "*a a A"),
        ("partial/normal", "*a *a *A"),
        ("partial/normal", "a b c d *e a"),
        ("deferred/normal", "*a b c d e A"),
        ("deferred/normal", "*a b c d e b"),
        ("deferred/normal", "*a b c d e f a"),
        ("deferred/normal", "a *A b c d e a"),
        ("normal/deferred", "a *A b c d e A"),
        ("normal/deferred", "a *A b c d e f a"),
        ("deferred/normal", "*a *b c d e A B D c"),
        ("deferred/normal", "*a *b *c *d e B C D a"),
    ] {
        assert_eq!(check(Writes::default(), classes, steps), 0);
    }
}

#[test]
fn writes_reach_memory_when_the_policy_says() {
    let back = Writes::default();
    let through = Writes { through: true, ..back };
    let around = Writes { allocates: false, ..back };
    let two_dirty = Writes { dirty_ways: Some(2), ..back };
    for (writes, classes, steps, expected) in [
        (back, "", "=a =A A +b c d", 0),
        (back, "", "=a =A A +b c d e f g h", 2),
        (back, "normal/drop", "=a *A a *=A", 2),
        (back, "no-allocate/normal", "*=a *+a a", 2),
        (back, "partial/normal", "*=a a A b c d e", 1),
        (through, "", "=a =A A +b c d e f g h", 3),
        (around, "", "=a a =A +b B", 1),
        (Writes { through: true, ..around }, "", "=a a =A", 2),
        (two_dirty, "", "c =a =b =A =B C", 0),
        // The second store to a does not make it younger. Its way goes to d, so c and e stay.
        (two_dirty, "", "c e =a =b =A =d C E B D a", 1),
        (two_dirty, "", "c =a =b =C B a", 1),
    ] {
        assert_eq!(check(writes, classes, steps), expected, "{steps}");
    }
}

#[test]
fn a_load_hits_only_in_sectors_that_are_wholly_written() {
    let cases: [&[(AccessKind, u64, bool)]; 5] = [
        &[(Store, 0x007f, false), (Load, 1, false), (Load, 0x8000, true)],
        &[(Store, 0x000f, false), (Store, 0x00f0, true), (Load, 0x80, true), (Load, 0x100, false)],
        &[(Store, 0x0ff0, false), (Load, 0x10, false)],
        &[(Store, 0xff00, false), (Atomic, 0x100, true), (Load, 0x180, false)],
        &[(Load, 1, false), (Store, 1, true), (Load, 0x8000, true)],
    ];
    for steps in cases {
        let mut l2 = L2::new(ONE_SET, Writes { sector: 32, ..Writes::default() });
        for &(kind, words, is_hit) in steps {
            assert_eq!(
                l2.access(0, request(kind, words, "normal/normal"), false),
                is_hit,
                "{steps:x?}"
            );
        }
    }
}

#[test]
fn an_evicted_line_forgets_its_written_words() {
    let mut l2 = L2::new(ONE_SET, Writes { sector: 32, ..Writes::default() });
    let mut access =
        |line: u64, kind, words| l2.access(64 * line, request(kind, words, "normal/normal"), false);
    access(0, Store, 0x0f);
    (1..5).for_each(|line| _ = access(line, Load, 1));
    assert_eq!([access(0, Store, 0xf0), access(0, Load, 0x10)], [false; 2]);
}

#[test]
fn a_write_back_writes_each_dirty_line_once_and_keeps_it() {
    let mut l2 = L2::new(ONE_SET, Writes::default());
    let [load, store] = [Load, Store].map(|kind| request(kind, 0, "normal/normal"));
    for (address, request) in [(0, store), (64, store), (128, load)] {
        l2.access(address, request, false);
    }
    l2.write_back();
    l2.write_back();
    assert_eq!((l2.take_writes(), l2.access(0, load, false)), (2, true));
}
