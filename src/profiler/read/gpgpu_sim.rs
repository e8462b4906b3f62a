//! Reads the L2 statistics in a log of GPGPU-Sim, or of Accel-Sim, which is built on it.
//!
//! `gpu_print_stat` in its `gpu-sim.cc` prints them whenever a kernel ends. They count from the
//! start of the simulation, so a kernel's own are the growth since the last.

use std::collections::BTreeMap;

use super::builder::{Builder, Repeat, check_channel};
use super::candidate::{Evidence, Reader};
use super::cells::Cells;
use super::profile::{Format, Place, Profile, UNNAMED};
use crate::error::{Error, Result};
use crate::text::lines::Line;
use crate::text::number::{self, Number};

const BANNER: &str = "*** gpgpu-sim simulator version";
/// Each count's name in a bank's line, and after `L2_total_cache_`.
const NAMES: [(&str, &str); 3] =
    [("access", "accesses"), ("miss", "misses"), ("pending_hits", "pending_hits")];
/// A kernel's own cycles, which are kept for a caller that wants them.
pub const CYCLES: &str = "gpu_sim_cycle";

/// In the order of `NAMES`.
type Counts = [Option<u64>; 3];

/// What is printed at the end of one kernel.
#[derive(Default)]
struct Statistics {
    kernel: Option<String>,
    launch: Option<u64>,
    cycles: Option<u64>,
    banks: BTreeMap<u64, Counts>,
    totals: Counts,
}

#[derive(Default)]
pub struct Simulation {
    open: Statistics,
    last: Option<Statistics>,
    /// How many lines had L2's counts.
    lines: usize,
}

impl Reader for Simulation {
    fn name(&self) -> &'static str {
        "a log of GPGPU-Sim or Accel-Sim"
    }

    fn evidence(&self) -> Evidence {
        // A kernel's line makes a single count more than a note.
        let is_of_kernel = self.lines > 0 && self.open.kernel.is_some();
        Evidence::of_lines(self.lines + usize::from(is_of_kernel || self.last.is_some()))
    }

    fn take(&mut self, line: &Line, Cells { builder, .. }: &mut Cells) -> Result<()> {
        let text = line.text.trim();
        let lower = text.to_ascii_lowercase();
        if lower.starts_with(BANNER) && self.lines > 0 {
            return Err(Error::input("a second simulation begins; keep one log a file"));
        }
        let Some((name, value)) = lower.split_once('=') else { return Ok(()) };
        let total = name.trim_end().strip_prefix("l2_total_cache_");
        // Where `grep` has left no kernel lines, a count that comes again begins the next kernel.
        if let Some(nth) = NAMES.iter().position(|names| Some(names.1) == total) {
            self.lines += 1;
            if self.open.totals[nth].is_some() {
                self.close(builder)?;
            }
            self.open.totals[nth] = Some(count(value)?);
            if !line.ended {
                builder.note_unended(line.number, name.trim_end());
            }
        } else if let Some((bank, fields)) =
            lower.strip_prefix("l2_cache_bank[").and_then(|rest| rest.split_once("]:"))
        {
            self.lines += 1;
            let bank = count(bank)?;
            check_channel(name, bank)?;
            if self.open.banks.contains_key(&bank) {
                self.close(builder)?;
            }
            self.open.banks.insert(bank, of_bank(fields)?);
        } else if name.trim_end() == "kernel_name" {
            self.close(builder)?;
            self.open.kernel = Some(text[name.len() + 1..].trim().to_owned());
        } else if name.trim_end() == CYCLES && !self.has_counts() {
            self.open.cycles = number::whole(value.trim());
        } else if name.trim_end() == "kernel_launch_uid" {
            if self.open.launch.is_some() {
                self.close(builder)?;
            }
            let mut launches = value.split_whitespace();
            self.open.launch = launches.next().and_then(number::whole);
            if launches.next().is_some() {
                builder.note("kernels ran side by side, so a row holds what was counted between two kernels' ends, whichever kernel caused it".into());
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, Cells { mut builder, .. }: Cells) -> Result<Profile> {
        if !self.has_counts() {
            builder.note("the log ends before the last kernel's L2 statistics".into());
        }
        self.close(&mut builder)?;
        builder.finish(Format::GpgpuSim, None)
    }
}

impl Simulation {
    fn has_counts(&self) -> bool {
        !self.open.banks.is_empty() || self.open.totals != Counts::default()
    }

    /// Records the open statistics as a dispatch, if there are any.
    fn close(&mut self, builder: &mut Builder) -> Result<()> {
        if !self.has_counts() {
            return Ok(());
        }
        let mut now = std::mem::take(&mut self.open);
        let next = self.last.as_ref().and_then(|last| last.launch).unwrap_or(0) + 1;
        let id = *now.launch.get_or_insert(next);
        if id > next {
            builder.note(format!("the counts of kernel {id} include those of any kernel just before it that the log leaves out"));
        }
        let kernel = now.kernel.as_deref().filter(|name| !name.is_empty());
        let dispatch = builder.begin(id, &Place::default(), kernel.unwrap_or(UNNAMED))?;
        if let Some(cycles) = now.cycles
            && let Some(counter) = builder.counter(CYCLES)?
        {
            builder.record(dispatch, &counter, Number::exact(cycles as f64), Repeat::Refuse)?;
        }
        let last = self.last.as_ref();
        let same_banks = last.is_none_or(|last| last.banks.keys().eq(now.banks.keys()));
        now.check_banks(same_banks, builder);
        let start = [Some(0); 3];
        let mut record = |suffix: &str, now, before| {
            record(builder, dispatch, suffix, now, before)
                .map_err(|error| error.within(format!("kernel {id}")))
        };
        record("", now.totals, last.map_or(start, |last| last.totals))?;
        for (bank, &counts) in now.banks.iter().filter(|_| same_banks) {
            record(&format!("[{bank}]"), counts, last.map_or(start, |last| last.banks[bank]))?;
        }
        self.last = Some(now);
        Ok(())
    }
}

impl Statistics {
    /// Drops banks that are not all there. Otherwise they give the totals that the log lacks.
    fn check_banks(&mut self, are_as_before: bool, builder: &mut Builder) {
        if self.banks.is_empty() {
            return;
        }
        let sums: Counts = [0, 1, 2].map(|nth| self.banks.values().map(|bank| bank[nth]).sum());
        let has_totals = self.totals != Counts::default();
        let agree =
            self.totals.iter().zip(sums).all(|(&total, sum)| total.is_none() || total == sum);
        if !agree || !(has_totals || are_as_before) {
            builder.note("a kernel's banks are incomplete or do not add up to its totals, so they are left out; pass the whole log".into());
            return self.banks.clear();
        }
        if !has_totals {
            builder.note("no totals follow a kernel's banks; if some banks are cut off, its counts are too low".into());
        }
        self.totals = sums;
    }
}

/// ` access = 6, miss = 5, miss_rate = 0.833, pending_hits = 1, reservation_fails = 0`
fn of_bank(fields: &str) -> Result<Counts> {
    let mut counts = Counts::default();
    for (slot, (name, _)) in counts.iter_mut().zip(NAMES) {
        let mut after = fields.split(name).skip(1);
        let value =
            after.find_map(|rest| rest.trim_start().strip_prefix('=')).ok_or_else(|| {
                Error::input(format!(
                    "this bank has no `{name}`, so it is cut short; copy it again"
                ))
            })?;
        *slot = Some(count(value.split_whitespace().next().unwrap_or_default())?);
    }
    Ok(counts)
}

fn count(text: &str) -> Result<u64> {
    let text = text.trim().trim_end_matches([',', ';']);
    number::whole(text).filter(|_| !text.contains('e')).ok_or_else(|| {
        Error::input(format!("`{text}` is not a count; use the log as the simulator wrote it"))
    })
}

/// Records the growth from `before` to `now`. `suffix` names a bank, or is empty.
fn record(
    builder: &mut Builder,
    dispatch: usize,
    suffix: &str,
    now: Counts,
    before: Counts,
) -> Result<()> {
    let less = |whole: Option<u64>, part: Option<u64>| {
        let rest = whole.zip(part).map(|(whole, part)| whole.checked_sub(part));
        rest.map(|rest| rest.ok_or_else(|| Error::input(
            "the L2 counts fall, or misses outnumber accesses, which one simulation cannot give; keep one log a file, as it was written",
        ))).transpose()
    };
    let [accesses, misses, pending] = [0, 1, 2].map(|nth| less(now[nth], before[nth]));
    let (accesses, misses, pending) = (accesses?, misses?, pending?);
    let hits = less(less(accesses, misses)?, pending)?;
    if pending > Some(0) {
        builder.note("pending hits, whose line was still on its way from memory, count as neither hits nor misses".into());
    }
    for (name, value) in [("hits", hits), ("misses", misses), ("accesses", accesses)] {
        if let Some((counter, value)) =
            builder.counter(&format!("L2_cache_{name}{suffix}"))?.zip(value)
        {
            builder.record(dispatch, &counter, Number::exact(value as f64), Repeat::Refuse)?;
        }
    }
    Ok(())
}
