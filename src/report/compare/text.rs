//! A comparison in words.

use super::{Comparison, Entrant, items, tick_in};
use crate::record::Unit;
use crate::report::finding;
use crate::report::wording::{count, device_name, percent, terminal_text};

/// Each run with its finding and how it stands to the first, then the conclusion.
pub fn comparison_text(comparison: &Comparison) -> String {
    let mut lines = Vec::new();
    for entrant in &comparison.runs {
        lines.push(format!(
            "{}: {}, {}",
            entrant.letter,
            entrant.path,
            device_name(&entrant.run.device)
        ));
        lines.push(format!("   {}", finding(entrant.run)));
        lines.push(format!("   {}", standing(comparison, entrant)));
    }
    if comparison.has_items() {
        lines.extend(items::table(comparison, items::of).lines());
    }
    lines.push(conclusion(comparison));
    terminal_text(lines)
}

/// The whole comparison in a sentence.
pub(super) fn conclusion(comparison: &Comparison) -> String {
    let runs = &comparison.runs;
    let pairs: usize = runs.iter().map(|entrant| entrant.pairs.len()).sum();
    let differences: usize = runs.iter().map(Entrant::differences).sum();
    let subject = match runs.iter().filter(|entrant| entrant.run.device.simulated).count() {
        0 => count(runs.len(), "run"),
        all if all == runs.len() => count(all, "simulated run"),
        some => format!("{} ({some} simulated)", count(runs.len(), "run")),
    };
    let items = runs.iter().map(|entrant| entrant.items.len()).sum::<usize>();
    match (pairs, differences) {
        (0, _) if items > 0 => {
            format!(
                "The {subject} differ in {differences} of {}.",
                count(items, &format!("compared {}", comparison.item_noun()))
            )
        }
        (0, _) => format!("The {subject} have no point that can be compared."),
        (_, 0) => format!(
            "The {subject} show no significant difference in {}.",
            count(pairs, "compared point")
        ),
        _ => format!(
            "The {subject} differ significantly at {differences} of {}.",
            count(pairs, "compared point")
        ),
    }
}

/// How one run stands to the baseline.
pub(super) fn standing(comparison: &Comparison, entrant: &Entrant) -> String {
    let baseline = &comparison.runs[0];
    if entrant.letter == baseline.letter {
        return "The baseline.".to_owned();
    }
    if entrant.pairs.is_empty() && !entrant.items.is_empty() {
        let shared = count(entrant.items.len(), &format!("shared {}", comparison.item_noun()));
        return format!("Differs from A in {} of {shared}.", entrant.differences());
    }
    if entrant.run.points.is_empty() {
        return "It has no points to compare.".to_owned();
    }
    if entrant.pairs.is_empty() {
        let in_ns = |entrant: &Entrant| tick_in(entrant.run, Unit::Nanoseconds).is_some();
        let comparable = entrant.run.device.unit == baseline.run.device.unit
            || in_ns(entrant) && in_ns(baseline);
        let cause = if comparable {
            "No point in common with A."
        } else {
            "Not compared: its unit is not A's, and the clock rate is unknown."
        };
        return cause.to_owned();
    }
    let pairs = &entrant.pairs;
    let mut text = format!(
        "Differs from A at {} of {}",
        entrant.differences(),
        count(pairs.len(), "shared point")
    );
    let flipped = pairs.iter().filter(|pair| pair.point.conflict != pair.baseline.conflict).count();
    if flipped > 0 {
        text += &format!("; at {flipped}, only one of the two conflicts");
    }
    let smallest = comparison.smallest_effect;
    let open =
        pairs.iter().filter(|pair| !pair.significant && pair.change.abs() >= smallest).count();
    if open > 0 && smallest > 0.0 {
        text += &format!(
            "; {open} more moved by {} or over, but their samples are too few or too spread to \
             tell",
            percent(smallest)
        );
    }
    text + "."
}
