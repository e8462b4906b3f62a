//! Blocks as HTML.

use maud::{Markup, html};

use crate::report::block::{Access, Block};
use crate::report::markup::{Tone, definitions, notice, prose};
use crate::report::plot::Figures;

/// Accesses drawn in one run of blocks. Those beyond them are left to the run's JSON.
const MOST_ACCESSES: usize = 8192;

pub fn markup(blocks: &[Block], figures: &mut Figures) -> Markup {
    let mut drawn = 0;
    let mut fits = |accesses: &[Access]| {
        drawn += accesses.len();
        drawn <= MOST_ACCESSES
    };
    html! {
        @for block in blocks {
            @match block {
                Block::Heading(text) => h3 { (text) },
                Block::Paragraph(text) => p { (prose(text)) },
                Block::Note(text) => p.faint { (prose(text)) },
                Block::Notice(first, rest) => (notice(Tone::Good, first, rest)),
                Block::Terms(terms) => (definitions(terms)),
                Block::Table(table) => (table.markup()),
                Block::Code(text) => pre { (text) },
                Block::Marked(lines) => pre {
                    @for (line, remark) in lines {
                        @if let Some(remark) = remark { mark { (line) "  # ← " (remark) } } @else { (line) }
                        "\n"
                    }
                },
                Block::Command(sentence, command) => { p { (sentence) } pre { (command) } }
                Block::Plots(plots) => div.plots { @for plot in plots { (figures.add(plot, None)) } },
                Block::Folded(summary, inner) => details { summary { (prose(summary)) } (markup(inner, figures)) },
                Block::Accesses(accesses) => {
                    @if fits(accesses) { (strip(accesses)) } @else { p.faint { "The run's JSON has its outcomes." } }
                }
            }
        }
    }
}

fn strip(accesses: &[Access]) -> Markup {
    html! {
        div.accesses {
            @for access in accesses {
                span.neutral.good[access.outcome == 'H'].bad[access.outcome == 'M'].differs[access.differs] {
                    (access.name) "\n" (access.outcome)
                    @if let (true, Some(predicted)) = (access.differs, access.predicted) {
                        " (" (predicted) ")"
                    }
                }
            }
        }
    }
}
