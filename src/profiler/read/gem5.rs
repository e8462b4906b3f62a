//! Reads the TCC hits and misses in gem5's `stats.txt`. Each dump stands for a dispatch.
//!
//! In gem5's source, `configs/ruby/GPU_VIPER.py` names the banks `tcc_cntrl<n>.L2cache`, the
//! standard library's `prebuilt/viper` names them `tcc_controllers<n>.L2cache`,
//! `CacheMemory.cc` the statistics, and `src/base/stats/text.cc` frames each dump.

use super::builder::{Builder, Repeat};
use super::candidate::{Evidence, Reader};
use super::cells::Cells;
use super::profile::{Format, Place, Profile};
use crate::error::{Error, Result};
use crate::text::lines::Line;
use crate::text::number::{Number, is_count};

const BEGIN: &str = "begin simulation statistics";
const END: &str = "end simulation statistics";

/// A whole file, or the lines that `grep` picked from one.
#[derive(Default)]
pub struct Dumps {
    begun: u64,
    /// The first line of a dump that has not ended.
    open_since: Option<u64>,
    /// How many lines had a count.
    counts: usize,
}

impl Reader for Dumps {
    fn name(&self) -> &'static str {
        "gem5's statistics"
    }

    fn evidence(&self) -> Evidence {
        Evidence::of_lines(self.counts + self.begun as usize)
    }

    fn take(&mut self, line: &Line, Cells { builder, .. }: &mut Cells) -> Result<()> {
        let text = line.text.to_ascii_lowercase();
        let mut words = text.split_whitespace();
        if let Some(name) = words.next().and_then(counter_name) {
            self.counts += 1;
            record(builder, self.begun.max(1), &name, words.next().unwrap_or_default())?;
        } else if text.contains(BEGIN) {
            self.begun += 1;
            refuse_unended(self.open_since.replace(line.number))?;
            dump(builder, self.begun)?;
        } else if text.contains(END) {
            self.open_since = None;
        }
        Ok(())
    }

    fn finish(self: Box<Self>, Cells { mut builder, .. }: Cells) -> Result<Profile> {
        refuse_unended(self.open_since)?;
        if self.counts == 0 {
            return Err(Error::input(
                "these gem5 statistics have no L2cache.m_demand_hits of a tcc_cntrl<n> or tcc_controllers<n>; simulate a GPU under the GPU_VIPER protocol",
            ));
        }
        if self.begun > 1 {
            builder.note("each gem5 dump counts from the last reset of the statistics, so a later one may include an earlier one".into());
        }
        builder.finish(Format::Gem5, None)
    }
}

/// `system.ruby.tcc_cntrl3.l2cache.m_demand_hits` is `TCC_HIT[3]`.
fn counter_name(statistic: &str) -> Option<String> {
    let (bank, statistic) = statistic.rsplit_once("tcc_")?.1.split_once(".l2cache.")?;
    let bank = bank.strip_prefix("cntrl").or(bank.strip_prefix("controllers"))?;
    // gem5 numbers the members of a list only if there are several.
    let bank = if bank.is_empty() { "0" } else { bank };
    let event = match statistic.trim_start_matches("m_") {
        "demand_hits" => "HIT",
        "demand_misses" => "MISS",
        _ => return None,
    };
    Some(format!("TCC_{event}[{}]", bank.parse::<u32>().ok()?))
}

fn dump(builder: &mut Builder, id: u64) -> Result<usize> {
    builder.dispatch(id, &Place::default(), &format!("dump {id}"))
}

fn record(builder: &mut Builder, id: u64, name: &str, value: &str) -> Result<()> {
    let count = value.parse().ok().filter(|&count| is_count(count));
    let count = count.ok_or_else(|| {
        Error::input(format!("`{value}` is not a count of events; use the file as gem5 wrote it"))
    })?;
    let dispatch = dump(builder, id)?;
    builder.counter(name)?.map_or(Ok(()), |counter| {
        builder.record(dispatch, &counter, Number::exact(count), Repeat::Refuse)
    })
}

fn refuse_unended(begun_at: Option<u64>) -> Result<()> {
    begun_at.map_or(Ok(()), |line| Err(Error::input(format!("the dump from line {line} never ends, so the file is cut short; copy it again once gem5 has ended"))))
}
