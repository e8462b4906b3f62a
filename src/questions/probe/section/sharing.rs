//! Who shares an L2, as a section tells it.

use crate::record::Probe;
use crate::report::wording::{count, list, yes_or_no};
use crate::report::{Block, Fact, Table, Value};

pub fn facts(probe: &Probe) -> Vec<Fact> {
    let Some((groups, mirrored)) = probe.groups.as_ref().zip(probe.mirrored.as_ref()) else {
        return Vec::new();
    };
    // Each card has other units fused off, so two of one model are compared by the number of groups.
    let spell = |groups: &Vec<Vec<u32>>| {
        let sizes = Vec::from_iter(groups.iter().map(Vec::len));
        let units = match sizes.iter().all(|&size| size == sizes[0]) {
            true if sizes.len() > 1 => count(sizes[0], "compute unit") + " each",
            true => count(sizes.first().copied().unwrap_or(0), "compute unit"),
            false => count(list(&sizes), "compute unit"),
        };
        (format!("{}, of {units}", groups.len()), Value::exactly(groups.len()))
    };
    let phrase = |_: &str| match (groups.known().map_or(0, Vec::len), mirrored.known()) {
        (1, _) => "one group of compute units".to_owned(),
        (many, Some(true)) => format!("{many} mirrored groups"),
        (many, Some(false)) => format!("{many} separate groups"),
        (many, None) => format!("{many} groups"),
    };
    let meaning = "whether a line has a home in one group, from which the others fetch a copy";
    vec![
        Fact::of("groups", "compute units that share one L2", groups, spell).phrased(phrase),
        Fact::exact("mirrored", meaning, mirrored, |&is| yes_or_no(is)),
    ]
}

pub fn evidence(probe: &Probe) -> Option<Block> {
    let groups = probe.groups.as_ref()?.known().filter(|groups| groups.len() > 1)?;
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first} to {last}"),
        _ => list(run),
    };
    let row = |(nth, units): (usize, &Vec<u32>)| {
        [nth.to_string(), list(units.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(run))]
    };
    let table = Table::new(
        ["Group", "Compute units, counted over all dies"],
        groups.iter().enumerate().map(row),
    );
    Some(Block::Folded("The compute units of each group".to_owned(), vec![Block::Table(table)]))
}
