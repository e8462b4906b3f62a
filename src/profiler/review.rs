//! What a counter file's numbers show, what they cannot show, and which command would decide.

use std::collections::BTreeSet;
use std::path::Path;

use super::counter::L2_EVENTS_PER_PASS;
use super::read::{self, Dispatch, EventCount, Format, Profile};
use crate::error::Result;

/// Load instructions, counted once a wavefront.
const LOADS: [&str; 2] = ["TA_FLAT_READ_WAVEFRONTS_sum", "SQ_INSTS_VMEM_RD"];
const UNCACHED: [&str; 2] = ["TCC_UC_REQ_sum", "TCC_UC_REQ"];
const REPLAYS: &str = "profiler__replayer_passes";
/// Every supported GPU with TCC counters has a multiple of this many channels.
const TCC_CHANNEL_GROUP: usize = 16;

/// A counter file, and what its reader should know.
pub struct Review {
    pub profile: Profile,
    pub warnings: Vec<String>,
}

pub fn review(path: &Path) -> Result<Review> {
    let wanted: Vec<String> =
        LOADS.into_iter().chain(UNCACHED).chain([REPLAYS]).map(String::from).collect();
    read::read(path, &wanted).map(Review::from)
}

impl From<Profile> for Review {
    fn from(profile: Profile) -> Self {
        let checks = [
            absent,
            dead,
            zero_hits,
            partial,
            sums_differ,
            several_passes,
            sectors,
            several_agents,
        ];
        let mut warnings: Vec<String> = checks.iter().filter_map(|check| check(&profile)).collect();
        warnings.extend_from_slice(&profile.notes);
        Self { profile, warnings }
    }
}

impl Dispatch {
    pub fn loads(&self) -> Option<u64> {
        LOADS.iter().find_map(|name| self.value(name)).map(|loads| loads as u64)
    }

    /// A copy or fill that the HIP runtime launched.
    fn is_runtime(&self) -> bool {
        self.kernel.starts_with("__amd_rocclr_")
    }

    /// Hits and misses, if they cover the same channels and so make a rate.
    pub fn lookups(&self) -> Option<(u64, u64)> {
        let covers = |tally: &EventCount| match tally.sum.is_none() {
            true => Some(tally.channels.iter().map(|&(index, _)| index).collect::<Vec<_>>()),
            false => None,
        };
        let alike = match (covers(&self.hits), covers(&self.misses)) {
            (Some(hits), Some(misses)) => hits == misses,
            (None, None) => true,
            _ => !self.has_partial_channels(),
        };
        self.hits.total().zip(self.misses.total()).filter(|_| alike)
    }

    /// Whether the file shows that the GPU has more channels than it lists.
    fn has_partial_channels(&self) -> bool {
        let is_tcc =
            |name: &str| name.get(..4).is_some_and(|block| block.eq_ignore_ascii_case("TCC_"));
        let group =
            if self.values.iter().any(|(name, _)| is_tcc(name)) { TCC_CHANNEL_GROUP } else { 1 };
        let listed = self.hits.channels.len().max(self.misses.channels.len());
        [&self.hits, &self.misses].into_iter().any(|tally| {
            let Some(&(last, _)) = tally.channels.last() else { return false };
            let count = tally.channels.len();
            // Two runs differ by background traffic; half the channels differ by half.
            let sums = tally.sum.as_ref().map(|&(_, sum)| sum).zip(tally.channel_total());
            let falls_short = sums.is_some_and(|(sum, total)| sum >= 1000 && total < sum / 10 * 6);
            last as usize + 1 != count || count < listed || count % group != 0 || falls_short
        })
    }
}

impl Profile {
    pub fn is_partial(&self, dispatch: &Dispatch) -> bool {
        // gem5 has as many banks as its user chose.
        self.format != Format::Gem5 && dispatch.has_partial_channels()
    }

    /// Whether hits and misses may come from different runs of the kernel.
    pub fn spans_passes(&self) -> bool {
        self.l2_events > L2_EVENTS_PER_PASS
            || self
                .dispatches
                .iter()
                .any(|dispatch| dispatch.value(REPLAYS).is_some_and(|passes| passes > 1.0))
    }

    /// The first dispatch that `test` picks, and words for all of them.
    fn pick(&self, test: impl Fn(&Dispatch) -> bool) -> Option<(&Dispatch, String)> {
        let mut picked = self.dispatches.iter().filter(|dispatch| test(dispatch));
        let first = picked.next()?;
        let which = match picked.count() {
            0 => format!("dispatch {}", first.origin.id),
            more => format!("dispatch {} and {more} more", first.origin.id),
        };
        Some((first, which))
    }

    fn device(&self) -> &'static str {
        if self.format == Format::Ncu { "cuda:0" } else { "hip:0" }
    }
}

fn absent(profile: &Profile) -> Option<String> {
    if profile.dispatches.is_empty() {
        return Some(
            "the file lists no dispatch; check the profiler's kernel filter and its log".into(),
        );
    }
    let (first, which) = profile
        .pick(|dispatch| dispatch.hits.total().is_none() || dispatch.misses.total().is_none())?;
    let what = match (first.hits.total(), first.misses.total()) {
        (None, None) => "hit or miss",
        (None, _) => "hit",
        _ => "miss",
    };
    let names = match profile.format {
        Format::Ncu => "lts__t_requests_srcunit_tex_lookup_hit.sum and _miss.sum",
        Format::Gem5 => "m_demand_hits and m_demand_misses",
        _ => "TCC_HIT_sum and TCC_MISS_sum (GL2C_ on Radeon)",
    };
    Some(format!(
        "no L2 {what} counter for {which}: absent, which is not zero. For a hit rate, collect {names} in one pass"
    ))
}

fn dead(profile: &Profile) -> Option<String> {
    let is_zero = |dispatch: &Dispatch| dispatch.lookups() == Some((0, 0));
    let (_, which) = profile.pick(is_zero).filter(|_| profile.format != Format::Gem5)?;
    let device = profile.device();
    if profile
        .dispatches
        .iter()
        .any(|dispatch| dispatch.hits.total() > Some(0) || dispatch.misses.total() > Some(0))
    {
        return Some(format!(
            "hits and misses are both 0 in {which}, so there is no hit rate: either no load reached L2, or the counters were not running then"
        ));
    }
    let hint = match profile.format {
        Format::Ncu => "",
        _ => {
            " On gfx11 and gfx12 they are known to read 0 outside the stable power state, which root sets with `amd-smi set -g N -l stable_std`."
        }
    };
    Some(format!(
        "hits and misses are both 0 in every dispatch. If these kernels load memory, the counters are not working (dead counters), and there is no hit rate.{hint} \
         `setclash doctor --device {device}` checks the counters against a kernel that must hit and one that must miss"
    ))
}

fn zero_hits(profile: &Profile) -> Option<String> {
    let (first, which) = profile.pick(|dispatch| {
        !dispatch.is_runtime()
            && dispatch.hits.total() == Some(0)
            && dispatch.misses.total() > Some(0)
    })?;
    let misses = first.misses.total()?;
    let mut shown = format!(
        "0 hits in {which}. The counters are running: dispatch {} has {misses} misses",
        first.origin.id
    );
    if let Some(loads) = first.loads() {
        shown += &format!(" for {loads} loads");
    }
    let busiest = first.misses.channels.iter().max_by_key(|&&(_, count)| count);
    if let Some((&(index, count), total)) =
        busiest.zip(first.misses.channel_total()).filter(|&(&(_, count), total)| count > total / 2)
    {
        shown += &format!(". Channel {index} took {count} of the {total} per-channel misses");
        if first.loads().is_some_and(|loads| count.abs_diff(loads) <= loads / 10) {
            shown += ", about one for each load, which fits loads that all reach that one channel and all miss";
        }
    }
    if let Some(uncached) = UNCACHED.iter().find_map(|name| first.value(name)) {
        shown += &format!(". TCC_UC_REQ counts {uncached} requests to uncached memory");
    }
    let next = match (profile.format, profile.device()) {
        (Format::Gem5, _) => "`setclash seq --policy tree-plru \"A B A?\"`, with your sequence and gem5's policy, predicts whether any access should hit".to_owned(),
        (_, device) => format!(
            "To decide, run `setclash seq --device {device} \"A A?\"`, which must hit once, then the same with `--memory managed`: if only that one misses, the allocator is the cause. \
             `setclash seq --policy lru \"A B A?\"`, with your own sequence, says whether it should hit at all, and `setclash doctor` checks the rest"
        ),
    };
    Some(format!(
        "{shown}. The file does not show why nothing hit. The buffer may be uncached, as managed and host memory can be; the kernel may never return to a line before it is evicted; \
         L1 may have served the repeats; or the lines may have been flushed since an earlier dispatch. {next}"
    ))
}

fn partial(profile: &Profile) -> Option<String> {
    let (first, which) = profile.pick(|dispatch| profile.is_partial(dispatch))?;
    let (hits, misses) = (first.hits.channels.len(), first.misses.channels.len());
    Some(format!(
        "partial channel set in {which}: hits of {hits} channels and misses of {misses}, but the GPU appears to have more. Totals added up from them leave the rest out; collect every channel, or the _sum counters"
    ))
}

fn sums_differ(profile: &Profile) -> Option<String> {
    let difference = |dispatch: &Dispatch| {
        [&dispatch.misses, &dispatch.hits].into_iter().find_map(|tally| {
            let ((name, sum), total) = tally.sum.as_ref().zip(tally.channel_total())?;
            (*sum != total).then(|| {
                format!(
                    "{name} is {sum}, but its {} channels add up to {total}",
                    tally.channels.len()
                )
            })
        })
    };
    let (first, which) =
        profile.pick(|dispatch| !profile.is_partial(dispatch) && difference(dispatch).is_some())?;
    Some(format!(
        "sum and channels differ in {which}: {}. Within one pass they are equal, so these probably come from different passes, each a run of its own with its own background traffic. The sum is used",
        difference(first)?
    ))
}

fn several_passes(profile: &Profile) -> Option<String> {
    profile.dispatches.iter().find_map(Dispatch::lookups).filter(|_| profile.spans_passes())?;
    let evidence = match profile.format {
        Format::Ncu => "ncu replayed the kernels".to_owned(),
        _ => format!(
            "the file has {} L2 events and a pass holds {L2_EVENTS_PER_PASS}",
            profile.l2_events
        ),
    };
    Some(format!(
        "{evidence}, so hits and misses may come from different passes; for an exact rate, collect the two alone"
    ))
}

fn sectors(profile: &Profile) -> Option<String> {
    let (name, _) = profile.dispatches.iter().find_map(|dispatch| dispatch.misses.sum.as_ref())?;
    name.to_ascii_lowercase().contains("t_sectors").then(|| {
        "these are sectors, and one missing load may count several (two on an H200), so the rate is not a share of loads. \
         The lts__t_requests counters count each load once, and fit one pass".to_owned()
    })
}

fn several_agents(profile: &Profile) -> Option<String> {
    let agents: BTreeSet<&str> =
        profile.dispatches.iter().map(|dispatch| &*dispatch.origin.agent).collect();
    (agents.len() > 1).then(|| format!("the dispatches ran on {} GPUs, which are totalled apart; the profiler's labels for them are not HIP device numbers", agents.len()))
}
