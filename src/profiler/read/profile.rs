//! What a counter file holds, whatever its format.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::metric::{Counter, Family, Lookup, Role};
use crate::record::{Channel, Reading};

/// Every supported GPU with TCC counters has a multiple of this many channels.
const TCC_CHANNEL_GROUP: usize = 16;
/// Stands for a kernel that the file does not name.
pub const UNNAMED: &str = "(unnamed)";

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Format {
    #[strum(to_string = "rocprof v1 CSV")]
    RocprofV1,
    /// rocprofiler-compute, once Omniperf, renames every profiler's columns to these.
    #[strum(to_string = "rocprofv2 or rocprofiler-compute CSV")]
    RocprofV2,
    #[strum(to_string = "rocprofv2 terminal output")]
    RocprofV2Text,
    #[strum(to_string = "rocprofv3 CSV")]
    RocprofV3,
    #[strum(to_string = "rocprofv3 JSON")]
    RocprofV3Json,
    #[strum(to_string = "rocpd database")]
    Rocpd,
    #[strum(to_string = "rocpd CSV export")]
    RocpdExport,
    #[strum(to_string = "rocprof-compute analysis")]
    Analysis,
    #[strum(to_string = "ncu CSV")]
    Ncu,
    #[strum(to_string = "ncu terminal output")]
    NcuText,
    #[strum(to_string = "ncu source or session page")]
    NcuOtherPage,
    #[strum(to_string = "gem5 statistics")]
    Gem5,
    #[strum(to_string = "GPGPU-Sim or Accel-Sim log")]
    GpgpuSim,
}

impl Format {
    pub fn is_ncu(self) -> bool {
        matches!(self, Self::Ncu | Self::NcuText | Self::NcuOtherPage)
    }

    pub fn is_simulated(self) -> bool {
        matches!(self, Self::Gem5 | Self::GpgpuSim)
    }

    /// What the file has in place of dispatches. These may overlap, so they are never added up.
    pub fn stand_in(self) -> Option<&'static str> {
        match self {
            Self::Gem5 => Some("dump"),
            Self::Analysis => Some("result"),
            _ => None,
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Profile {
    pub format: Format,
    /// In the order of their first appearance.
    pub dispatches: Vec<Dispatch>,
    /// Distinct AMD L2 events in the file, kept or not. More than four took several passes.
    pub l2_events: usize,
    /// What the reader skipped or had to assume.
    pub notes: Vec<String>,
    /// How much of `limits::COUNTER_VALUES` is taken, with this.
    pub kept: usize,
}

/// Where a dispatch ran. With its id, that identifies it within a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// The profiler's label for the GPU, which is not its HIP device number. Empty if there is none.
    pub agent: String,
    pub process: String,
}

/// Millions of these must fit in memory, so they share their texts.
#[derive(Debug, PartialEq)]
pub struct Dispatch {
    pub id: u64,
    pub place: Rc<Place>,
    pub kernel: Rc<str>,
    /// Whether a counter of L2's hits or misses was collected, and came out as `nan`.
    pub has_nan: bool,
    /// Every value that was kept: by serial number while the file is read, then by part and channel.
    pub(super) values: Vec<(Rc<Counter>, f64)>,
}

/// The hits or the misses of one dispatch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EventCount<'a>(&'a [(Rc<Counter>, f64)]);

/// A hit rate, and what it was made of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rate {
    Counted {
        hits: u64,
        of: u64,
    },
    /// By the profiler, as a share. It cannot be added to another.
    Stated(f64),
}

impl Rate {
    pub fn share(self) -> f64 {
        match self {
            Self::Counted { hits, of } => hits as f64 / of as f64,
            Self::Stated(share) => share,
        }
    }
}

impl<'a> EventCount<'a> {
    /// The counter over all channels, and its name.
    pub fn sum(self) -> Option<(&'a str, u64)> {
        let (counter, count) = self.0.first().filter(|(counter, _)| counter.channel().is_none())?;
        Some((&counter.name, *count as u64))
    }

    /// Index and count, by ascending index.
    pub fn channels(self) -> impl DoubleEndedIterator<Item = (u32, u64)> + ExactSizeIterator {
        let each = &self.0[usize::from(self.sum().is_some())..];
        each.iter().map(|(counter, count)| (counter.channel().unwrap_or(0), *count as u64))
    }

    pub fn channel_total(self) -> Option<u64> {
        self.channels().map(|(_, count)| count).reduce(u64::saturating_add)
    }

    pub fn total(self) -> Option<u64> {
        self.sum().map(|(_, count)| count).or_else(|| self.channel_total())
    }
}

impl Dispatch {
    fn count(&self, role: Role) -> EventCount<'_> {
        let start = self.values.partition_point(|(counter, _)| counter.part() < Some(role));
        let end = self.values.partition_point(|(counter, _)| counter.part() <= Some(role));
        EventCount(&self.values[start..end])
    }

    pub fn hits(&self) -> EventCount<'_> {
        self.count(Role::Hits)
    }

    pub fn misses(&self) -> EventCount<'_> {
        self.count(Role::Misses)
    }

    pub fn value(&self, name: &str) -> Option<f64> {
        let mut values = self.values.iter();
        values.find(|(counter, _)| counter.name.eq_ignore_ascii_case(name)).map(|&(_, value)| value)
    }

    /// The value of `name_sum`, or of `name`, which rocprofv3 adds up too.
    pub fn sum_of(&self, name: &str) -> Option<f64> {
        self.values.iter().find_map(|(counter, value)| {
            let (stem, rest) = counter.name.split_at_checked(name.len())?;
            let is_sum = rest.is_empty() || rest.eq_ignore_ascii_case("_sum");
            (is_sum && stem.eq_ignore_ascii_case(name)).then_some(*value)
        })
    }

    /// How many of `operation` ncu counted, in the unit of the result.
    pub fn all_of(&self, operation: &str) -> Option<(&str, u64)> {
        let in_sectors = self.family()?.counts_sectors();
        self.values.iter().find_map(|(counter, value)| {
            let Lookup { role, family, .. } = counter.lookup.as_ref()?;
            (*role == Role::Total
                && family.is_all_of(operation)
                && family.counts_sectors() == in_sectors)
                .then_some((&*counter.name, *value as u64))
        })
    }

    /// Hits and misses, if they cover the same channels and so make a rate.
    pub fn lookups(&self) -> Option<(u64, u64)> {
        let (hits, misses) = (self.hits(), self.misses());
        let alike = match (hits.sum(), misses.sum()) {
            (None, None) => hits.channels().map(|one| one.0).eq(misses.channels().map(|one| one.0)),
            (Some(_), Some(_)) => true,
            _ => !self.has_partial_channels(),
        };
        hits.total().zip(misses.total()).filter(|_| alike)
    }

    /// What the result rests on: hits and misses, else one of them beside the total, else the
    /// profiler's rate, else whichever there is.
    fn basis(&self) -> &'static [Role] {
        let has = |role| self.count(role).sum().is_some();
        match () {
            _ if self.lookups().is_some() => &[Role::Hits, Role::Misses],
            _ if has(Role::Hits) && has(Role::Total) => &[Role::Hits, Role::Total],
            _ if has(Role::Misses) && has(Role::Total) => &[Role::Misses, Role::Total],
            _ if has(Role::Rate) => &[Role::Rate],
            _ => &[Role::Hits, Role::Misses],
        }
    }

    /// Absent too where nothing was counted at all.
    pub fn rate(&self) -> Option<Rate> {
        let total = |role| self.count(role).total();
        let (hits, of) = match self.basis() {
            [Role::Rate] => {
                let (counter, value) = self.count(Role::Rate).0.first()?;
                let is_share = counter.name.to_ascii_lowercase().ends_with(".ratio");
                // Dividing by 100 would turn 38.06 into 0.38060000000000005.
                return Some(Rate::Stated(if is_share {
                    *value
                } else {
                    (value * 1e7).round() / 1e9
                }));
            }
            [Role::Hits, Role::Total] => (total(Role::Hits)?, total(Role::Total)?),
            [Role::Misses, Role::Total] => {
                (total(Role::Total)?.checked_sub(total(Role::Misses)?)?, total(Role::Total)?)
            }
            _ => self.lookups().map(|(hits, misses)| (hits, hits.saturating_add(misses)))?,
        };
        (of > 0).then_some(Rate::Counted { hits, of })
    }

    /// Whether a part is greater than its whole, which one run of a kernel cannot give.
    pub fn is_impossible(&self) -> bool {
        match self.basis() {
            &[part, Role::Total] => self.count(part).total() > self.count(Role::Total).total(),
            _ => self.rate().is_some_and(|rate| rate.share() > 1.0),
        }
    }

    fn behind(&self) -> impl Iterator<Item = &Counter> {
        self.basis().iter().filter_map(|&role| Some(&*self.count(role).0.first()?.0))
    }

    /// The counters behind the result. `TCC_HIT[n]` stands for channels that were added up.
    pub fn metrics(&self) -> Vec<String> {
        let name = |counter: &Counter| match counter.name.split_once('[') {
            Some((event, _)) => format!("{event}[n]"),
            None => counter.name.to_string(),
        };
        self.behind().map(name).collect()
    }

    /// The requests that the result covers.
    pub fn family(&self) -> Option<&Family> {
        Some(&self.behind().next()?.lookup.as_ref()?.family)
    }

    /// Whether the file shows that the GPU has more channels than it lists.
    pub fn has_partial_channels(&self) -> bool {
        let listed = self.hits().channels().len().max(self.misses().channels().len());
        [self.hits(), self.misses()].into_iter().any(|tally| {
            let Some((last, _)) = tally.channels().next_back() else { return false };
            let block = tally.0[0].0.name.get(..4).unwrap_or_default();
            let group = if block.eq_ignore_ascii_case("TCC_") { TCC_CHANNEL_GROUP } else { 1 };
            let count = tally.channels().len();
            // Two runs differ by background traffic; half the channels differ by half.
            let sums = tally.sum().map(|(_, sum)| sum).zip(tally.channel_total());
            let falls_short = sums.is_some_and(|(sum, total)| sum >= 1000 && total < sum / 10 * 6);
            last as usize + 1 != count || count < listed || count % group != 0 || falls_short
        })
    }

    pub fn reading(&self) -> Reading {
        let blank = |index| Channel { index, hits: None, misses: None };
        let mut channels = BTreeMap::new();
        for (index, count) in self.hits().channels() {
            channels.entry(index).or_insert(blank(index)).hits = Some(count);
        }
        for (index, count) in self.misses().channels() {
            channels.entry(index).or_insert(blank(index)).misses = Some(count);
        }
        Reading {
            kernel: self.kernel.to_string(),
            hits: self.hits().total(),
            misses: self.misses().total(),
            writes: None,
            channels: channels.into_values().collect(),
            extra: BTreeMap::new(),
        }
    }
}
