//! Sequences, with the outcome of every access.

use maud::{Markup, html};

use crate::record::{Run, SequenceResult};
use crate::report::markup::{Tone, tag};
use crate::report::sequences::{abridged, accesses, checks, remarks, table};

/// Accesses drawn on one page. Sequences beyond them get their totals alone.
const MOST_ACCESSES: usize = 8192;
const MOST_ROWS: usize = 300;

pub fn section(run: &Run) -> Markup {
    let mut drawn = 0;
    let mut fits = |result: &SequenceResult| {
        drawn += result.accesses.len();
        drawn <= MOST_ACCESSES
    };
    html! {
        @if !run.sequences.is_empty() {
            h2 { "Sequences" }
            (table(&run.sequences, Some(&run.device), abridged).markup(MOST_ROWS))
            p.faint {
                "Hits, among the marked loads if any are marked. Counters and gem5 see every access. "
                (checks(&run.sequences)) ". sequences.csv has this table."
            }
            p {
                "Each name is a distinct line of one set. Below it is its "
                @if run.device.simulated { "simulated " } "outcome: H for a hit, M for a miss, U \
                 for unclear, - for what is no load. Where the prediction differs, the access is outlined and the \
                 prediction follows in brackets."
            }
            @for (index, result) in run.sequences.iter().enumerate() {
                h3 {
                    "Sequence " (index + 1) @if result.fails_check() { " " (tag(Tone::Bad,
                    "check failed")) }
                }
                @if fits(result) {
                    (strip(result))
                } @else {
                    p.faint { "run.json has its outcomes." }
                }
                ul { @for remark in remarks(result) { li { (remark) } } }
            }
        }
    }
}

fn strip(result: &SequenceResult) -> Markup {
    html! {
        div.accesses {
            @for access in accesses(result) {
                span.hit[access.outcome == 'H'].miss[access.outcome == 'M'].differs[access.differs] {
                    (access.name) "\n" (access.outcome)
                    @if let (true, Some(predicted)) = (access.differs, access.predicted) {
                        " (" (predicted) ")"
                    }
                }
            }
        }
    }
}
