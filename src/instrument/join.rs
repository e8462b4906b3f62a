//! Joins counter readings to timings, if the counters pass their own controls.

use std::collections::BTreeMap;

use super::counted::{BANK_LINES, Log, Pair, SIGNAL_LOADS};
use super::oracle::RingEvidence;
use super::stats;
use crate::record::{
    Addresses, Channel, ChannelEvidence, Diagnosis, Level, PadCounts, Point, PointCounters,
    Reading, Verdict,
};

/// Counted and timed miss rates agree if they are this close, beyond the noise of each.
const TOLERANCE: f64 = 0.02;
/// Background traffic may move a miss rate by this much before the counters are given up.
const MOST_NOISE: f64 = 0.1;
/// The two processes saw different things if their timed miss rates are this far apart.
const PROCESSES_DIFFER: f64 = 0.1;

/// Why readings cannot be used.
#[derive(Clone, Debug)]
pub struct Distrust {
    pub diagnosis: Option<Diagnosis>,
    pub message: String,
}

impl From<String> for Distrust {
    fn from(message: String) -> Self {
        Self { diagnosis: None, message }
    }
}

/// Readings that have passed their controls.
pub struct Joined {
    log: Log,
    readings: Vec<Reading>,
    pub source: String,
    pub counts_per_miss: f64,
    counts_per_hit: f64,
    /// Misses counted in an empty dispatch.
    pub background: f64,
    /// How far empty dispatches differ, as a miss rate.
    noise: f64,
}

/// Checks that `readings` are those of the log's dispatches, so that places in one are places in the other.
pub fn check_order(log: &Log, readings: &[Reading]) -> Result<(), String> {
    if readings.iter().map(|reading| &reading.kernel).eq(&log.kernels) {
        return Ok(());
    }
    Err(format!(
        "the profiler reported {} dispatches that do not match the {} that ran, so they cannot be joined; try another with --counters",
        readings.len(),
        log.kernels.len()
    ))
}

/// What the long dispatch adds to each extra counter, for each ring of the work.
pub fn extra_counts(log: &Log, readings: &[Reading]) -> Vec<BTreeMap<String, f64>> {
    let added = |(pair, _): (Pair, RingEvidence)| {
        let short = &readings[pair.short].extra;
        readings[pair.long]
            .extra
            .iter()
            .filter_map(|(name, long)| Some((name.clone(), long - short.get(name)?)))
            .collect()
    };
    log.rings.iter().map(|ring| ring.map(added).unwrap_or_default()).collect()
}

fn added(short: Option<u64>, long: Option<u64>) -> Option<u64> {
    Some(long?.saturating_sub(short?))
}

impl Joined {
    pub fn new(log: Log, readings: Vec<Reading>, source: &str) -> Result<Self, Distrust> {
        let distrust =
            |diagnosis, message: String| Err(Distrust { diagnosis: Some(diagnosis), message });
        let flushes = format!(
            "lines that hit without {source} miss under it, so it flushes or bypasses L2 while counting; try another profiler with --counters"
        );
        match log.controls.diagnosis {
            Some(Diagnosis::Uncached) => return distrust(Diagnosis::ProfilerFlushes, flushes),
            Some(_) => {
                return Err(format!(
                    "the timing controls failed under {source}: {}",
                    log.controls.message
                )
                .into());
            }
            None => check_order(&log, &readings)?,
        }
        if readings.iter().any(|reading| reading.hits.is_none() || reading.misses.is_none()) {
            return Err(format!(
                "{source} left out the hit or the miss counter; try another with --counters"
            )
            .into());
        }
        let empty: Vec<f64> = log
            .empty
            .iter()
            .filter_map(|&place| readings[place].misses)
            .map(|misses| misses as f64)
            .collect();
        let range = stats::quantile(&empty, 1.0) - stats::quantile(&empty, 0.0);
        let background = stats::median(&empty);
        let mut joined = Self {
            log,
            readings,
            source: source.to_owned(),
            counts_per_miss: 1.0,
            counts_per_hit: 1.0,
            background,
            noise: 0.0,
        };

        let Log { must_hit, must_miss, .. } = joined.log;
        let per_load =
            |pair: Pair| joined.difference(pair).map(|count| count as f64 / pair.loads as f64);
        let ([hit_hits, hit_misses], [flood_hits, flood_misses]) =
            (per_load(must_hit), per_load(must_miss));
        let flood = &joined.readings[must_miss.long];
        if flood.hits == Some(0) && flood.misses == Some(0) {
            return distrust(Diagnosis::DeadCounters, "the L2 counters read zero for a kernel that loads memory, so they are not working; on RDNA cards set the stable power state (`amd-smi set -g N -l stable_std`, as root), else try another profiler with --counters".to_owned());
        }
        joined.counts_per_hit = hit_hits.round().max(1.0);
        // A policy that resists floods leaves some hits, which are not missing loads.
        let counts_per_miss = flood_misses / (1.0 - flood_hits / joined.counts_per_hit).max(0.1);
        joined.counts_per_miss = counts_per_miss.round().max(1.0);
        joined.noise = range / (joined.counts_per_miss * f64::from(SIGNAL_LOADS));
        if joined.noise > MOST_NOISE {
            return distrust(
                Diagnosis::BackgroundTraffic,
                format!(
                    "empty dispatches count about {background:.0} misses and differ by {range:.0}, which drowns a signal of {SIGNAL_LOADS} loads; end other jobs on the GPU, a display included, and run again"
                ),
            );
        }
        let missed = hit_misses / joined.counts_per_miss;
        if missed > 0.5 && !joined.log.must_hit_was_fast {
            return distrust(Diagnosis::ProfilerFlushes, flushes);
        }
        let off = |seen: f64, whole: f64| (seen / whole - 1.0).abs() > 0.2;
        if missed > 2.0 * MOST_NOISE
            || off(hit_hits, joined.counts_per_hit)
            || off(counts_per_miss, joined.counts_per_miss)
        {
            return distrust(
                Diagnosis::CountersMismatch,
                format!(
                    "the counters do not follow the loads: a load that must hit counts {hit_hits:.2} hits and {hit_misses:.2} misses, and one that must miss {counts_per_miss:.2} misses; they may cover only some channels or another GPU, so try another profiler with --counters"
                ),
            );
        }
        Ok(joined)
    }

    /// The hits and the misses that the long dispatch adds.
    fn difference(&self, pair: Pair) -> [u64; 2] {
        let (short, long) = (&self.readings[pair.short], &self.readings[pair.long]);
        [added(short.hits, long.hits), added(short.misses, long.misses)]
            .map(Option::unwrap_or_default)
    }

    /// Gives `point`, the ring at `place` in the work, its counters and verdict. The device has `channels` channels.
    pub fn judge(&self, place: usize, point: &mut Point, channels: u32) {
        let Some(&Some((pair, evidence))) = self.log.rings.get(place) else {
            let cause = self.log.search_failure.as_deref().unwrap_or("its set had too few lines");
            return point
                .qualify(&format!("the profiled process could not build this ring: {cause}"));
        };
        let [hits, misses] = self.difference(pair);
        let miss_rate = (misses as f64 / (self.counts_per_miss * pair.loads as f64)).min(1.0);
        let timed_miss_rate = evidence.miss_rate();
        let reached_l2 = evidence.tally.served_by() != Some(Level::L1);
        if reached_l2 && hits + misses == 0 {
            return point.qualify("the counters read zero for this ring although it loads memory, so they were not working");
        }
        match timed_miss_rate.zip(point.timed_miss_rate) {
            Some((timed, unprofiled)) => {
                let ((low, high), slack) = (evidence.tally.miss_interval(), TOLERANCE + self.noise);
                point.verdict = Verdict::Agree;
                if !(low - slack..=high + slack).contains(&miss_rate) {
                    point.verdict = Verdict::Disagree;
                    point.qualify(&format!("the counters give a miss rate of {miss_rate:.3} and the same process's clock {timed:.3}"));
                }
                if (unprofiled - timed).abs() > PROCESSES_DIFFER {
                    point.qualify(&format!("the profiled process has other physical pages, and timed a miss rate of {timed:.3} against {unprofiled:.3} here"));
                }
            }
            None => point.qualify(&format!("too few loads were clear for the clock to give a miss rate; the counters give {miss_rate:.3}")),
        }
        let channels = self.channels(pair, point, channels).filter(|_| reached_l2);
        let source = self.source.clone();
        point.counters = Some(PointCounters {
            source,
            loads: pair.loads,
            hits,
            misses,
            miss_rate,
            timed_miss_rate,
            channels,
            extra: BTreeMap::new(),
        });
    }

    fn channels(&self, pair: Pair, point: &Point, expected: u32) -> Option<ChannelEvidence> {
        let lit = self.lit(pair, point.lines);
        let reported = self.readings[pair.long].channels.len() as u32;
        let refuted = lit.len() > 1 && point.addresses != Addresses::Stride;
        (reported > 0).then_some(ChannelEvidence {
            lit,
            reported,
            partial: reported < expected,
            refuted,
        })
    }

    /// The channels that the lines of each bank light, and how many channels are counted.
    pub fn channels_of_banks(&self) -> (Vec<Vec<u32>>, u32) {
        let lit = |&pair| self.lit(pair, BANK_LINES as u32).iter().map(|lit| lit.index).collect();
        let counted = self.readings[self.log.must_hit.long].channels.len() as u32;
        (self.log.banks.iter().map(lit).collect(), counted)
    }

    fn lit(&self, pair: Pair, lines: u32) -> Vec<Channel> {
        // Half of one line's loads light a channel, unless the background could do as much.
        let floor = (0.5 / f64::from(lines)).max(self.noise / 2.0) * pair.loads as f64;
        self.by_channel(pair).filter(|one| one.1 >= floor).map(|one| one.0).collect()
    }

    /// What the long dispatch adds to each channel, with the loads that this stands for.
    fn by_channel(&self, pair: Pair) -> impl Iterator<Item = (Channel, f64)> {
        let short = &self.readings[pair.short].channels;
        let difference = |channel: &Channel| {
            let before = short.iter().find(|before| before.index == channel.index)?;
            Some(Channel {
                index: channel.index,
                hits: added(before.hits, channel.hits),
                misses: added(before.misses, channel.misses),
            })
        };
        let loads = |channel: &Channel| {
            channel.hits.unwrap_or(0) as f64 / self.counts_per_hit
                + channel.misses.unwrap_or(0) as f64 / self.counts_per_miss
        };
        let long = self.readings[pair.long].channels.iter();
        long.filter_map(difference).map(move |channel| (channel, loads(&channel)))
    }

    /// For work that has two streams or kernels for each of `pads`: a whole lap, and then one step.
    pub fn pad_counts(&self, pads: impl Iterator<Item = u64>) -> Vec<PadCounts> {
        let counts = |(nth, pad): (usize, u64)| {
            let (busiest_share, channels) = self.stream_busiest(2 * nth + 1).unzip();
            PadCounts { pad, miss_rate: self.stream_miss_rate(2 * nth), busiest_share, channels }
        };
        pads.enumerate().map(counts).collect()
    }

    /// The share of its requests to L2 that missed, for the stream at `place` in the work. L1 may
    /// have left L2 too few.
    fn stream_miss_rate(&self, place: usize) -> Option<f64> {
        let [hits, misses] = self.difference(*self.log.streams.get(place)?);
        let misses = misses as f64 / self.counts_per_miss;
        let all = hits as f64 / self.counts_per_hit + misses;
        (all >= SIGNAL_LOADS.into()).then(|| misses / all)
    }

    /// The busiest channel's share of that stream's requests, and the channels that were reported.
    fn stream_busiest(&self, place: usize) -> Option<(f64, u32)> {
        let loads = Vec::from_iter(self.by_channel(*self.log.streams.get(place)?).map(|one| one.1));
        let (all, most) = (loads.iter().sum::<f64>(), stats::quantile(&loads, 1.0));
        (loads.len() > 1 && all >= SIGNAL_LOADS.into()).then(|| (most / all, loads.len() as u32))
    }

    /// What rings of stores over one line of a set, two and so on write to memory, as shares of what
    /// one that overflows the set does. Or why that is not known.
    pub fn write_shares(&self) -> Result<Vec<f64>, String> {
        let Some((control, rings)) = self.log.store_rings.split_last() else {
            let cause = self.log.search_failure.as_deref().unwrap_or_default();
            return Err(format!("the profiled process had no lines of one set: {cause}"));
        };
        // Other traffic only ever adds to a count.
        let writes = |pairs: &[Pair]| {
            let least = |place: fn(&Pair) -> usize| {
                pairs.iter().filter_map(|pair| self.readings[place(pair)].writes).min()
            };
            added(least(|pair| pair.short), least(|pair| pair.long))
                .ok_or_else(|| format!("{} gave no count of writes", self.source))
        };
        // Half of a ring's accesses are stores, and at least half of the control's must evict a dirty line.
        let (all, stores) = (writes(control)?, control[0].loads / 2);
        if all < stores / 4 {
            return Err(format!(
                "{} counts only {all} writes to memory for {stores} stores that overflow a set, so that count is not to be trusted",
                self.source
            ));
        }
        rings.iter().map(|ring| Ok(writes(ring)? as f64 / all as f64)).collect()
    }

    /// For each of the work's ways to write a line, the share of the loads after it that missed.
    pub fn written_miss_rates(&self) -> Vec<f64> {
        let rate = |&pair: &Pair| {
            self.difference(pair)[1] as f64 / self.counts_per_miss / pair.loads as f64
        };
        self.log.written.iter().map(rate).collect()
    }

    /// The counted hits and misses of the sequence at `place` in the work.
    pub fn sequence_counts(&self, place: usize) -> Option<(u64, u64)> {
        let pairs = self.log.sequences.get(place)?;
        let typical = |which: usize, counts_per_load: f64| {
            let counts =
                Vec::from_iter(pairs.iter().map(|&pair| self.difference(pair)[which] as f64));
            (stats::median(&counts) / counts_per_load).round() as u64
        };
        Some((typical(0, self.counts_per_hit), typical(1, self.counts_per_miss)))
    }
}
