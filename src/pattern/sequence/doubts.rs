//! Names that were probably not meant as names.

use super::Sequence;
use crate::pattern::{ACCESS_ALIGNMENT, Variant};

/// Finds such a name in a sequence.
type Doubt = fn(&Sequence) -> Option<&String>;

/// Each with what to say after the name.
const DOUBTS: [(Doubt, &str); 4] = [
    (
        |sequence| named(sequence, "wbinvl1"),
        "is taken for a line's name; the step that empties L1 is `<wbinvl1>`",
    ),
    (
        |sequence| named(sequence, "_"),
        "is taken for one line's name, not for CacheQuery's wildcard; write a sequence for each line",
    ),
    (
        address,
        "and its like are names, not addresses, so each is another line of one set; for bytes of one line, write `A A+4 A+8`",
    ),
    (stray_bit, "is taken for a line's name; in a sequence, join bits with `+`, as in `A:sc0+sc1`"),
];

/// One warning for each kind of doubt.
pub fn about(all: &[Sequence]) -> impl Iterator<Item = String> {
    DOUBTS
        .into_iter()
        .filter_map(|(doubt, words)| Some(format!("`{}` {words}", all.iter().find_map(doubt)?)))
}

fn named<'a>(sequence: &'a Sequence, wanted: &str) -> Option<&'a String> {
    sequence.names.iter().find(|name| name.eq_ignore_ascii_case(wanted))
}

/// Textbooks number their lines `1 2 3`, so decimal names are doubted only if all could be addresses of words.
fn address(sequence: &Sequence) -> Option<&String> {
    let names = &sequence.names;
    let is_aligned =
        |name: &String| name.parse().is_ok_and(|bytes: u64| bytes.is_multiple_of(ACCESS_ALIGNMENT));
    let hexadecimal = names.iter().find(|name| name.starts_with("0x") || name.starts_with("0X"));
    hexadecimal.or_else(|| names.get(1).filter(|_| names.iter().all(is_aligned)))
}

/// Assembly parts bits by blanks, which here start the next access.
fn stray_bit(sequence: &Sequence) -> Option<&String> {
    let pairs = sequence.accesses().zip(sequence.accesses().skip(1));
    pairs
        .filter(|(before, _)| before.operation.is_some())
        .map(|(_, access)| &sequence.names[access.line])
        .find(|name| {
            matches!(name.as_str(), "scope" | "th") || matches!(Variant::named(name), Ok(Some(_)))
        })
}
