//! What each operation does to a line, and the evidence for it.

mod effect;
mod finding;

use crate::cache::Class;
use crate::record::{
    Behaviour, Counts, Operator, Operators, Run, Status, Survival, WritePolicy, Writes,
};
use crate::report::structure;
use crate::report::wording::{cache_name, percent, role, series, yes_or_no};
use crate::report::{Block, Cell, Fact, Listing, ONE_LANE, Section, Table, Value};
use crate::units::Bytes;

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
         differently has a row for each. On a mirrored L2 a line is `near` if its home is the group of \
         the compute unit that was timed, and otherwise `far`.",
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
    answers.extend(all.writes.iter().flat_map(of_writes));
    let lacks_count = all.writes.as_ref().is_some_and(|own| own.dirty_ways.known().is_none());
    let uncounted = run.why_uncounted().filter(|_| lacks_count);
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
        remarks: Vec::from_iter(uncounted.map(|why| {
            Block::Paragraph(format!(
                "Writes to memory were not counted: {}.",
                why.trim_end_matches('.')
            ))
        })),
        overview: Some(table(all)),
        evidence: [
            Block::Folded("The classes and counts behind each answer".to_owned(), counts),
            Block::Folded("What was seen, with sequences for `setclash seq`".into(), vec![reasons]),
        ]
        .into_iter()
        .chain(all.writes.as_ref().and_then(counted))
        .collect(),
        files: vec![(FILE, table(all))],
        method: ONE_LANE,
        ..Section::default()
    })
}

fn of_writes(writes: &Writes) -> Vec<Fact> {
    let Writes { allocates, sector, policy, dirty_ways, .. } = writes;
    let sector = Fact::exact(
        "write sector",
        "the bytes that stores must write of a missing line before a load hits",
        sector,
        |&bytes| {
            if bytes == 0 {
                "none: a store fetches the line".to_owned()
            } else {
                Bytes(bytes).to_string()
            }
        },
    );
    let allocation = "whether a store that misses takes a way";
    let timing = "back: memory is written when a line leaves; through: with each store";
    let dirty = "the lines of a set that may hold stores that memory lacks";
    // A bundle keeps only words that stand whole in the source.
    let stores = match policy.value {
        Some(WritePolicy::Through) => "write-through stores",
        _ => "write-back stores",
    };
    let mut facts =
        vec![Fact::exact("write allocation", allocation, allocates, |&own| yes_or_no(own))];
    facts.extend((allocates.known() != Some(&false)).then_some(sector));
    facts.extend([
        Fact::exact("write policy", timing, policy, ToString::to_string)
            .phrased(|_| stores.to_owned()),
        Fact::exact("dirty ways", dirty, dirty_ways, u32::to_string),
    ]);
    facts
}

fn counted(writes: &Writes) -> Option<Block> {
    let rows = writes
        .counted
        .iter()
        .zip(1..)
        .map(|(&share, lines): (_, u32)| [lines.to_string(), percent(share)]);
    let table = Table::new(
        ["Lines of a set stored to in turn", "Writes, against a ring that overflows it"],
        rows,
    );
    (!writes.counted.is_empty()).then(|| {
        Block::Folded(
            "The writes to memory that were counted".to_owned(),
            vec![Block::Table(table)],
        )
    })
}

fn fact(run: &Run, operator: &Operator) -> Fact {
    let sides = [("on a miss", &operator.on_miss), ("on a hit", &operator.on_hit)];
    let mut fact = Fact::new(&operator.op, "", effect::of(operator)).listed(Listing::Grouped);
    fact.key = role(&run.device, &operator.op).to_owned();
    for (name, classes) in sides.iter().filter_map(|(name, own)| Some((name, own.known()?))) {
        fact = fact.with(name, "", Value::one_of(classes));
    }
    // Counts mean something only beside an ordinary load's, which the classes stand for.
    if fact.is_measured() {
        let counts = operator.behaviours.iter().map(|own| {
            let [after_miss, after_hit] = survivals(own.counts);
            let kind = own.lines.map(|lines| format!(" {lines}")).unwrap_or_default();
            format!(
                "what a{kind} line outlives ({after_miss} after a miss, {after_hit} after a hit)"
            )
        });
        fact = fact.with("counts", "", Value::AllOf(counts.collect()));
        if let Some(level) = operator.served_by {
            fact = fact.with("served by", &format!("served by {level}"), Value::exactly(level));
        }
    }
    if let Some((_, open)) = sides.iter().find(|(_, own)| own.known().is_none()) {
        (fact.status, fact.reason) = (Status::Inconclusive, open.reason.clone());
    }
    fact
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
            cell(&|own| {
                let share = format!("{:.0}%", 100.0 * own.share);
                own.lines.map(|lines| format!("{share}, {lines}")).unwrap_or(share)
            }),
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
