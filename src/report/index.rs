//! The page that lists a folder of runs.

use maud::html;
use serde::Deserialize;

use super::markup::{Tone, document, encode_path, origin_tag, table, tag};

/// As much of a `run.json` as the list needs.
#[derive(Clone, Debug, Deserialize)]
pub struct RunHeading {
    started: String,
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

/// Lists runs, given with the names of their folders, newest first.
pub fn run_index(runs: &[(String, RunHeading)]) -> String {
    let mut runs: Vec<_> = runs.iter().collect();
    // As text, 10:00:00Z would sort after 10:00:00.5Z.
    runs.sort_by_cached_key(|(folder, run)| {
        std::cmp::Reverse((run.started.parse::<jiff::Timestamp>().ok(), folder.clone()))
    });
    let rows = html! {
        @for (folder, run) in &runs {
            tr {
                td { a href={ "./" (encode_path(folder)) "/index.html" } { (folder) } }
                td { (run.started) }
                td {
                    (run.device.name) " (" (run.device.id) ") "
                    (origin_tag(run.device.simulated))
                }
                td.prose {
                    @if !run.complete { (tag(Tone::Bad, "incomplete")) " " }
                    (run.finding.as_deref().unwrap_or("No finding yet."))
                }
            }
        }
    };
    let body = html! {
        h1 { "Runs" }
        @if runs.is_empty() {
            p { "This folder holds no run yet." }
        } @else {
            (table(&["Run", "Started", "Device", "Finding"], rows))
        }
    };
    document("Runs", body)
}
