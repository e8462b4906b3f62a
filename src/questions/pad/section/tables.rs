//! The cases, the pads of one case, and the rule, as tables.

use super::shape_of;
use crate::record::{AccessRule, Advice, Case, Description, Pad, PitchPoint, Status};
use crate::report::Table;
use crate::report::pads::{beats_earlier, csv_cells, factor, rate_cells};
use crate::report::wording::{ABSENT, gigabytes, series};
use crate::units::Bytes;

/// For a library's table: a row for each number whose multiples are slow.
pub fn rules(device: &Description, pad: &Pad) -> Table {
    let origin = if device.simulated { "simulated " } else { "" };
    let rows = |rule: &AccessRule| {
        let row = |multiple_of: String, pad: String| {
            vec![format!("{origin}{}", device.target), rule.access.to_string(), multiple_of, pad]
        };
        match (rule.rule.known(), rule.rule.status) {
            (Some(own), _) => {
                own.numbers().map(|number| row(number.to_string(), own.pad.to_string())).collect()
            }
            (None, Status::Measured) => vec![row("none".to_owned(), "0".to_owned())],
            (None, _) => vec![row("inconclusive".to_owned(), String::new())],
        }
    };
    Table::new(["Target", "Access", "Avoid multiples of", "Add"], pad.rules.iter().flat_map(rows))
}

pub fn cases(pad: &Pad, cases: &[Case]) -> Table {
    let row = |case: &Case| {
        let verdict = match (case.slow.known(), case.cause.known()) {
            (Some(true), Some(causes)) => format!("slow: {}", series(causes, "and")),
            (Some(true), None) => "slow".to_owned(),
            (Some(false), _) => "good".to_owned(),
            (None, _) if case.is_too_small => "too small to tell".to_owned(),
            (None, _) => "cannot tell".to_owned(),
        };
        let cells =
            |Advice { pad, gain, .. }, remark: String| [format!("{pad} B{remark}"), factor(gain)];
        let [add, gain] = match (case.advice.filter(|advice| advice.pad > 0), case.finer) {
            (Some(advice), _) => cells(advice, String::new()),
            (_, Some(finer)) => cells(finer.advice, format!(", with --align {}", finer.align)),
            _ => [ABSENT; 2].map(str::to_owned),
        };
        let ld = case.pitch.checked_div(pad.element).filter(|ld| ld * pad.element == case.pitch);
        let rate = case.points.first().map(|point| gigabytes(point.throughput.rate.median));
        let [ld, rate] =
            [ld.map(|ld| ld.to_string()), rate].map(|own| own.unwrap_or(ABSENT.into()));
        let (rows, width) = (case.shape.rows.to_string(), Bytes(case.shape.width).to_string());
        vec![ld, case.pitch.to_string(), rows, width, rate, verdict, add, gain]
    };
    let headings = ["ld", "Pitch", "Rows", "Width", "GB/s", "Reads are", "Add", "Gain"];
    Table::new(headings, cases.iter().map(row))
}

/// The pads that are advised, or beat every smaller one by 3%.
pub fn best_pads(case: &Case) -> Table {
    let mut beats_earlier = beats_earlier();
    pads(case, |point| beats_earlier(point.throughput.rate) || !mark(case, point).is_empty())
}

fn mark(case: &Case, point: &PitchPoint) -> String {
    match (case.advice, case.finer) {
        (Some(advice), finer) if advice.pad == point.pad && (advice.pad > 0 || finer.is_none()) => {
            " (advised)".to_owned()
        }
        (_, Some(finer)) if finer.advice.pad == point.pad => {
            format!(" (with --align {})", finer.align)
        }
        _ => String::new(),
    }
}

pub fn pads(case: &Case, is_shown: impl FnMut(&&PitchPoint) -> bool) -> Table {
    let row = |point: &PitchPoint| {
        let start = [format!("{} B{}", point.pad, mark(case, point)), point.pitch.to_string()];
        start.into_iter().chain(rate_cells(point.throughput.rate))
    };
    Table::new(
        ["Pad", "Pitch", "GB/s", "95% interval"],
        case.points.iter().filter(is_shown).map(row),
    )
}

pub fn points(pad: &Pad) -> Table {
    let row = |point: &PitchPoint| {
        let shape = shape_of(pad, point);
        let sizes =
            [point.pitch, point.pad, shape.rows.into(), shape.width].map(|size| size.to_string());
        let rates = csv_cells(point.throughput.rate);
        [point.access.to_string(), point.variant.clone()].into_iter().chain(sizes).chain(rates)
    };
    let headings =
        ["Access", "Variant", "Pitch", "Pad", "Rows", "Width", "Bytes a second", "Low", "High"];
    let of_cases = pad.cases.iter().flat_map(|case| &case.points);
    let others = pad.points.iter().filter(|_| pad.cases.is_empty());
    Table::new(headings, of_cases.chain(others).map(row))
}
