//! A counter file in the terminal: a table for each GPU, and the notes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::profiler::{Dispatch, Profile, Rate};
use crate::report::wording::{ABSENT, columns, count, list, percent};

/// A longer file is summarised by kernel, and then cut to this many rows.
const MAX_ROWS: usize = 20;
const MAX_GPUS: usize = 64;
const KERNEL_CHARS: usize = 56;
const NOTE_WIDTH: usize = 100;

pub fn summary(path: &Path, profile: &Profile) -> Vec<String> {
    let all = &profile.dispatches;
    let size = count(all.len(), profile.format.stand_in().unwrap_or("dispatch"));
    let mut lines = vec![format!("{}: {}, {size}", path.display(), profile.format)];
    // `collect` would first hold an entry for every dispatch.
    let mut bases = BTreeSet::new();
    bases.extend(all.iter().filter_map(|one| Some((one.metrics(), one.family()?))));
    lines.extend(
        bases
            .iter()
            .map(|(names, family)| format!("Counters: {} ({})", list(names), family.covers())),
    );
    let agents = group(all.iter(), |dispatch| &dispatch.place.agent);
    for (agent, dispatches) in agents.iter().take(MAX_GPUS) {
        lines.push(String::new());
        lines.extend((agents.len() > 1).then(|| format!("GPU `{agent}`")));
        lines.extend(table(profile, dispatches));
    }
    let more = agents.len().saturating_sub(MAX_GPUS);
    lines.extend((more > 0).then(|| format!("{more} more GPUs, which --json lists")));
    lines
}

/// The dispatches of one GPU.
fn table(profile: &Profile, dispatches: &[&Dispatch]) -> Vec<String> {
    let can_add = profile.format.stand_in().is_none();
    let by_kernel = can_add && dispatches.len() > MAX_ROWS;
    let first = if by_kernel { "dispatches" } else { "id" };
    let heading = [first, "kernel", "loads", "hits", "misses", "hit rate", "channels"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    let length = if by_kernel {
        let mut kernels = group(dispatches.iter().copied(), |dispatch| &dispatch.kernel);
        kernels.sort_by_key(|(_, group)| group[0].id);
        rows.extend(
            kernels
                .iter()
                .take(MAX_ROWS)
                .map(|(kernel, group)| row(profile, group.len().to_string(), kernel, group)),
        );
        kernels.len()
    } else {
        rows.extend(
            dispatches
                .iter()
                .take(MAX_ROWS)
                .map(|&one| row(profile, one.id.to_string(), &one.kernel, &[one])),
        );
        dispatches.len()
    };
    if length > MAX_ROWS {
        rows.push(vec![String::new(), format!("{} more, which --json lists", length - MAX_ROWS)]);
    }
    if can_add && length > 1 {
        rows.push(row(profile, String::new(), "total", dispatches));
    }
    columns(&rows)
}

fn row(profile: &Profile, label: String, kernel: &str, dispatches: &[&Dispatch]) -> Vec<String> {
    let total = |figure: &dyn Fn(&Dispatch) -> Option<u64>| {
        dispatches.iter().filter_map(|dispatch| figure(dispatch)).reduce(u64::saturating_add)
    };
    let shown = |total: Option<u64>| total.map_or(ABSENT.to_owned(), |total| total.to_string());
    let channels = dispatches
        .iter()
        .map(|one| one.hits().channels().len().max(one.misses().channels().len()))
        .max();
    let channels = shown(channels.filter(|&channels| channels > 0).map(|channels| channels as u64));
    let partial =
        if dispatches.iter().any(|one| profile.is_partial(one)) { " (partial)" } else { "" };
    let cut = if kernel.chars().count() > KERNEL_CHARS { "…" } else { "" };
    let kernel = kernel.chars().take(KERNEL_CHARS).collect::<String>() + cut;
    let [hits, misses] =
        [total(&|one| one.hits().total()), total(&|one| one.misses().total())].map(shown);
    let loads = match total(&Dispatch::loads) {
        Some(some) if dispatches.iter().any(|one| one.all_loads().is_none()) => format!("{some}+"),
        all => shown(all),
    };
    vec![label, kernel, loads, hits, misses, rate(dispatches), channels + partial]
}

/// Counts add up. The profiler's own rates do not, so those give their range.
fn rate(dispatches: &[&Dispatch]) -> String {
    let (mut hits, mut all, mut any_stated) = (0.0, 0.0, false);
    let (mut low, mut high) = (f64::MAX, 0f64);
    for rate in dispatches.iter().filter_map(|dispatch| dispatch.rate()) {
        (low, high) = (low.min(rate.share()), high.max(rate.share()));
        match rate {
            Rate::Counted { hits: own, of } => (hits, all) = (hits + own as f64, all + of as f64),
            Rate::Stated(_) => any_stated = true,
        }
    }
    // As many digits as ncu prints.
    let stated = |share: f64| format!("{}%", (share * 1e4).round() / 100.0);
    match any_stated {
        true if low < high => format!("{} to {}", stated(low), stated(high)),
        true => stated(low),
        false if all > 0.0 => percent(hits / all),
        false => ABSENT.to_owned(),
    }
}

/// Never breaks a line inside backticks, so that a command can be copied.
pub fn wrapped(text: &str) -> Vec<String> {
    let mut in_command = false;
    let words = text.split(|c| {
        in_command ^= c == '`';
        c == ' ' && !in_command
    });
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + word.len() < NOTE_WIDTH) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}

fn group<'a>(
    dispatches: impl Iterator<Item = &'a Dispatch>,
    key: impl Fn(&'a Dispatch) -> &'a str,
) -> Vec<(&'a str, Vec<&'a Dispatch>)> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for dispatch in dispatches {
        groups.entry(key(dispatch)).or_default().push(dispatch);
    }
    groups.into_iter().collect()
}
