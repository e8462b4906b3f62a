//! What one operation does, in plain words.

use crate::cache::Class;
use crate::record::{Counts, Distance, Operator, Survival};
use crate::report::wording::{ABSENT, count, series};

const ORDINARY: &str = "is like an ordinary load's";
const UNKNOWN: &str = "is not determined";

pub fn of(operator: &Operator) -> String {
    match (side(operator, true), side(operator, false)) {
        (miss, hit) if miss != hit => format!("A miss {miss}. A hit {hit}."),
        (both, _) if both == ORDINARY => "Like an ordinary load.".to_owned(),
        (both, _) if both == UNKNOWN => ABSENT.to_owned(),
        (both, _) => format!("A miss or a hit {both}."),
    }
}

/// What a miss or a hit does, to each kind of line if they differ in that.
fn side(operator: &Operator, is_miss: bool) -> String {
    let answer = if is_miss { &operator.on_miss } else { &operator.on_hit };
    let Some(classes) = answer.known() else { return UNKNOWN.to_owned() };
    let mut kinds: Vec<(String, f64, Option<Distance>)> = Vec::new();
    for own in &operator.behaviours {
        let words =
            words(if is_miss { &own.on_miss } else { &own.on_hit }, is_miss, Some(own.counts));
        match kinds.iter_mut().find(|kind| kind.0 == words) {
            Some(kind) => kind.1 += own.share,
            None => kinds.push((words, own.share, own.lines)),
        }
    }
    let share = |(words, share, lines): &(String, f64, Option<Distance>)| match lines {
        Some(lines) if *classes == [Class::ByHome] => format!("{words} on {lines} lines"),
        _ => format!("{words} on {:.0}% of lines", 100.0 * share),
    };
    match &kinds[..] {
        [] => words(classes, is_miss, None),
        [(words, ..)] => words.clone(),
        several => Vec::from_iter(several.iter().map(share)).join(", and "),
    }
}

/// Where no class fits, the counts speak.
fn words(classes: &[Class], is_miss: bool, counts: Option<Counts>) -> String {
    let fate = counts.map(|own| if is_miss { own.after_miss } else { own.after_hit });
    let takes_a_way = is_miss && counts.is_some_and(|own| own.takes_a_way);
    let of_class = |class: &Class| {
        let words = match (class, fate) {
            (Class::Normal, _) => ORDINARY,
            (Class::EvictFirst, _) => "makes the line the next victim",
            (Class::EvictLast, _) | (Class::Other, Some(Survival::Kept)) => "protects the line",
            (Class::Unchanged, _) => "does not refresh the line",
            (Class::Partial, _) => "takes a way, but no load can hit the line",
            (Class::Deferred, _) => "has the line passed over once as the victim",
            (Class::ByHome, _) => "depends on the line's home",
            (Class::Other, None) => "fits no class",
            (Class::Other, Some(Survival::Outlives(lines))) => {
                return format!("lets the line outlive {}", count(lines, "new one"));
            }
            (Class::Other, _) if takes_a_way => "takes a way, but no load can hit the line",
            (Class::NoAllocate | Class::Drop | Class::Other, _) => "leaves the line out of L2",
        };
        words.to_owned()
    };
    series(classes.iter().map(of_class), "or")
}
