//! The page that leads to several runs on one device, with the first screen of each.

use maud::html;

use super::{blocks, device_line, sheet};
use crate::record::Description;
use crate::report::block::Block;
use crate::report::finding::finding;
use crate::report::markup::{document, encode_path, prose};
use crate::report::plot::{Figures, Plot, Source};
use crate::report::section::Report;
use crate::report::wording::marked_name;

pub struct Chapter<'a> {
    pub title: &'static str,
    /// To the run's own page.
    pub link: Option<String>,
    pub report: Report<'a>,
}

/// `closing` has the titles and the blocks of what follows the runs.
pub fn front_page(
    device: Option<&Description>,
    chapters: &[Chapter],
    closing: &[(&str, Vec<Block>)],
) -> String {
    let title = device
        .map_or("Capture: no device".to_owned(), |own| format!("Capture: {}", marked_name(own)));
    let mut figures = Figures::new(Source::of(&[]));
    let body = html! {
        h1 { (title) }
        (device_line(device))
        @for Chapter { title, link, report } in chapters {
            @let link = link.as_deref().map(encode_path);
            h2 { @if let Some(link) = &link { a href=(link) { (title) } } @else { (title) } }
            p { strong { (prose(&finding(report))) } }
            @let mut figures = Figures::new(Source::of(&[report.run]));
            @if report.is_sheet() {
                (sheet(report, &link.unwrap_or_default(), &mut figures))
            } @else if let Some(plot) = first_plot(report) {
                div.plots { (figures.add(plot, None)) }
            }
        }
        @for (title, blocks) in closing { h2 { (title) } (blocks::markup(blocks, &mut figures)) }
    };
    document(&title, body)
}

fn first_plot<'a>(report: &'a Report) -> Option<&'a Plot> {
    report.sections.iter().flat_map(|section| &section.evidence).find_map(|block| match block {
        Block::Plots(plots) => plots.first(),
        _ => None,
    })
}
