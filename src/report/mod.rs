//! Views of a run's sections: terminal text, a page, CSV files and comparisons. Each is a pure
//! function, and none knows which questions there are.

mod block;
mod compare;
mod csv;
mod fact;
mod finding;
mod index;
mod markup;
pub mod pads;
mod page;
mod parts;
pub mod plot;
mod raw_times;
mod section;
pub mod structure;
mod table;
mod terminal;
pub mod wording;

pub use block::{Access, Block};
pub use compare::{Comparison, NamedRun, comparison_page, comparison_text};
pub use csv::{POINTS_FILE, csv, csv_files};
pub use fact::{Fact, Listing, Value};
pub use finding::{finding, what_it_has};
pub use index::run_index;
pub use markup::{Tone, encode_path, is_relative_path};
pub use page::{BundleReport, Chapter, Page, checks_table, front_page, page, page_beside};
pub use parts::parts_section;
pub use section::{Curve, ONE_LANE, Report, Section};
pub use table::{Cell, Table};
pub use terminal::{blocks_text, summary};
