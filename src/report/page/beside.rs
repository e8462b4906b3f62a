//! The page that sets a run beside another program's simulation of its card.

use maud::html;

use super::{Page, blocks, notices};
use crate::record::Run;
use crate::report::block::Block;
use crate::report::markup::{Tone, document, origin, tag};
use crate::report::plot::{Figures, Source};
use crate::report::wording::device_name;

pub fn page_beside(run: &Run, simulator: &str, finding: &str, content: &[Block]) -> Page {
    let mut figures = Figures::new(Source::beside(run, simulator));
    let (tone, word) = origin(run.device.simulated);
    let body = html! {
        p.faint { "setclash · card and simulator" }
        h1 { (finding) }
        p {
            strong { (device_name(&run.device)) } " " (tag(tone, word)) " beside "
            strong { (simulator) } " " (tag(Tone::Simulated, "simulated"))
        }
        (notices(run))
        (blocks::markup(content, &mut figures))
    };
    Page { html: document(finding, body), plots: figures.into_saved() }
}
