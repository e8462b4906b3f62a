//! The answers about a cache's structure that several questions give, worded once.

use super::fact::{Fact, Value};
use super::table::Table;
use super::wording::{count, series};
use crate::cache::{Policy, gf2};
use crate::record::{Answer, Run, Sharing};
use crate::units::Bytes;

pub fn ways(answer: &Answer<u32>) -> Fact {
    Fact::exact("ways", "the lines that one set holds", answer, u32::to_string)
        .phrased(|ways| count(ways, "way"))
}

pub fn line(answer: &Answer<u64>) -> Fact {
    let meaning = "the bytes that take one way together";
    Fact::exact("line", meaning, answer, |&bytes| Bytes(bytes).to_string())
        .phrased(|size| format!("{size} lines"))
}

pub fn sets(answer: &Answer<u64>) -> Fact {
    Fact::exact("sets", "groups of lines that compete for the same ways", answer, u64::to_string)
        .phrased(|sets| count(sets, "set") + " in the buffer's reach")
}

pub fn banks(answer: &Answer<u32>) -> Fact {
    let meaning = "parts that serve loads at the same time; also called channels or slices";
    Fact::exact("banks", meaning, answer, u32::to_string).phrased(|banks| count(banks, "bank"))
}

pub fn policy(answer: &Answer<Vec<Policy>>) -> Fact {
    let meaning = "which line a full set gives up; lru is the one least recently used";
    Fact::of("policy", meaning, answer, |names| (series(names, "or"), Value::one_of(names)))
        .phrased(|names| format!("{names} replacement"))
}

pub fn size(run: &Run) -> Option<Fact> {
    let (size, stated) = (run.counted_size()?, run.device.stated().size.value);
    let groups = run.sharing().filter(|own| own.groups.len() > 1);
    let reason = match size.cmp(&stated) {
        _ if run.device.l1.is_some() => "it is what L1's tags can name".to_owned(),
        _ if groups.is_some() => {
            groups.map(|own| of_groups(&own, size, stated)).unwrap_or_default()
        }
        std::cmp::Ordering::Equal => "it is the stated size".to_owned(),
        std::cmp::Ordering::Greater => {
            format!("it is more than the stated {}", Bytes(stated).roughly())
        }
        std::cmp::Ordering::Less => {
            format!("it is less than the stated {}", Bytes(stated).roughly())
        }
    };
    let meaning = "ways × sets × line: the cache that one compute unit's loads fill";
    let spell = |&bytes: &u64| (Bytes(bytes).roughly(), Value::exactly(bytes));
    let fact = Fact::of("size", meaning, &Answer::measured(size, reason), spell);
    Some(Fact { rests_on: &["ways", "sets", "line"], ..fact })
}

/// Why a compute unit sees only `size` bytes of L2.
fn of_groups(sharing: &Sharing, size: u64, stated: u64) -> String {
    let (groups, all) = (sharing.groups.len(), size.saturating_mul(sharing.groups.len() as u64));
    let kind = match sharing.is_mirrored {
        true => {
            "each keeps a copy of what its compute units read, so none hits on more than its own group's"
        }
        false => "a compute unit's loads fill only its own group's",
    };
    let [all_shown, stated_shown] = [all, stated].map(|bytes| Bytes(bytes).roughly());
    let sum = match stated {
        _ if stated == all => format!("{groups} times this size make the stated {stated_shown}"),
        _ if stated == size => "the stated size is that of one".to_owned(),
        _ => format!("if they are alike they make {all_shown}, where {stated_shown} is stated"),
    };
    format!("{groups} groups have an L2 each, and {kind}; {sum}")
}

/// Masks that span the same space say the same, so they are compared by that space's basis.
pub fn basis(masks: &[u64]) -> Vec<String> {
    let basis = gf2::basis(masks.iter().copied());
    basis.iter().map(|mask| format!("{mask:#08x}")).collect()
}

pub fn mask_table(masks: &[u64]) -> Table {
    let row = |mask: &u64| {
        let bits = (0..u64::BITS).filter(|bit| mask >> bit & 1 == 1).map(|bit| bit.to_string());
        [format!("{mask:#08x}"), Vec::from_iter(bits).join(" ⊕ ")]
    };
    Table::new(["Mask", "Parity of these address bits"], masks.iter().map(row))
}
