//! What operations do, as a table and as a sentence.

use super::table::Table;
use super::wording::{ABSENT, count, series};
use crate::cache::Class;
use crate::pattern::{Kind, OperationName};
use crate::record::{Answer, Behaviour, Operator, Operators, Status, Survival};

/// More operations than this in one clause are counted, not named.
const MOST_NAMED: usize = 3;
const UNDETERMINED: (u8, &str) = (9, "are not determined");

fn classes(classes: &[Class]) -> String {
    if classes.is_empty() { "inconclusive".to_owned() } else { series(classes, "or") }
}

/// A row for each behaviour of each operation.
pub fn table(operators: &Operators) -> Table {
    let survival = |survival| match survival {
        Survival::Absent => "absent".to_owned(),
        Survival::Outlives(lines) => lines.to_string(),
        Survival::Kept => "all".to_owned(),
    };
    let row = |operator: &Operator, behaviour: Option<&Behaviour>| {
        let cell = |cell: &dyn Fn(&Behaviour) -> String| behaviour.map(cell).unwrap_or_default();
        vec![
            operator.op.clone(),
            operator.served_by.map(|level| level.to_string()).unwrap_or_default(),
            classes(behaviour.map_or(&[], |own| &own.on_miss)),
            classes(behaviour.map_or(&[], |own| &own.on_hit)),
            cell(&|own| match own.counts.after_miss {
                Survival::Absent if own.counts.takes_a_way => "absent, takes a way".to_owned(),
                other => survival(other),
            }),
            cell(&|own| survival(own.counts.after_hit)),
            cell(&|own| format!("{:.0}%", 100.0 * own.share)),
        ]
    };
    let mut rows = Vec::new();
    for operator in &operators.operators {
        rows.extend(operator.behaviours.iter().map(|behaviour| row(operator, Some(behaviour))));
        rows.extend(operator.behaviours.is_empty().then(|| row(operator, None)));
    }
    let headings = [
        "Op",
        "Served by",
        "On miss",
        "On hit",
        "Outlives after miss",
        "Outlives after hit",
        "Lines",
    ];
    Table { headings: headings.map(str::to_owned).into(), rows }
}

/// What sets an operation apart most, if anything does, in the order in which the finding names it.
fn remark(operator: &Operator) -> Option<(u8, &'static str)> {
    let of = |answer: &Answer<Vec<Class>>| answer.known().cloned().unwrap_or_default();
    Some(match (&of(&operator.on_miss)[..], &of(&operator.on_hit)[..]) {
        ([], _) | (_, []) => UNDETERMINED,
        ([Class::EvictFirst], _) => (0, "are evicted first"),
        ([Class::EvictLast], _) => (1, "are evicted last"),
        (_, [Class::Drop]) => (3, "drop a line that they hit"),
        ([Class::NoAllocate], _) => (2, "do not allocate"),
        _ if operator.behaviours.len() > 1 => (7, "treat two kinds of line differently"),
        ([Class::Other], _) | (_, [Class::Other]) => (8, "fit no class"),
        (_, [Class::EvictFirst]) => (4, "make a line that they hit the next victim"),
        (_, [Class::EvictLast]) => (5, "protect a line that they hit"),
        (_, [Class::Unchanged]) => (6, "do not refresh a line"),
        ([Class::Normal, ..], [Class::Normal, ..]) => return None,
        _ => UNDETERMINED,
    })
}

/// Operations that have the same classes, as a name, those classes on a miss and on a hit, and a status.
pub fn kinds(operators: &Operators) -> Vec<(String, String, Status)> {
    let mut kinds: Vec<(Vec<&str>, String, Status)> = Vec::new();
    for operator in &operators.operators {
        let answers = [&operator.on_miss, &operator.on_hit].map(Answer::known);
        let status = if answers.contains(&None) { Status::Inconclusive } else { Status::Measured };
        let value = match answers.map(|known| known.map_or(ABSENT.to_owned(), |own| classes(own))) {
            [on_miss, on_hit] if on_miss == on_hit => on_miss,
            [on_miss, on_hit] => format!("{on_miss} / {on_hit}"),
        };
        match kinds.iter_mut().find(|kind| kind.1 == value) {
            Some(kind) => kind.0.push(&operator.op),
            None => kinds.push((vec![&operator.op], value, status)),
        }
    }
    let name = |ops: Vec<&str>| match ops.len() {
        ..=MOST_NAMED => ops.join(", "),
        all => format!("{}, {} and {} more", ops[0], ops[1], all - 2),
    };
    kinds.into_iter().map(|(ops, value, status)| (name(ops), value, status)).collect()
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
    format!("In {cache}, {}", clauses.join("; "))
}
