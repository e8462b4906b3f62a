//! What a counter file's numbers show, what they cannot show, and which command would decide.

use std::collections::BTreeSet;
use std::path::Path;

use super::counter::{L2_EVENTS_PER_PASS, known_problem};
use super::loads;
use super::read::{self, Dispatch, Format, Profile, Rate};
use crate::error::Result;
use crate::record::Camping;

const UNCACHED: [&str; 2] = ["TCC_UC_REQ_sum", "TCC_UC_REQ"];
const REPLAYS: &str = "profiler__replayer_passes";
const POWER_STATE: &str = "On gfx11 and gfx12 the counters are known to read 0 outside the stable power state, which root sets with `amd-smi set -g N -l stable_std`.";

/// A counter file, and what its reader should know.
pub struct Review {
    pub profile: Profile,
    pub warnings: Vec<String>,
}

/// `kept` is that of the last profile, if the caller holds on to it.
pub fn review(path: &Path, kept: usize) -> Result<Review> {
    let wanted: Vec<String> =
        UNCACHED.into_iter().chain([REPLAYS]).map(String::from).chain(loads::counters()).collect();
    read::read_beside(path, &wanted, kept).map(Review::from)
}

impl From<Profile> for Review {
    fn from(profile: Profile) -> Self {
        let checks = [
            not_a_number,
            absent,
            dead,
            zero_hits,
            impossible,
            stores,
            no_loads,
            some_loads,
            analysed,
            stated,
            camping,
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
    /// A copy or fill that the HIP runtime launched.
    fn is_runtime(&self) -> bool {
        self.kernel.starts_with("__amd_rocclr_")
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
            0 => format!("dispatch {}", first.id),
            more => format!("dispatch {} and {more} more", first.id),
        };
        Some((first, which))
    }

    fn device(&self) -> &'static str {
        if self.format.is_ncu() { "cuda:0" } else { "hip:0" }
    }
}

fn not_a_number(profile: &Profile) -> Option<String> {
    let (_, which) = profile.pick(|dispatch| dispatch.has_nan && dispatch.rate().is_none())?;
    let cause = match profile.format.is_ncu() {
        true => "ncu prints that where the launch failed; look for its ==ERROR== line",
        false => "The profiler counted nothing there, or failed; check its log",
    };
    Some(format!(
        "the L2 counters of {which} were collected, but are `nan`, so there is no rate. {cause}"
    ))
}

fn absent(profile: &Profile) -> Option<String> {
    if profile.dispatches.is_empty() {
        return Some(
            match profile.format {
                Format::NcuOtherPage => {
                    "this page holds no L2 hits or misses; print the report with `--page raw`"
                }
                _ => "the file lists no dispatch; check the profiler's kernel filter and its log",
            }
            .into(),
        );
    }
    let (first, which) = profile.pick(|dispatch| {
        let lacks_one = dispatch.hits().total().is_none() || dispatch.misses().total().is_none();
        lacks_one && !dispatch.has_nan && dispatch.rate().is_none() && dispatch.metrics().len() < 2
    })?;
    let what = match (first.hits().total(), first.misses().total()) {
        (None, None) => "hit or miss",
        (None, _) => "hit",
        _ => "miss",
    };
    let names = match profile.format {
        format if format.is_ncu() => "lts__t_requests_srcunit_tex_lookup_hit.sum and _miss.sum",
        Format::Analysis => {
            return Some(format!("no L2 hit rate for {which}: absent, which is not zero"));
        }
        Format::GpgpuSim => "L2_total_cache_accesses, _misses and _pending_hits",
        Format::Gem5 => "m_demand_hits and m_demand_misses",
        _ => "TCC_HIT_sum and TCC_MISS_sum (GL2C_ on Radeon)",
    };
    Some(format!(
        "no L2 {what} counter for {which}: absent, which is not zero. For a hit rate, collect {names} in one pass"
    ))
}

fn dead(profile: &Profile) -> Option<String> {
    let counted = |dispatch: &Dispatch| dispatch.hits().total().max(dispatch.misses().total());
    let is_zero = |dispatch: &Dispatch| {
        counted(dispatch) == Some(0) && dispatch.rate().is_none() && dispatch.metrics().len() == 2
    };
    let (_, which) = profile.pick(is_zero).filter(|_| !profile.format.is_simulated())?;
    if profile.dispatches.iter().any(|dispatch| counted(dispatch) > Some(0)) {
        return Some(format!(
            "hits and misses are both 0 in {which}, so there is no hit rate: either no load reached L2, or the counters were not running then"
        ));
    }
    let hint = if profile.format.is_ncu() { String::new() } else { format!(" {POWER_STATE}") };
    Some(format!(
        "hits and misses are both 0 in every dispatch. If these kernels load memory, the counters are not working (dead counters), and there is no hit rate.{hint} \
         `setclash doctor --device {}` checks the counters against a kernel that must hit and one that must miss",
        profile.device()
    ))
}

fn zero_hits(profile: &Profile) -> Option<String> {
    let (first, which) = profile.pick(|dispatch| {
        let only_misses = dispatch.hits().total() == Some(0) && dispatch.misses().total() > Some(0);
        !dispatch.is_runtime() && dispatch.rate().map_or(only_misses, |rate| rate.share() == 0.0)
    })?;
    let mut shown = format!("0 hits in {which}. ");
    shown += &match (first.rate(), first.misses().total()) {
        (Some(Rate::Stated(_)), _) | (None, None) if profile.format.is_ncu() => {
            "A rate alone does not tell that from a kernel that sends L2 nothing".to_owned()
        }
        (Some(Rate::Stated(_)), _) | (None, None) => {
            format!(
                "A rate alone does not tell that from dead counters. {}",
                POWER_STATE.trim_end_matches('.')
            )
        }
        (Some(Rate::Counted { of: misses, .. }), _) | (None, Some(misses)) => {
            format!("The counters are running: dispatch {} has {misses} misses", first.id)
                + &first.loads().map(|loads| format!(" for {loads} loads")).unwrap_or_default()
        }
    };
    let busiest = first.misses().channels().max_by_key(|&(_, count)| count);
    if let Some(((index, count), total)) =
        busiest.zip(first.misses().channel_total()).filter(|&((_, count), total)| count > total / 2)
    {
        shown += &format!(". Channel {index} took {count} of the {total} per-channel misses");
        if first.loads().is_some_and(|loads| count.abs_diff(loads) <= loads / 10) {
            shown += ", about one for each load, which fits loads that all reach that one channel and all miss";
        }
    }
    if let Some(uncached) = UNCACHED.iter().find_map(|name| first.value(name)) {
        shown += &format!(". TCC_UC_REQ counts {uncached} requests to uncached memory");
    }
    let flush = match profile.format.is_ncu() {
        true => ", as ncu does before each pass unless it is given `--cache-control none`",
        false => "",
    };
    let next = match (profile.format, profile.device()) {
        (Format::Gem5, _) => "`setclash seq --policy tree-plru \"A B A?\"`, with your sequence and gem5's policy, predicts whether any access should hit".to_owned(),
        (Format::GpgpuSim, _) => "`setclash seq --policy lru \"A B A?\"`, with your sequence and the simulator's policy, predicts whether any access should hit".to_owned(),
        (_, device) => format!(
            "To decide, run `setclash seq --device {device} \"A A?\"`, which must hit once, then the same with `--memory managed`: if only that one misses, the allocator is the cause. \
             `setclash seq --policy lru \"A B A?\"`, with your own sequence, says whether it should hit at all, and `setclash doctor` checks the rest"
        ),
    };
    Some(format!(
        "{shown}. The file does not show why nothing hit. The buffer may be uncached, as managed and host memory can be; the kernel may never return to a line before it is evicted; \
         L1 may have served the repeats; or the lines may have been flushed since an earlier dispatch{flush}. {next}"
    ))
}

fn impossible(profile: &Profile) -> Option<String> {
    let (_, which) = profile.pick(Dispatch::is_impossible)?;
    Some(format!(
        "the hit rate of {which} is impossible, as hits or misses outnumber all lookups. Its parts come from different replays of the kernel, which differed; collect hits and misses alone, so that they share a pass"
    ))
}

/// NVIDIA's L2 counts a store as a hit whether or not the line was there (NVIDIA forum, topic 257458).
fn stores(profile: &Profile) -> Option<String> {
    let traffic =
        |dispatch: &Dispatch| Some((dispatch.all_of("write")?.1, dispatch.all_of("read")?.1));
    let is_half = |dispatch: &Dispatch| {
        dispatch.rate().is_some_and(|rate| (0.45..=0.55).contains(&rate.share()))
    };
    let (first, which) = profile.pick(|dispatch| {
        let operation = dispatch.family().and_then(|family| family.operation());
        let share = dispatch.rate().map_or(0.0, Rate::share);
        let mostly_stores = traffic(dispatch).map(|(writes, reads)| {
            let (writes, reads) = (writes as f64, reads as f64);
            writes > reads || writes >= 0.9 * share * (writes + reads)
        });
        profile.format.is_ncu()
            && share > 0.0
            && match operation {
                Some(operation) => operation == "write",
                None => mostly_stores.unwrap_or(is_half(dispatch) || (0.9..=1.0).contains(&share)),
            }
    })?;
    let counts = traffic(first).map(|(writes, reads)| {
        format!(": dispatch {} counts {writes} for writes and {reads} for reads", first.id)
    });
    Some(format!(
        "NVIDIA counts stores as hits, whether or not L2 had the line, so the rate of {which} need not show any reuse{}. A copy with no reuse reads 50%, and a fill 100%. For loads alone, collect lts__t_requests_srcunit_tex_op_read_lookup_hit.sum and _miss.sum",
        counts.unwrap_or_default()
    ))
}

fn no_loads(profile: &Profile) -> Option<String> {
    let (first, which) = profile.pick(|dispatch| {
        dispatch.rate().is_some() && dispatch.family().is_some_and(|family| !family.sees_loads())
    })?;
    let reads = match first.all_of("read") {
        Some((name, reads)) => format!("{reads} reads ({name}, in dispatch {})", first.id),
        None => "every read".to_owned(),
    };
    Some(format!(
        "the rate of {which} covers only {}, and leaves out {reads}",
        first.family()?.covers()
    ))
}

fn some_loads(profile: &Profile) -> Option<String> {
    let (first, which) = profile.pick(|dispatch| dispatch.uncounted_loads().is_some())?;
    let (kind, counter) = first.uncounted_loads()?;
    Some(format!(
        "the file does not count the {kind} loads of {which}, so there may be more loads than are shown; collect {counter}_sum too"
    ))
}

fn analysed(profile: &Profile) -> Option<String> {
    (profile.format == Format::Analysis).then(|| {
        "each rate is rocprof-compute's own, over all the dispatches that it analysed, from the first table that has one. \
         For each dispatch's hits, misses and channels, pass the workload's pmc_perf.csv".to_owned()
    })
}

fn stated(profile: &Profile) -> Option<String> {
    let (first, _) = profile.pick(|dispatch| matches!(dispatch.rate(), Some(Rate::Stated(_))))?;
    known_problem(first.metrics().first()?)
}

fn camping(profile: &Profile) -> Option<String> {
    let camping = |dispatch: &Dispatch| {
        let channels = dispatch.reading().channels;
        Camping::among(&channels, channels.len())
    };
    let (first, which) = profile.pick(|dispatch| {
        let has_channels =
            dispatch.hits().channels().len() + dispatch.misses().channels().len() > 0;
        has_channels
            && !dispatch.is_runtime()
            && !profile.is_partial(dispatch)
            && camping(dispatch).is_some()
    })?;
    let Camping { channel, share } = camping(first)?;
    Some(format!(
        "one channel is overloaded in {which}: channel {channel} takes {:.1}% of the traffic of dispatch {}, while the others wait. Rows a large power of two apart do that; pad the pitch",
        100.0 * share,
        first.id
    ))
}

fn partial(profile: &Profile) -> Option<String> {
    let (first, which) = profile.pick(|dispatch| profile.is_partial(dispatch))?;
    let (hits, misses) = (first.hits().channels().len(), first.misses().channels().len());
    Some(format!(
        "partial channel set in {which}: hits of {hits} channels and misses of {misses}, but the GPU appears to have more. Totals added up from them leave the rest out; collect every channel, or the _sum counters"
    ))
}

fn sums_differ(profile: &Profile) -> Option<String> {
    let difference = |dispatch: &Dispatch| {
        [dispatch.misses(), dispatch.hits()].into_iter().find_map(|tally| {
            let ((name, sum), total) = tally.sum().zip(tally.channel_total())?;
            (sum != total).then(|| {
                format!(
                    "{name} is {sum}, but its {} channels add up to {total}",
                    tally.channels().len()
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
    profile
        .dispatches
        .iter()
        .find(|one| matches!(one.rate(), Some(Rate::Counted { .. })))
        .filter(|_| profile.spans_passes())?;
    let evidence = match profile.format {
        format if format.is_ncu() => "ncu replayed the kernels".to_owned(),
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
    profile.dispatches.iter().find_map(Dispatch::family)?.counts_sectors().then(|| {
        "these are sectors, and one missing load may count several (two on an H200), so the rate is not a share of loads. \
         The lts__t_requests counters count each load once, and fit one pass".to_owned()
    })
}

fn several_agents(profile: &Profile) -> Option<String> {
    // `collect` would first hold an entry for every dispatch.
    let mut agents = BTreeSet::new();
    agents.extend(profile.dispatches.iter().map(|dispatch| &dispatch.place.agent));
    (agents.len() > 1).then(|| format!("the dispatches ran on {} GPUs, which are totalled apart; the profiler's labels for them are not HIP device numbers", agents.len()))
}
