//! What each operation does to a line, and the evidence for it.

mod finding;

use crate::cache::Class;
use crate::questions::map::section::structure;
use crate::record::{Answer, Behaviour, Counts, Operator, Operators, Run, Status, Survival};
use crate::report::wording::{ABSENT, cache_name, count, role, series};
use crate::report::{Block, Cell, Fact, Listing, ONE_LANE, Section, Table, Value};

pub const FILE: &str = "operators.csv";

const TERMS: [(&str, &str); 4] = [
    ("Served by", "What answers a load of a line that the same load has just read."),
    (
        "On miss, on hit",
        "The class of what it does. `other` is none that the model has, and two are given where \
         these sequences cannot tell them apart.",
    ),
    (
        "Outlives",
        "The new lines of its set that may follow before the line is gone; `absent` if it is gone at \
         once. Before a hit, the line has aged by half the ways.",
    ),
    (
        "Lines",
        "The share of the lines tried that behave so. An operation that treats two kinds of line \
         differently, as where half of L2 is far away, has a row for each.",
    ),
];

pub fn of(run: &Run) -> Option<Section> {
    let all = run.operators.as_ref()?;
    let meaning = "the lines of a set that can be kept through any number of new ones";
    let mut answers = Vec::from_iter(all.operators.iter().map(|operator| fact(run, operator)));
    answers.extend([
        structure::ways(&all.ways),
        structure::policy(&all.policy),
        Fact::exact("protected ways", meaning, &all.protected_ways, u32::to_string),
    ]);
    let reasons = all.operators.iter().map(|own| {
        [
            Cell::from(&own.op),
            Cell::sentence(&own.on_miss.reason),
            Cell::sentence(&own.on_hit.reason),
        ]
    });
    let reasons = Block::Table(Table::new(["Op", "On a miss", "On a hit"], reasons));
    let counts = vec![Block::terms(&TERMS), Block::Table(table(all))];
    Some(Section {
        anchor: "operators",
        title: "Operations",
        finding: finding::finding(all, &cache_name(&run.device)),
        brief: Some(vec![finding::brief(all)]),
        introduction: format!(
            "Each load with its cache bits, and each other access, is tried on a line that L2 lacks \
             and on one that it holds. An ordinary load is one that passes L1 by and does nothing \
             more: `{}` on this device, which setclash also calls `l2`.",
            run.device.l2_variant
        ),
        answers,
        overview: Some(table(all)),
        evidence: vec![
            Block::Folded("The classes and counts behind each answer".to_owned(), counts),
            Block::Folded("What was seen, with sequences for `setclash seq`".into(), vec![reasons]),
        ],
        files: vec![(FILE, table(all))],
        method: ONE_LANE,
        ..Section::default()
    })
}

fn fact(run: &Run, operator: &Operator) -> Fact {
    let mut fact = Fact {
        key: role(&run.device, &operator.op).to_owned(),
        listing: Listing::Grouped,
        ..Fact::new(&operator.op, "", in_words(operator))
    };
    for (name, answer) in [("on a miss", &operator.on_miss), ("on a hit", &operator.on_hit)] {
        match answer.known() {
            Some(own) => {
                fact = fact.with(name, format!("{} {name}", classes(own)), Value::one_of(own))
            }
            None => (fact.status, fact.reason) = (Status::Inconclusive, answer.reason.clone()),
        }
    }
    // Counts mean something only beside an ordinary load's, which the classes stand for.
    if !fact.parts.is_empty() {
        let mut counts = Vec::from_iter(operator.behaviours.iter().map(|own| counted(own.counts)));
        counts.sort();
        fact = fact.with("counts", counts.join(", "), Value::AllOf(counts));
        if let Some(level) = operator.served_by {
            fact = fact.with("served by", format!("served by {level}"), Value::exactly(level));
        }
    }
    fact
}

/// What it does, to each kind of line if there are several.
fn in_words(operator: &Operator) -> String {
    let known = |answer: &Answer<Vec<Class>>| answer.known().cloned().unwrap_or_default();
    let (on_miss, on_hit) = (known(&operator.on_miss), known(&operator.on_hit));
    let share = |own: &Behaviour| {
        let effect = effect(&own.on_miss, &own.on_hit, Some(own.counts));
        format!("For {:.0}% of lines: {effect}.", 100.0 * own.share)
    };
    match &operator.behaviours[..] {
        _ if on_miss.is_empty() && on_hit.is_empty() => ABSENT.to_owned(),
        several @ [_, _, ..] => Vec::from_iter(several.iter().map(share)).join(" "),
        one => effect(&on_miss, &on_hit, one.first().map(|own| own.counts)),
    }
}

fn effect(on_miss: &[Class], on_hit: &[Class], counts: Option<Counts>) -> String {
    if on_miss.first().zip(on_hit.first()) == Some((&Class::Normal, &Class::Normal)) {
        return "like an ordinary load".to_owned();
    }
    let words = |classes: &[Class], is_miss: bool| {
        let fate = counts.map(|own| if is_miss { own.after_miss } else { own.after_hit });
        let of_class = |class: &Class| match (class, fate) {
            (Class::Normal, _) => "is ordinary".to_owned(),
            (Class::EvictFirst, _) => "makes the line the next victim".to_owned(),
            (Class::EvictLast, _) | (Class::Other, Some(Survival::Kept)) => {
                "protects the line".into()
            }
            (Class::NoAllocate, _) => "leaves no line".to_owned(),
            (Class::Unchanged, _) => "does not refresh the line".to_owned(),
            (Class::Other, Some(Survival::Absent)) if is_miss => match counts {
                Some(Counts { takes_a_way: true, .. }) => "takes a way that no load can hit".into(),
                _ => "leaves no line".to_owned(),
            },
            (Class::Drop, _) | (Class::Other, Some(Survival::Absent)) => {
                "drops the line".to_owned()
            }
            (Class::Other, Some(Survival::Outlives(lines))) => {
                format!("lets the line outlive {}", count(lines, "new one"))
            }
            (Class::Other, None) => "fits no class".to_owned(),
        };
        match classes {
            [] => "is not determined".to_owned(),
            some => series(some.iter().map(of_class), "or"),
        }
    };
    match (words(on_miss, true), words(on_hit, false)) {
        (miss, hit) if miss == hit => format!("a miss or a hit {miss}"),
        (miss, hit) => format!("a miss {miss}, and a hit {hit}"),
    }
}

/// The new lines that a line outlives after a miss, and after a hit.
fn survivals(counts: Counts) -> [String; 2] {
    let words = |survival, takes_a_way| match survival {
        Survival::Absent if takes_a_way => "absent, takes a way".to_owned(),
        Survival::Absent => "absent".to_owned(),
        Survival::Outlives(lines) => lines.to_string(),
        Survival::Kept => "all".to_owned(),
    };
    [words(counts.after_miss, counts.takes_a_way), words(counts.after_hit, false)]
}

fn counted(counts: Counts) -> String {
    let [after_miss, after_hit] = survivals(counts);
    format!("new lines outlived after a miss / a hit: {after_miss} / {after_hit}")
}

fn classes(classes: &[Class]) -> String {
    if classes.is_empty() { "inconclusive".to_owned() } else { series(classes, "or") }
}

/// A row for each behaviour of each operation.
fn table(operators: &Operators) -> Table {
    let row = |operator: &Operator, behaviour: Option<&Behaviour>| {
        let cell = |cell: &dyn Fn(&Behaviour) -> String| behaviour.map(cell).unwrap_or_default();
        vec![
            operator.op.clone(),
            operator.served_by.map(|level| level.to_string()).unwrap_or_default(),
            classes(behaviour.map_or(&[], |own| &own.on_miss)),
            classes(behaviour.map_or(&[], |own| &own.on_hit)),
            cell(&|own| survivals(own.counts)[0].clone()),
            cell(&|own| survivals(own.counts)[1].clone()),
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
    Table::new(headings, rows)
}
