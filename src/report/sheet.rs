//! A card's data sheet: the answers of a run that asked several questions, each once.

use super::answers::{AnswerRow, answers, of_levels, of_map, of_operators, of_pad};
use super::wording::{columns, count, gigabytes, series};
use super::{levels, map, operators, pad};
use crate::record::{CacheLevel, Run, Status};

pub struct Panel<'a> {
    pub title: &'static str,
    /// Of the page's section with the evidence.
    pub anchor: &'static str,
    pub rows: Vec<AnswerRow<'a>>,
}

pub fn is_sheet(run: &Run) -> bool {
    let has_map = run.map.as_ref().is_some_and(|map| map.span > 0);
    let parts = [
        run.probe.is_some(),
        run.operators.is_some(),
        run.levels.is_some(),
        run.pad.is_some(),
        has_map,
    ];
    run.points.is_empty() && parts.into_iter().filter(|&is_there| is_there).count() > 1
}

/// Those that the run has anything for.
pub fn panels(run: &Run) -> Vec<Panel<'_>> {
    let device = &run.device;
    let mut structure = Vec::from_iter(run.probe.iter().flat_map(|probe| answers(device, probe)));
    let (mut labels, mut operations, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
    // Parts measure some things again. The first that succeeded speaks for all.
    let mut share = |row| add_once(&mut structure, row);
    if let Some(map) = run.map.as_ref() {
        let status = if map.labelled > 0.0 { Status::Measured } else { Status::Inconclusive };
        let labelled = AnswerRow::bare(device, "labelled".to_owned(), map::labelled(map), status);
        labels.extend((map.span > 0).then_some(labelled));
        for row in of_map(device, map) {
            if row.name.ends_with("form") { labels.push(row) } else { share(row) }
        }
    }
    if let Some(all) = &run.operators {
        let [ways, policy, protected] = of_operators(device, all);
        [ways, policy].into_iter().for_each(share);
        let row = |(name, value, status)| AnswerRow::bare(device, name, value, status);
        operations.extend(operators::kinds(all).into_iter().map(row).chain([protected]));
    }
    if let Some(all) = &run.levels {
        let row = |level: &CacheLevel| {
            let name = levels::title(level.name).to_owned();
            AnswerRow::bare(device, name, level_figures(level), Status::Measured)
        };
        sizes.extend(all.levels.iter().map(row).chain(of_levels(device, all)));
    }
    let pitches = run.pad.iter().flat_map(|pad| of_pad(device, pad)).collect();
    let panels = [
        ("Structure", if run.probe.is_some() { "structure" } else { "map" }, structure),
        ("Map", "map", labels),
        ("Row pitch", "pitch", pitches),
        ("Levels", "levels", sizes),
        ("Operations", "operators", operations),
    ];
    let panels = panels.into_iter().map(|(title, anchor, rows)| Panel { title, anchor, rows });
    panels.filter(|panel| !panel.rows.is_empty()).collect()
}

fn add_once<'a>(rows: &mut Vec<AnswerRow<'a>>, row: AnswerRow<'a>) {
    match rows.iter_mut().find(|earlier| earlier.name == row.name) {
        None => rows.push(row),
        Some(earlier) if earlier.status != Status::Measured && row.status == Status::Measured => {
            *earlier = row
        }
        Some(_) => {}
    }
}

fn level_figures(level: &CacheLevel) -> String {
    let size = level.size.map(|size| levels::size(size) + ", ").unwrap_or_default();
    let rate = level.bandwidth.map(|rate| format!(", {} GB/s", gigabytes(rate)));
    format!("{size}{:.0} cycles{}", level.latency, rate.unwrap_or_default())
}

/// For the terminal. Only what is not measured has its reason.
pub fn lines(run: &Run) -> Vec<String> {
    let panels = panels(run);
    let cells = |row: &AnswerRow| {
        let has_reason = row.status != Status::Measured && !row.reason.is_empty();
        let reason = if has_reason { format!(": {}", row.reason) } else { String::new() };
        vec![format!("  {}", row.name), row.value.clone(), row.status() + &reason]
    };
    let rows = panels.iter().flat_map(|panel| {
        [vec![panel.title.to_owned()]].into_iter().chain(panel.rows.iter().map(cells))
    });
    columns(&Vec::from_iter(rows))
}

/// A few words on each part. Only measured answers are named.
pub fn finding(run: &Run, cache: &str) -> String {
    let panels = panels(run);
    let rows = || panels.iter().flat_map(|panel| &panel.rows);
    let measured =
        |name: &str| rows().find(|row| row.name == name && row.status == Status::Measured);
    let structure = [
        measured("ways").map(|row| count(&row.value, "way")),
        measured("line")
            .and_then(|row| row.value.split(',').next())
            .map(|size| format!("{size} lines")),
        measured("sets").map(|row| count(&row.value, "set") + " in the buffer's reach"),
        measured("banks").map(|row| count(&row.value, "bank")),
        measured("policy").map(|row| format!("{} replacement", row.value)),
    ];
    let mut clauses = vec![match series(structure.into_iter().flatten(), "and") {
        none if none.is_empty() => format!("The structure of {cache} is not determined"),
        some => format!("{} has {some}", cache.replacen("the", "The", 1)),
    }];
    clauses.extend(measured("labelled").map(|row| format!("{} are mapped", row.value)));
    let all = run.levels.iter().map(|all| &all.levels[..]).filter(|all| !all.is_empty());
    clauses.extend(all.map(|all| {
        let times = series(all.iter().map(|level| format!("{:.0}", level.latency)), "and");
        format!("the levels take {times} cycles")
    }));
    clauses.extend(run.operators.iter().map(operators::brief));
    for (has_rule, verb) in [(true, "helps"), (false, "does not help")] {
        let rules = run.pad.iter().flat_map(|pad| &pad.rules).filter(|rule| {
            rule.rule.status == Status::Measured && rule.rule.value.is_some() == has_rule
        });
        let readers = series(
            rules.map(|rule| pad::readers(rule.access)),
            if has_rule { "and" } else { "or" },
        );
        clauses.extend((!readers.is_empty()).then(|| format!("a pad {verb} {readers}")));
    }
    let open = rows().filter(|row| row.status != Status::Measured).count();
    clauses.extend(
        (open > 0).then(|| format!("{open} of {} not determined", count(rows().count(), "answer"))),
    );
    clauses.join("; ")
}
