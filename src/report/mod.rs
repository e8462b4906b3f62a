//! Terminal text, HTML, CSV and gem5 options, as pure functions of records.

mod answers;
mod csv;
mod curve;
mod finding;
mod index;
mod markup;
mod page;
mod sequences;
mod summary;
mod wording;

pub use csv::points_csv;
pub use finding::finding;
pub use index::{RunHeading, run_index};
pub use page::html;
pub use sequences::sequences_text;
pub use summary::summary;
