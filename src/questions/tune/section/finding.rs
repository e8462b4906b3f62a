//! Advice on a kernel, in sentences.

use crate::record::{Description, Tune, TuneAdvice};
use crate::report::pads;
use crate::report::wording::series;

/// Culprits that are quoted in the terminal. The page marks them all.
const MOST_QUOTED: usize = 4;

pub fn remedy(tune: &Tune, advice: &TuneAdvice) -> String {
    let TuneAdvice { pad, value, variant, gain } = advice;
    let padding = (*pad > 0).then(|| format!("add {pad} ({} = {value})", tune.vary));
    let bits = advice.changes_bits().then(|| format!("load with {variant}"));
    let steps = series(padding.into_iter().chain(bits), "and");
    format!("{steps} for {} times the throughput", pads::factor(*gain))
}

pub fn sentence(device: &Description, tune: &Tune) -> String {
    let subject = format!("{} = {}", tune.vary, tune.value);
    let place = format!("for {}{}", tune.kernel, pads::on_which_card(device));
    match tune.slow.known() {
        None => format!("Cannot tell whether {subject} is slow {place}"),
        Some(false) => format!("{subject} is good {place}: leave it as it is"),
        Some(true) => {
            let causes = tune.cause.known().map(|all| series(all.iter().map(pads::cause), "and"));
            let why =
                causes.map(|causes| format!(", as its accesses {causes}")).unwrap_or_default();
            let advised = match &tune.advice {
                Some(advice) if advice.changes_anything() => remedy(tune, advice),
                other => pads::no_cure(other.is_some()),
            };
            let finer =
                tune.finer.as_ref().map(|own| format!("; without --align, {}", remedy(tune, own)));
            format!("{subject} is slow {place}{why}: {advised}{}", finer.unwrap_or_default())
        }
    }
}

/// The culprits, and what the gain stands for.
pub fn details(tune: &Tune) -> Vec<String> {
    let quote = |&nth: &usize| {
        let access = tune.accesses.get(nth)?;
        Some(format!("Access {nth} suffers, on line {}: `{}`", access.line, access.text))
    };
    let culprits = tune.access.known().filter(|all| all.len() <= MOST_QUOTED);
    let mut details = Vec::from_iter(culprits.into_iter().flatten().filter_map(quote));
    let fresh = tune.cure().map(|TuneAdvice { gain, .. }| {
        format!(
            "In a fresh race, the cure gains {:.2} to {:.2} times (95% interval). ",
            gain.low, gain.high
        )
    });
    details.push(format!(
        "{}The kernel does no arithmetic, so a gain is what the memory system alone would give.",
        fresh.unwrap_or_default()
    ));
    details
}
