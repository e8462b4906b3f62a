//! What each operation does, and the evidence for it.

use maud::{Markup, html};

use crate::record::{Operators, Run};
use crate::report::answers::{answer_table, of_operators};
use crate::report::markup::table;
use crate::report::operators;
use crate::report::wording::device_name;

pub fn section(run: &Run, all: &Operators) -> Markup {
    let evidence = html! {
        @for operator in &all.operators {
            tr {
                td { (operator.op) }
                td.prose { "On a miss: " (operator.on_miss.reason) "." br; "On a hit: " (operator.on_hit.reason) "." }
            }
        }
    };
    html! {
        h2 #operators { "What each operation does to a line" }
        (operators::table(all).markup(usize::MAX))
        p.faint {
            @if run.device.simulated { "Simulated by " } @else { "Measured on " } (device_name(&run.device)) ". "
            em { "Served by" } ": what answers a load of a line that the same load has just read. "
            em { "Outlives" } ": the new lines of its set that may follow before the line is gone. \
             Before a hit, the line has aged by half the ways. "
            em { "Lines" } ": the share of the lines tried that behave so. Classes are relative to "
            code { "l2" } " loads, and two are given where these sequences cannot tell them apart."
        }
        h2 { "The set" }
        (answer_table(&of_operators(&run.device, all)))
        details {
            summary { "The evidence, with sequences for " code { "setclash seq" } }
            (table(&["Op", "Seen"], evidence))
        }
    }
}
