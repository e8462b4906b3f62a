//! Advice on a pitch and the card's rule, in sentences.

use super::readers;
use crate::record::{AccessRule, Advice, Cause, Description, Pad, PadCounts, Run, Status};
use crate::report::wording::{percent, series};
use crate::units::Bytes;

/// What the pad gains and costs, and what the counters add.
pub fn details(run: &Run) -> Vec<String> {
    let advised = run.pad.as_ref().and_then(|pad| pad.advice.zip(pad.pitch));
    let cost = advised.filter(|(advice, _)| advice.pad > 0).map(|(advice, pitch)| {
        format!(
            "In a fresh race, the pad gains {:.2} to {:.2} times (95% interval). It takes {} more memory ({}).",
            advice.gain.low,
            advice.gain.high,
            Bytes(advice.extra_bytes).roughly(),
            percent(advice.pad as f64 / pitch as f64)
        )
    });
    cost.into_iter().chain(counted(run)).collect()
}

fn counted(run: &Run) -> Vec<String> {
    let Some((pad, stage)) = run.pad.as_ref().zip(run.counters.as_ref()) else { return Vec::new() };
    if let Some(reason) = &stage.reason {
        return vec![format!("Nothing was counted: {}.", reason.trim_end_matches('.'))];
    }
    let line = |counts: &PadCounts| {
        let misses = counts.miss_rate.map_or_else(
            || "next to nothing reaches L2".to_owned(),
            |rate| format!("{} of the requests to L2 miss", percent(rate)),
        );
        let busiest = counts.busiest_share.zip(counts.channels).map(|(share, channels)| {
            format!("; the busiest of {channels} channels takes {} of a step", percent(share))
        });
        format!(
            "Counted ({}) with {}: {misses}{}.",
            stage.source.as_deref().unwrap_or_default(),
            if counts.pad == 0 {
                "no pad".to_owned()
            } else {
                format!("{} more", Bytes(counts.pad))
            },
            busiest.unwrap_or_default()
        )
    };
    pad.counted.iter().map(line).collect()
}

pub fn cause(cause: &Cause) -> &'static str {
    match cause {
        Cause::Banks => "crowd a few banks",
        Cause::Sets => "overflow a few sets",
        Cause::L1 => "collide in L1",
        Cause::Alignment => "straddle lines",
    }
}

fn of_rule(rule: &AccessRule) -> String {
    let verdict = match (rule.rule.value, rule.rule.status) {
        (Some(rule), _) => {
            format!("avoid multiples of {}; add {}", Bytes(rule.multiple_of), Bytes(rule.pad))
        }
        (None, Status::Measured) => "no multiple needs a pad".to_owned(),
        (None, _) => "the rule is inconclusive".to_owned(),
    };
    format!("For {}, {verdict}", readers(rule.access))
}

pub fn finding(device: &Description, pad: &Pad) -> String {
    let Some(pitch) = pad.pitch else {
        let rules = Vec::from_iter(pad.rules.iter().map(of_rule)).join(". ");
        return if device.simulated { format!("Simulated. {rules}") } else { rules };
    };
    let card = if device.simulated { " on the simulated card" } else { "" };
    let (readers, size) = (readers(pad.access), Bytes(pitch));
    match pad.advice {
        None => format!("Cannot tell whether a pitch of {size} is slow for {readers}{card}"),
        Some(Advice { pad: 0, .. }) => {
            format!("A pitch of {size} is good for {readers}{card}: leave it as it is")
        }
        Some(Advice { pad: bytes, gain, ld, .. }) => {
            let causes = pad.cause.as_ref().and_then(|answer| answer.known());
            let why = causes
                .map(|causes| format!(", as its rows {}", series(causes.iter().map(cause), "and")));
            format!(
                "A pitch of {size} is slow for {readers}{card}{}: add {}{} for {:.2} times the throughput",
                why.unwrap_or_default(),
                Bytes(bytes),
                ld.map(|ld| format!(" (leading dimension {ld})")).unwrap_or_default(),
                gain.median
            )
        }
    }
}

/// For whom a pad helps, and for whom it does not.
pub fn brief(pad: &Pad) -> Vec<String> {
    let clause = |(has_rule, verb, conjunction)| {
        let rules = pad.rules.iter().filter(|own| own.rule.status == Status::Measured);
        let rules = rules.filter(|own| own.rule.value.is_some() == has_rule);
        let readers = series(rules.map(|own| readers(own.access)), conjunction);
        (!readers.is_empty()).then(|| format!("a pad {verb} {readers}"))
    };
    [(true, "helps", "and"), (false, "does not help", "or")]
        .into_iter()
        .filter_map(clause)
        .collect()
}
