//! The page that lists a folder of runs.

use maud::html;
use serde::Deserialize;

use super::markup::{Tone, document, encode_path, origin};
use super::table::{Cell, MOST_ROWS, Table};
use super::wording::shell_command;
use crate::store::{Listed, PAGE_FILE};

/// As much of a `run.json` as the list needs.
#[derive(Clone, Debug, Deserialize)]
pub struct RunHeading {
    started: String,
    command: Vec<String>,
    complete: bool,
    device: DeviceHeading,
    finding: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct DeviceHeading {
    id: String,
    name: String,
    simulated: bool,
}

/// A capture is listed as one run, if it has begun any.
fn heading(listed: &Listed<RunHeading>) -> Option<RunHeading> {
    match listed {
        Listed::Run(run) => Some(run.clone()),
        Listed::Capture { sweep, card } => {
            let stages = || sweep.iter().chain(card);
            let findings = stages().filter_map(|run| run.finding.clone());
            Some(RunHeading {
                command: vec!["capture".to_owned()],
                // That of `cargo bench` has its sweep elsewhere.
                complete: card.is_some() && stages().all(|run| run.complete),
                finding: findings.reduce(|one, other| format!("{one} {other}")),
                ..stages().next()?.clone()
            })
        }
    }
}

/// Lists runs and captures, given with the names of their folders, newest first.
pub fn run_index(folders: &[(String, Listed<RunHeading>)]) -> String {
    let runs = folders.iter().filter_map(|(name, listed)| Some((name.clone(), heading(listed)?)));
    let mut runs = Vec::from_iter(runs);
    // As text, 10:00:00Z would sort after 10:00:00.5Z.
    runs.sort_by_cached_key(|(folder, run)| {
        std::cmp::Reverse((run.started.parse::<jiff::Timestamp>().ok(), folder.clone()))
    });
    let row = |(folder, run): &(String, RunHeading)| {
        let (tone, word) = origin(run.device.simulated);
        let link = format!("./{}/{PAGE_FILE}", encode_path(folder));
        let finding = run.finding.clone().unwrap_or("No finding yet.".to_owned());
        [
            Cell::from(folder).linked(Some(link)).noted(&run.started),
            Cell::from(finding).tagged_if(!run.complete, Tone::Bad, "incomplete"),
            Cell::from(what_was_asked(&run.command)),
            Cell::from(format!("{} ({})", run.device.name, run.device.id)).tagged(tone, word),
        ]
    };
    let body = html! {
        h1 { "Runs" }
        @if runs.is_empty() {
            p { "This folder holds no run yet." }
        } @else {
            @for some in runs.chunks(MOST_ROWS) {
                (Table::new(["Run", "Finding", "Command", "Device"], some.iter().map(row)).markup())
            }
        }
    };
    document("Runs", body)
}

/// Without the program, the device and the seed, with which every command starts.
fn what_was_asked(command: &[String]) -> String {
    match command {
        [_, name, device, _, seed, _, rest @ ..] if device == "--device" && seed == "--seed" => {
            shell_command([name].into_iter().chain(rest))
        }
        other => shell_command(other),
    }
}
