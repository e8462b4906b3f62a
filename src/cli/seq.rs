//! `setclash seq`.

use std::path::PathBuf;

use super::{Reply, progress};
use crate::error::{Error, Result};
use crate::pattern::Sequences;
use crate::questions::seq as sequences;
use crate::record::SequenceResult;
use crate::run::Settings;
use crate::{report, text};

/// Predict a sequence of accesses in one set, run it on a device, or compare the two
#[derive(clap::Args)]
#[command(
    after_help = "Each name is a distinct line of one set. `?` marks an access as counted; if none is marked, all count.
An access is NAME[+OFFSET][:OP][?], where OP is a variant, or store, atomic, prefetch or discard, with bits as in store+glc.
`c0..c15` is sixteen names, `(A B)3` repeats, and `<invalidate-l1>` or `<wbinvl1>` empties L1.

Examples:
  setclash seq --policy fifo --ways 2 'A B A C A?'
  setclash seq --device sim:vega20 'A B C A?'
  setclash seq --device sim:vega20 'A:glc+slc B+32:store c1..c15 A?'
  setclash seq --device hip:0 --policy lru --file sequences.txt"
)]
pub struct Args {
    /// Names split by blanks or commas, such as 'A B C A?'
    #[arg(value_name = "SEQ", required_unless_present = "file", conflicts_with = "file")]
    sequence: Vec<String>,
    /// One sequence a line, with # comments; `# 3 hits` after it or above it is checked
    #[arg(long)]
    file: Option<PathBuf>,
    /// As for sweep [default: none with --policy, else auto]
    #[arg(long)]
    device: Option<String>,
    /// Any of lru, fifo, mru, lfu, lip, bip, nru, rrip, brrip, second-chance, tree-plru, random,
    /// bit-plru, lip-classroom and second-chance-classroom
    #[arg(long, value_name = "LIST")]
    policy: Option<String>,
    /// The ways of the prediction [default: 16; beside a device, those found]
    #[arg(long, value_name = "N")]
    ways: Option<String>,
    /// Where the prediction starts: empty or full [default: empty; beside a device, full]
    #[arg(long)]
    init: Option<String>,
    /// found, by a search, or computed, by the textbook mapping or --stride [default: found]
    #[arg(long, value_name = "KIND")]
    addresses: Option<String>,
    /// Bytes between computed lines, such as 256K
    #[arg(long, value_name = "SIZE")]
    stride: Option<String>,
    /// A folder with gem5's statistics for each sequence, as sequence_1/stats.txt and so on
    #[arg(long, value_name = "DIR")]
    gem5: Option<String>,
    /// The cache bits of loads that name none [default: l2]
    #[arg(long)]
    variant: Option<String>,
    /// The allocator: device, managed or host [default: device]
    #[arg(long)]
    memory: Option<String>,
    /// The die (MI300) or SM (NVIDIA) whose L2 is measured [default: where the first kernel lands]
    #[arg(long, visible_alias = "sm", value_name = "N")]
    die: Option<String>,
    /// The compute unit of the timed loads, counted within its die [default: where the first kernel lands]
    #[arg(long, value_name = "N")]
    cu: Option<String>,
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
                let all = Sequences::of_file(&text::read(path)?)
                    .map_err(|error| error.within(path.display()))?;
                (all, vec!["--file".to_owned(), path.display().to_string()])
            }
            None => (Sequences::of_line(&self.sequence.join(" "))?, vec![self.sequence.join(" ")]),
        };
        let settings = Settings::default().with_flags([
            ("device", self.device),
            ("policy", self.policy),
            ("ways", self.ways),
            ("init", self.init),
            ("addresses", self.addresses),
            ("stride", self.stride),
            ("gem5", self.gem5),
            ("variant", self.variant),
            ("memory", self.memory),
            ("die", self.die),
            ("cu", self.cu),
            ("counters", self.counters),
            ("out", self.out),
            ("seed", seed),
        ]);
        let request = sequences::Request::new(&settings, all)?;
        if settings.text("policy").is_none() || settings.text("device").is_some() {
            let _spinner = progress::spinner("finding a set and running the sequences");
            let finished = request.measure(&settings, given)?;
            let mut fields = fields(&finished.run.sequences);
            // A run's record has them, unless there are none.
            if finished.run.sequences.is_empty() {
                fields["sequences"] = serde_json::json!([]);
            }
            return Reply::of_run(finished)?.with_fields(&fields);
        }
        let for_devices =
            ["variant", "addresses", "stride", "memory", "die", "cu", "counters", "out"];
        if let Some(flag) = for_devices.into_iter().find(|flag| settings.text(flag).is_some()) {
            return Err(Error::input(format!(
                "--{flag} has no effect on a prediction; add --device, or leave it out"
            )));
        }
        request.warnings().iter().for_each(|warning| crate::warn(format_args!("{warning}")));
        let results = request.predict(settings.seed()?)?;
        let reply = Reply::new(&fields(&results), report::sequences_text(&results, None))?;
        let reply = reply.with_fields(&serde_json::json!({ "warnings": request.warnings() }))?;
        let failure = sequences::failed_checks(&results);
        Ok(reply.with_long_list("sequences", results.into_iter()).failing(failure))
    }
}

fn fields(results: &[SequenceResult]) -> serde_json::Value {
    let checked = results.iter().filter(|result| result.expected_hits.is_some()).count();
    serde_json::json!({ "checked": checked })
}
