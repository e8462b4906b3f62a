//! The flags that override a target's figures.

use crate::cache::Geometry;
use crate::error::Result;
use crate::record::L2;
use crate::run::Settings;

#[derive(clap::Args)]
#[command(next_help_heading = "Geometry, in place of the target's")]
pub struct GeometryFlags {
    /// L2 bytes, such as 8MiB
    #[arg(long)]
    size: Option<String>,
    /// Bytes in a line
    #[arg(long, value_name = "SIZE")]
    line: Option<String>,
    /// L2 channels
    #[arg(long, value_name = "N")]
    banks: Option<String>,
    /// Lines in a set
    #[arg(long, value_name = "N")]
    ways: Option<String>,
    /// Consecutive bytes that go to one bank
    #[arg(long, value_name = "SIZE")]
    interleave: Option<String>,
}

impl GeometryFlags {
    pub fn settings(&self) -> Settings {
        let Self { size, line, banks, ways, interleave } = self;
        let flags = [
            ("size", size),
            ("line", line),
            ("banks", banks),
            ("ways", ways),
            ("interleave", interleave),
        ];
        Settings::default().with_flags(flags.map(|(key, text)| (key, text.clone())))
    }

    /// Puts the given figures in `l2`, and checks the result.
    pub fn apply(&self, l2: &mut L2) -> Result<Geometry> {
        self.settings().geometry(l2)
    }
}
