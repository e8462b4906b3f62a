//! `setclash pad`.

use super::flags::RunFlags;
use super::{Reply, progress};
use crate::error::Result;
use crate::questions;
use crate::record::Answer;

/// Say whether a row pitch is slow, why, and which pad cures it; with no pitch, the card's rule
#[derive(clap::Args)]
#[command(after_help = "Examples:
  setclash pad --ld 4096                        floats, read in tiles
  setclash pad --pitch 16K --access lane        each lane walks its own row
  setclash pad --ld 4096 --element 2 --rows 512 --device sim:mi100
  setclash pad                                  which pitches to avoid on this card")]
pub struct Args {
    /// Bytes from the start of a row to the start of the next
    #[arg(long, value_name = "SIZE", conflicts_with = "ld")]
    pitch: Option<String>,
    /// The same in elements: the leading dimension
    #[arg(long, value_name = "N")]
    ld: Option<String>,
    /// Bytes in an element [default: 4]
    #[arg(long, value_name = "BYTES")]
    element: Option<String>,
    /// Rows that are read at once [default: as many as fill the card]
    #[arg(long, value_name = "N")]
    rows: Option<String>,
    /// Bytes read from each row [default: the pitch, or 4K for the rule]
    #[arg(long, value_name = "SIZE")]
    width: Option<String>,
    /// tile: all rows read their next 128 B, coalesced. lane: each lane walks its own row [default: tile]
    #[arg(long, value_name = "PATTERN")]
    access: Option<String>,
    /// A pad is a multiple of this and of the element [default: 16]
    #[arg(long, value_name = "SIZE")]
    align: Option<String>,
    /// The loads' cache bits [default: l2 for tile, plain for lane]
    #[arg(long)]
    variant: Option<String>,
    /// Also count misses and channels, with auto, rocprofv3, rocprofv2, rocprof or ncu [default: off]
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "auto")]
    counters: Option<String>,
    #[command(flatten)]
    flags: RunFlags,
}

impl Args {
    pub fn run(self, seed: Option<String>) -> Result<Reply> {
        let settings = self.flags.settings(seed).with_flags([
            ("pitch", self.pitch),
            ("ld", self.ld),
            ("element", self.element),
            ("rows", self.rows),
            ("width", self.width),
            ("access", self.access),
            ("align", self.align),
            ("variant", self.variant),
            ("counters", self.counters),
        ]);
        let _spinner = progress::spinner("racing pitches");
        let finished = questions::pad::run(&settings)?;
        let (answers, cause) =
            (finished.run.pad.clone(), Answer::<()>::inconclusive(finished.cause()));
        let reply = Reply::of_run(finished)?;
        match answers {
            Some(answers) => reply.with_fields(&answers),
            None => reply
                .with_fields(&serde_json::json!({ "cause": cause, "advice": null, "rule": null })),
        }
    }
}
