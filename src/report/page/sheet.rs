//! The first screen of a data sheet.

use maud::{Markup, html};

use crate::record::Run;
use crate::report::sheet::panels;

pub fn section(run: &Run) -> Markup {
    html! {
        div.sheet {
            @for panel in panels(run) {
                section {
                    h3 {
                        a href={ "#" (panel.anchor) } { (panel.title) }
                        @if panel.anchor == "operators" { span.faint { " on a miss / on a hit" } }
                    }
                    table {
                        @for row in &panel.rows {
                            tr title=[(!row.reason.is_empty()).then_some(row.reason)] {
                                td { (row.name) } td { strong { (row.value) } } td { (row.short_tag()) }
                            }
                        }
                    }
                }
            }
        }
    }
}
