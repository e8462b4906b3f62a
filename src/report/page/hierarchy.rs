//! The drawing that opens a data sheet. It has only what was measured.

use crate::record::LevelName;
use crate::report::plot::{Plot, Tier, Tiers};
use crate::report::section::Report;
use crate::report::wording::{count, list};
use crate::units::Bytes;

pub fn plot(report: &Report) -> Option<Plot> {
    let (run, sharing) = (report.run, report.run.sharing());
    let fact = |key| report.answers().find(|fact| fact.key == key && fact.is_measured());
    let counted = |key, noun| fact(key).map(|fact| count(&fact.shown, noun));
    let cycles = |name| Some(format!("{:.0} {}", run.level_named(name)?.latency?, run.device.unit));
    let size =
        |name| {
            let size = run.level_named(name)?.size?;
            let low = Bytes(size.low).roughly();
            Some(size.high.map_or(format!("{low} or more"), |high| {
                format!("{low} to {}", Bytes(high).roughly())
            }))
        };
    let groups = sharing.as_ref().map_or(1, |own| own.groups.len());
    let tier = |name: String, figures: &[Option<String>], boxes, strips| {
        let figures = list(figures.iter().flatten());
        (!figures.is_empty()).then_some(Tier { name, figures, boxes, strips, is_joined: false })
    };
    let units = sharing.as_ref().map_or(usize::MAX, |own| own.groups.iter().map(Vec::len).sum());
    let each = units / groups.max(1);
    let level = |title: &str, name, ways, boxes, strips| {
        tier(title.to_owned(), &[size(name), ways, cycles(name)], boxes, strips)
    };
    // Of two levels in front of L2, the probe tests the nearer.
    let [nearest, second] = match run.level_named(LevelName::L0) {
        Some(_) => [Some(("L0 in each", LevelName::L0)), Some(("L1", LevelName::L1))],
        None => [Some(("L1 in each", LevelName::L1)), None],
    };
    let is_mirrored = sharing.as_ref().is_some_and(|own| own.is_mirrored);
    let whose = match (&sharing, groups) {
        (None, _) => "L2, as one compute unit sees it",
        (_, 1) => "L2",
        _ => "L2 of each group",
    };
    let l2_size = fact("size").map(|fact| fact.shown.clone()).or(size(LevelName::L2));
    let l2_figures =
        [l2_size, counted("banks", "bank"), counted("ways", "way"), cycles(LevelName::L2)];
    let banks = fact("banks").map_or(1, |_| usize::MAX);
    let far =
        run.home_cycles().map(|more| format!("{more:.0} {} more, for a far line", run.device.unit));
    let tiers = [
        sharing.as_ref().and_then(|_| {
            let kind = if is_mirrored { "mirrored group" } else { "group" };
            tier(
                count(units, "compute unit"),
                &[Some(format!("in {}", count(groups, kind)))],
                groups,
                each,
            )
        }),
        nearest
            .and_then(|(title, name)| level(title, name, counted("L1 ways", "way"), groups, each)),
        second.and_then(|(title, name)| level(title, name, None, groups, 1)),
        tier(whose.to_owned(), &l2_figures, groups, banks)
            .map(|own| Tier { is_joined: is_mirrored, ..own }),
        tier("Another group's L2".to_owned(), &[far], 1, groups),
        level("L3", LevelName::L3, None, 1, 1),
        level("Memory", LevelName::Memory, None, 1, 1),
    ];
    let tiers = Vec::from_iter(tiers.into_iter().flatten());
    let why = fact("size")
        .filter(|_| groups > 1)
        .map(|size| format!(" L2 is {} because {}.", size.shown, size.reason));
    let caption = format!("What is left out was not determined.{}", why.unwrap_or_default());
    (tiers.len() > 1).then(|| Plot::new("hierarchy", "The hierarchy", Tiers(tiers), &caption))
}
