//! Terminal text, HTML, CSV and gem5 options, as pure functions of records.

mod answers;
mod compare;
mod csv;
mod curve;
mod finding;
mod index;
mod levels;
mod map;
mod markup;
mod operators;
mod pad;
mod page;
mod plot;
mod seen;
mod sequences;
mod sheet;
mod summary;
mod table;
pub mod wording;

pub use compare::{Comparison, comparison_page, comparison_text};
pub use csv::{CSV_FILES, csv_files};
pub use finding::finding;
pub use index::run_index;
pub use markup::{Page, is_relative_path};
pub use page::{html, page};
pub use sequences::sequences_text;
pub use summary::summary;
