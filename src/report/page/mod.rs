//! The page of one run.

use maud::html;

use super::finding;
use super::markup::{document, table};
use super::summary::counter_agreement;
use super::wording::{device_name, percent, percent_or_absent, with_interval};
use crate::record::Run;

/// The run as one HTML file that needs no other.
pub fn html(run: &Run) -> String {
    let finding = finding(run);
    let rows = html! {
        @for point in &run.points {
            tr {
                td { (point.id) }
                td { (with_interval(&point.latency)) }
                td { (percent(point.predicted_miss_rate)) }
                td { (percent_or_absent(point.timed_miss_rate)) }
                td { (percent_or_absent(point.counters.as_ref().map(|counters| counters.miss_rate))) }
            }
        }
    };
    let body = html! {
        h1 { (finding) }
        p { (device_name(&run.device)) }
        p { (counter_agreement(run)) }
        (table(&["Point", "Latency", "Model", "Clock", "Counters"], rows))
    };
    document(&finding, body)
}
