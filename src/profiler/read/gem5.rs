//! Reads the TCC hits and misses in gem5's `stats.txt`. Each dump stands for a dispatch.
//!
//! In gem5's source, `configs/ruby/GPU_VIPER.py` names the banks `tcc_cntrl<n>.L2cache`, the
//! standard library's `prebuilt/viper` names them `tcc_controllers<n>.L2cache`,
//! `CacheMemory.cc` the statistics, and `src/base/stats/text.cc` frames each dump.

use std::io::BufRead;

use super::builder::{Builder, Repeat};
use super::profile::{Format, Place, Profile};
use crate::error::{Error, Result};
use crate::text::lines::Lines;
use crate::text::number::{Number, is_count};

const BEGIN: &str = "begin simulation statistics";
const END: &str = "end simulation statistics";

/// A whole file, or the lines that `grep` picked from one.
pub fn recognises(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head).to_ascii_lowercase();
    head.contains(BEGIN) || head.split_whitespace().any(|word| counter_name(word).is_some())
}

pub fn read(lines: &mut Lines<impl BufRead>, mut builder: Builder) -> Result<Profile> {
    let (mut dumps, mut begun_at, mut found) = (0, None, false);
    while let Some(line) = lines.next()? {
        let text = line.text.to_ascii_lowercase();
        let mut words = text.split_whitespace();
        if let Some(name) = words.next().and_then(counter_name) {
            found = true;
            let value = words.next().unwrap_or_default();
            record(&mut builder, dumps.max(1), &name, value)
                .map_err(|error| error.within(format!("line {}", line.number)))?;
        } else if text.contains(BEGIN) {
            refuse_unended(begun_at.replace(line.number))?;
            dumps += 1;
            dump(&mut builder, dumps)?;
        } else if text.contains(END) {
            begun_at = None;
        }
    }
    refuse_unended(begun_at)?;
    if !found {
        return Err(Error::input(
            "these gem5 statistics have no L2cache.m_demand_hits of a tcc_cntrl<n> or tcc_controllers<n>; simulate a GPU under the GPU_VIPER protocol",
        ));
    }
    if dumps > 1 {
        builder.note("each gem5 dump counts from the last reset of the statistics, so a later one may include an earlier one".into());
    }
    builder.finish(Format::Gem5, None)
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
    begun_at.map_or(Ok(()), |line| Err(Error::input(format!("line {line}: this dump never ends, so the file is cut short; copy it again once gem5 has ended"))))
}
