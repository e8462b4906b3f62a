//! Advice on a pitch and the card's rule, in sentences.

use std::collections::BTreeSet;

use super::super::rule::LEAST_ALIGNMENT;
use super::{readers, shape};
use crate::instrument::race::AS_GOOD;
use crate::record::{AccessRule, Advice, Case, Description, MatrixShape, Pad, Rule, Run, Status};
use crate::report::pads::{self, cause, factor};
use crate::report::wording::{count, percent, series};
use crate::units::Bytes;

/// What the pad gains and costs, and what the counters add.
pub fn details(run: &Run, main: &Case, cases: &[Case]) -> Vec<String> {
    let Some(advice) = main.advice.filter(|advice| advice.pad > 0) else { return counted(run) };
    let cost = format!(
        "In a fresh race, the pad gains {:.2} to {:.2} times (95% interval). It takes {} more memory ({}).",
        advice.gain.low,
        advice.gain.high,
        Bytes(advice.extra_bytes).roughly(),
        percent(advice.pad as f64 / main.pitch as f64)
    );
    let harm = |case: &Case| {
        let rate = |pad| Some(case.points.iter().find(|own| own.pad == pad)?.throughput.rate);
        let (given, padded) = (rate(0)?, rate(advice.pad)?);
        let loss = percent(1.0 - padded.median / given.median);
        (case.pitch == main.pitch && AS_GOOD * padded.high < given.low)
            .then(|| format!("With {}, the same pad loses {loss}.", shape(case.shape)))
    };
    [cost].into_iter().chain(cases.iter().filter_map(harm)).chain(counted(run)).collect()
}

fn counted(run: &Run) -> Vec<String> {
    let all = run.pad.as_ref().map_or(&[][..], |pad| &pad.counted);
    pads::counted(run, all, |nth| match all[nth].pad {
        0 => "no pad".to_owned(),
        pad => format!("{} more", Bytes(pad)),
    })
}

fn shapes(all: impl IntoIterator<Item = MatrixShape>, conjunction: &str) -> String {
    series(all.into_iter().map(shape), conjunction)
}

/// `512 B or 768 B`.
pub fn numbers(rule: &Rule) -> String {
    series(rule.numbers().map(Bytes), "or")
}

/// Of a rule that is measured, and names no number.
pub fn no_rule(rule: &AccessRule) -> String {
    match rule.slow_pitches.len() {
        0 => format!("no pad is needed at multiples of {}", Bytes(LEAST_ALIGNMENT)),
        slow => format!(
            "there is no multiple to avoid, but a pad helps {}",
            count(slow, "single pitch")
        ),
    }
}

fn of_rule(pad: &Pad, rule: &AccessRule) -> String {
    let only = MatrixShape { rows: pad.rows, width: pad.width };
    let raced = if rule.shapes.is_empty() { &[only] } else { &rule.shapes[..] };
    let (held_for, verdict) = match (rule.rule.known(), rule.rule.status) {
        (Some(own), _) => {
            let mut verdict =
                format!("avoid multiples of {}; add {}", numbers(own), Bytes(own.pad));
            if !own.also_multiples_of.is_empty() {
                verdict += ", and again if that gives another";
            }
            let is_left = |pitch: &&u64| own.numbers().all(|number| !pitch.is_multiple_of(number));
            let left = rule.slow_pitches.iter().filter(is_left).count();
            verdict.extend(
                (left > 0).then(|| format!("; a pad also helps {}", count(left, "other pitch"))),
            );
            (shape(own.shape.unwrap_or(only)), verdict)
        }
        (None, Status::Measured) => (shapes(raced.to_vec(), "or"), no_rule(rule)),
        (None, _) => (shapes(raced.to_vec(), "or"), "the rule is inconclusive".to_owned()),
    };
    format!("For {} that read {held_for}, {verdict}", readers(rule.access))
}

pub fn of_rules(device: &Description, pad: &Pad) -> String {
    let rules = Vec::from_iter(pad.rules.iter().map(|rule| of_rule(pad, rule))).join(". ");
    if device.simulated { format!("Simulated. {rules}") } else { rules }
}

fn adding(Advice { pad, gain, ld, .. }: Advice) -> String {
    let ld = ld.map(|ld| format!(" (leading dimension {ld})")).unwrap_or_default();
    format!("add {}{ld} for {} times the throughput", Bytes(pad), factor(gain))
}

/// What to do about a slow pitch.
pub fn remedy(case: &Case) -> String {
    let finer = case.finer.map(|own| format!("with --align {}, {}", own.align, adding(own.advice)));
    let advised = match case.advice {
        Some(advice) if advice.pad > 0 => adding(advice),
        other => pads::no_cure(other.is_some()),
    };
    Vec::from_iter([advised].into_iter().chain(finer)).join("; ")
}

/// Of the pitch of `main`, in all its shapes.
fn of_pitch(card: &str, readers: &str, main: &Case, cases: &[Case]) -> String {
    let with = |slow: Option<bool>| {
        let own = cases.iter().filter(|own| own.pitch == main.pitch);
        Vec::from_iter(own.filter(|own| own.slow.known().copied() == slow).map(|own| own.shape))
    };
    let (size, [open, good, slow]) = (Bytes(main.pitch), [None, Some(false), Some(true)].map(with));
    let subject = |held_for: String| format!("for {readers} that read {held_for}{card}");
    let mut clauses = vec![match main.slow.known() {
        None => {
            format!("Cannot tell whether a pitch of {size} is slow {}", subject(shapes(open, "or")))
        }
        Some(false) => {
            let subject = subject(shapes(good.clone(), "or"));
            return format!(
                "A pitch of {size} is good {subject}: for such reads, leave it as it is"
            );
        }
        Some(true) => {
            let why = (main.cause.known())
                .map(|causes| format!(", as its rows {}", series(causes.iter().map(cause), "and")));
            let (subject, why) = (subject(shape(main.shape)), why.unwrap_or_default());
            format!("A pitch of {size} is slow {subject}{why}: {}", remedy(main))
        }
    }];
    let also = Vec::from_iter(slow.into_iter().filter(|&own| own != main.shape));
    clauses
        .extend((!also.is_empty()).then(|| format!("It is also slow for {}", shapes(also, "and"))));
    clauses.extend((!good.is_empty()).then(|| format!("It is good for {}", shapes(good, "and"))));
    clauses.join(". ")
}

pub fn of_cases(device: &Description, pad: &Pad, main: &Case, cases: &[Case]) -> String {
    let of_main = of_pitch(pads::on_which_card(device), readers(pad.access), main, cases);
    let pitches = |is_counted: fn(&Case) -> bool| {
        BTreeSet::from_iter(cases.iter().filter(|own| is_counted(own)).map(|own| own.pitch)).len()
    };
    let slow = pitches(|case| case.slow.known() == Some(&true));
    match pitches(|_| true) {
        1 => of_main,
        all => format!("A pad speeds up reads at {slow} of {all} pitches. {of_main}"),
    }
}

/// For whom a pad helps, and for whom it does not.
pub fn brief(pad: &Pad) -> Vec<String> {
    let clause = |(has_rule, verb, conjunction)| {
        let rules = pad.rules.iter().filter(|own| own.rule.status == Status::Measured);
        // Of single slow pitches with no rule, neither can be said.
        let rules = rules.filter(|own| {
            if has_rule {
                own.rule.value.is_some()
            } else {
                own.slow_pitches.is_empty() && own.rule.value.is_none()
            }
        });
        let readers = series(rules.map(|own| readers(own.access)), conjunction);
        (!readers.is_empty()).then(|| format!("a pad {verb} {readers}"))
    };
    [(true, "helps", "and"), (false, "does not help aligned", "or")]
        .into_iter()
        .filter_map(clause)
        .collect()
}
