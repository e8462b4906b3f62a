//! `setclash seq`.

use std::path::PathBuf;

use super::{Reply, progress};
use crate::error::{Error, Result};
use crate::pattern::Sequence;
use crate::run::{Settings, sequences};
use crate::{report, text};

/// Predict a sequence of loads in one set, run it on a device, or compare the two
#[derive(clap::Args)]
#[command(
    after_help = "Each name is a distinct line of one set. `?` marks an access as counted; if none is marked, all count.

Examples:
  setclash seq --policy fifo --ways 2 'A B A C A?'
  setclash seq --device sim:vega20 'A B C A?'
  setclash seq --device hip:0 --policy lru --file sequences.txt"
)]
pub struct Args {
    /// Names split by blanks or commas, such as 'A B C A?'
    #[arg(value_name = "SEQ", required_unless_present = "file", conflicts_with = "file")]
    sequence: Vec<String>,
    /// One sequence a line, with # comments; a trailing `# 3 hits` is checked
    #[arg(long)]
    file: Option<PathBuf>,
    /// As for sweep [default: none with --policy, else auto]
    #[arg(long)]
    device: Option<String>,
    /// lru, fifo, mru, lfu, lip, bip, nru, rrip, brrip, second-chance, tree-plru, random or bit-plru
    #[arg(long)]
    policy: Option<String>,
    /// The ways of the prediction [default: 16; beside a device, those found]
    #[arg(long, value_name = "N")]
    ways: Option<String>,
    /// Where the prediction starts: empty or full [default: empty; beside a device, full]
    #[arg(long)]
    init: Option<String>,
    /// The load's cache bits [default: l2]
    #[arg(long)]
    variant: Option<String>,
    /// The allocator: device, managed or host [default: device]
    #[arg(long)]
    memory: Option<String>,
    /// auto, off or a profiler's name [default: auto]
    #[arg(long, value_name = "NAME")]
    counters: Option<String>,
    /// Keep the run and its report in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
}

impl Args {
    pub fn run(self, seed: Option<String>) -> Result<Reply> {
        let (all, given) = match &self.file {
            Some(path) => {
                let all = Sequence::parse_all(&text::read(path)?)
                    .map_err(|error| error.within(path.display()))?;
                (all, vec!["--file".to_owned(), path.display().to_string()])
            }
            None => {
                (vec![Sequence::parse(&self.sequence.join(" "))?], vec![self.sequence.join(" ")])
            }
        };
        let settings = Settings::default().with_flags([
            ("device", self.device),
            ("policy", self.policy),
            ("ways", self.ways),
            ("init", self.init),
            ("variant", self.variant),
            ("memory", self.memory),
            ("counters", self.counters),
            ("out", self.out),
            ("seed", seed),
        ]);
        let Some(policy) = settings.get("policy")?.filter(|_| settings.text("device").is_none())
        else {
            let _spinner = progress::spinner("finding a set and running the sequences");
            let finished = sequences::measure(&settings, &all, &given)?;
            let results = serde_json::json!({ "sequences": finished.run.sequences });
            return Reply::of_run(finished)?.with_fields(&results);
        };
        if let Some(flag) = ["variant", "memory", "counters", "out"]
            .into_iter()
            .find(|flag| settings.text(flag).is_some())
        {
            return Err(Error::input(format!(
                "--{flag} has no effect on a prediction; add --device, or leave it out"
            )));
        }
        let results = sequences::predict(&settings, policy, &all)?;
        let reply = Reply::new(
            &serde_json::json!({ "sequences": results }),
            report::sequences_text(&results),
        )?;
        Ok(reply.failing(sequences::failed_checks(&results)))
    }
}
