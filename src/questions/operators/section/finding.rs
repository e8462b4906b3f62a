//! What operations do, in a sentence.

use crate::cache::Class;
use crate::pattern::{Kind, OperationName};
use crate::record::{Answer, Operator, Operators};
use crate::report::wording::{count, series};

/// More operations than this in one clause are counted, not named.
const MOST_NAMED: usize = 3;
const UNDETERMINED: (u8, &str) = (9, "are not determined");

/// What sets an operation apart most, if anything does, in the order in which the finding names it.
fn remark(operator: &Operator) -> Option<(u8, &'static str)> {
    let of = |answer: &Answer<Vec<Class>>| answer.known().cloned().unwrap_or_default();
    Some(match (&of(&operator.on_miss)[..], &of(&operator.on_hit)[..]) {
        ([], _) | (_, []) => UNDETERMINED,
        ([Class::EvictFirst], _) => (0, "are evicted first"),
        ([Class::EvictLast], _) => (1, "are evicted last"),
        (_, [Class::Drop]) => (3, "drop a line that they hit"),
        ([Class::NoAllocate], _) => (2, "do not allocate"),
        ([Class::ByHome], _) | (_, [Class::ByHome]) => (7, "treat near and far lines differently"),
        _ if operator.behaviours.iter().any(|own| own.counts != operator.behaviours[0].counts) => {
            (7, "treat two kinds of line differently")
        }
        ([Class::Partial], _) => (7, "take a way that no load can hit"),
        ([Class::Deferred], _) | (_, [Class::Deferred]) => (7, "keep a line for one more turn"),
        ([Class::Other], _) | (_, [Class::Other]) => (8, "fit no class"),
        (_, [Class::EvictFirst]) => (4, "make a line that they hit the next victim"),
        (_, [Class::EvictLast]) => (5, "protect a line that they hit"),
        (_, [Class::Unchanged]) => (6, "do not refresh a line"),
        ([Class::Normal, ..], [Class::Normal, ..]) => return None,
        _ => UNDETERMINED,
    })
}

/// In a clause.
pub fn brief(operators: &Operators) -> String {
    let remarks = operators.operators.iter().filter_map(remark);
    format!(
        "{} of {} proved unlike an ordinary load",
        remarks.filter(|&(rank, _)| rank < UNDETERMINED.0).count(),
        count(operators.operators.len(), "operation")
    )
}

/// `glc+slc loads`, `stores`.
fn plural(op: &str) -> String {
    let kind = op.parse().map_or(Kind::Load, |name: OperationName| name.kind);
    let noun = if kind == Kind::Prefetch { "prefetches".to_owned() } else { format!("{kind}s") };
    match op.trim_start_matches(&kind.to_string()).trim_start_matches('+') {
        "" => noun,
        bits => format!("{bits} {noun}"),
    }
}

pub fn finding(operators: &Operators, cache: &str) -> String {
    let mut remarked: Vec<_> = operators
        .operators
        .iter()
        .filter_map(|operator| Some((remark(operator)?, &operator.op)))
        .collect();
    remarked.sort_by_key(|remarked| remarked.0);
    let mut clauses: Vec<String> = Vec::new();
    for alike in remarked.chunk_by(|a, b| a.0 == b.0) {
        let named = if alike.len() > MOST_NAMED { MOST_NAMED - 1 } else { MOST_NAMED };
        let mut names: Vec<String> = alike.iter().take(named).map(|(_, op)| plural(op)).collect();
        names.extend((alike.len() > named).then(|| format!("{} more", alike.len() - named)));
        clauses.push(format!("{} {}", series(names, "and"), alike[0].0.1));
    }
    match operators.operators.len() - remarked.len() {
        0 => {}
        rest => clauses.push(format!(
            "{} cannot be told from an ordinary load",
            count(rest, if remarked.is_empty() { "operation" } else { "other operation" })
        )),
    }
    clauses.extend(
        operators
            .protected_ways
            .known()
            .map(|ways| format!("{} of a set can be protected", count(ways, "line"))),
    );
    let policy = operators.writes.as_ref().and_then(|writes| writes.policy.known());
    clauses.extend(policy.map(|policy| format!("stores are written {policy}")));
    format!("In {cache}, {}", clauses.join("; "))
}
