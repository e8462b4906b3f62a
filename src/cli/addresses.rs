//! `setclash addresses`.

use super::Reply;
use crate::cache::Target;
use crate::error::{Error, Result};
use crate::limits;
use crate::record::L2;
use crate::run::GeometryOptions;

const CAVEAT: &str = "Computed addresses are a hypothesis until timing confirms them: a real L2 is indexed by hashed physical addresses. `setclash sweep` tests them, and finds ones that do collide.";

/// Compute the lowest offsets that share one bank and set under the textbook mapping
#[derive(clap::Args)]
#[command(after_help = "Examples:
  setclash addresses --target mi100
  setclash addresses --target vega20 --bank 7 --count 32 --json
  setclash addresses --size 6MiB --line 128 --banks 24 --ways 16")]
pub struct Args {
    /// Whose figures to use: gfx908 or mi100, gfx906 or vega20, and so on
    #[arg(long, default_value = "gfx908")]
    target: String,
    /// The bank (L2 channel), from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    bank: u64,
    /// The set within the bank, from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    set: u64,
    /// How many offsets [default: ways + 1]
    #[arg(long, value_name = "N")]
    count: Option<u32>,
    #[command(flatten)]
    geometry: GeometryOptions,
}

impl Args {
    pub fn run(self) -> Result<Reply> {
        let Self { bank, set, .. } = self;
        let target = Target::find(&self.target)?;
        let mut l2 = L2::from(target);
        let geometry = self.geometry.apply(&mut l2)?;
        let count = self.count.unwrap_or(geometry.ways + 1);
        if !(1..=limits::ADDRESSES).contains(&count) {
            return Err(Error::input(format!(
                "--count {count} is out of range; give 1 to the limit of {}",
                limits::ADDRESSES
            )));
        }
        let offsets = geometry.colliding(bank, set, count)?;

        let mut text = format!("# {}, bank {bank}, set {set}\n", target.name);
        for (name, figure) in [
            ("size", &l2.size),
            ("line", &l2.line),
            ("banks", &l2.banks),
            ("ways", &l2.ways),
            ("interleave", &l2.interleave),
        ] {
            text += &format!("# {name:<10} {:>8}  {}\n", figure.value, figure.source);
        }
        text += &format!("# {CAVEAT}\n");
        text.extend(offsets.iter().map(|offset| format!("{offset:#010x}\n")));
        Reply::new(
            &serde_json::json!({ "target": target.name, "l2": l2, "bank": bank, "set": set, "offsets": offsets, "note": CAVEAT }),
            text,
        )
    }
}
