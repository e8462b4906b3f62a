//! Counter names: what they mean, how each profiler spells them, and which share a pass.

use super::tool::{Dialect, Profiler, Tool};
use crate::error::{Error, Result};

/// Counter registers in each L2 channel, on every AMD target.
pub const L2_EVENTS_PER_PASS: usize = 4;
/// Far above the 128 of MI300X.
pub const MAX_CHANNELS: u32 = 1024;
const MAX_NAME: usize = 200;
/// No other block has fewer than two registers (TA and TD have two).
const OTHER_EVENTS_PER_PASS: usize = 2;

/// An AMD L2 counter, taken apart: `TCC_HIT_sum` or `GL2C_MISS[3]`.
#[derive(Debug, PartialEq)]
pub struct L2Counter {
    /// `TCC` or `GL2C`.
    pub block: &'static str,
    /// In capitals: `HIT`, `EA_RDREQ`.
    pub event: String,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    /// No suffix, which rocprofv3 adds up and the older profilers reject.
    Bare,
    /// `sum`, `avr`, `min` or `max` over the channels.
    Reduced(&'static str),
    Channel(u32),
}

impl L2Counter {
    /// Takes any letter case.
    pub fn parse(name: &str) -> Option<Self> {
        let (prefix, rest) = name.split_once('_')?;
        let block = ["TCC", "GL2C"].into_iter().find(|block| block.eq_ignore_ascii_case(prefix))?;
        let reduced = rest.rsplit_once('_').and_then(|(event, suffix)| {
            let how = ["sum", "avr", "min", "max"]
                .into_iter()
                .find(|how| how.eq_ignore_ascii_case(suffix))?;
            Some((event, Scope::Reduced(how)))
        });
        let (event, scope) = match rest.strip_suffix(']').and_then(|rest| rest.split_once('[')) {
            Some((event, index)) => (event, Scope::Channel(index.parse().ok()?)),
            None => reduced.unwrap_or((rest, Scope::Bare)),
        };
        Some(Self { block, event: event.to_ascii_uppercase(), scope })
    }
}

/// The name under which a profiler knows a counter on its target.
pub fn spell(name: &str, &Profiler { tool, target, dialect, .. }: &Profiler) -> String {
    if tool == Tool::Ncu {
        // Without a roll-up ncu prints all four, and none under the name asked for.
        let bare = !name.contains('.')
            && !["launch__", "device__", "profiler__"].iter().any(|unit| name.starts_with(unit));
        return if bare { format!("{name}.sum") } else { name.to_owned() };
    }
    let Some(L2Counter { event, scope, .. }) = L2Counter::parse(name) else {
        return name.to_owned();
    };
    // The targets with several dies number their memory interface.
    let event = match event.strip_prefix("EA_").or(event.strip_prefix("EA0_")) {
        Some(rest) if target.dies > 1 => format!("EA0_{rest}"),
        Some(rest) => format!("EA_{rest}"),
        None => event,
    };
    let block = target.counter_block;
    // On RDNA all reads of memory are `MC_`, until rocprofv3 on gfx12. Those of one size are `EA_`.
    let event = match (block, &*event) {
        ("GL2C", "EA_RDREQ" | "EA_WRREQ" | "MC_RDREQ" | "MC_WRREQ") => {
            let is_newer = tool == Tool::RocprofV3 && target.name.starts_with("gfx12");
            format!("{}{}", if is_newer { "EA" } else { "MC" }, &event[2..])
        }
        _ => event,
    };
    // The first rocprofv3 defines no sums for gfx900, and adds a bare counter up.
    let lacks_sums = (tool, dialect, target.name) == (Tool::RocprofV3, Dialect::Rocm62, "gfx900");
    match scope {
        Scope::Reduced("sum") if lacks_sums => format!("{block}_{event}"),
        Scope::Bare if tool == Tool::RocprofV3 => format!("{block}_{event}"),
        Scope::Bare => format!("{block}_{event}_sum"),
        Scope::Reduced(how) => format!("{block}_{event}_{how}"),
        Scope::Channel(index) => format!("{block}_{event}[{index}]"),
    }
}

/// Refuses anything but a counter's name, since names end up in command lines and input files.
pub fn check_name(name: &str) -> Result<()> {
    let (stem, index) =
        name.strip_suffix(']').and_then(|name| name.split_once('[')).unwrap_or((name, "0"));
    let is_name = name.len() <= MAX_NAME
        && stem.starts_with(|c: char| c.is_ascii_alphabetic())
        && stem.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.'))
        && index.bytes().all(|digit| digit.is_ascii_digit())
        && index.parse().is_ok_and(|index: u32| index < MAX_CHANNELS);
    if is_name {
        return Ok(());
    }
    Err(Error::input(format!(
        "{name:?} is not a counter's name; write it as the profiler lists it, such as TCC_EA_RDREQ_sum, TCC_REQ[3] or lts__t_requests.sum"
    )))
}

/// What others have reported against a counter.
pub fn known_problem(name: &str) -> Option<String> {
    let capitals = name.to_ascii_uppercase();
    let problem = if capitals.starts_with("TA_BUSY_")
        || capitals.starts_with("TCP_TCC_NC_ATOMIC_REQ")
    {
        "has been reported to fault the GPU under PAPI's sampling mode (icl-utk-edu/papi#114); if it does here, the run goes on without it"
    } else if capitals == "L2CACHEHIT" {
        "adds only 16 of an MI100's 32 channels in older ROCm releases (ROCm/rocprofiler#85); rely on the raw hits and misses"
    } else {
        return None;
    };
    Some(format!("{name} {problem}"))
}

/// Splits the user's counters into passes that the hardware can hold, dropping repeats.
pub fn plan_extra(names: &[String]) -> Vec<Vec<String>> {
    let mut passes: Vec<Vec<String>> = Vec::new();
    for name in names {
        if passes.iter().flatten().any(|planned| planned == name) {
            continue;
        }
        match passes.iter_mut().find(|pass| has_room(pass, name)) {
            Some(pass) => pass.push(name.clone()),
            None => passes.push(vec![name.clone()]),
        }
    }
    passes
}

fn has_room(pass: &[String], name: &str) -> bool {
    let Some((block, event)) = register(name) else { return false };
    let Some(mut used) = pass.iter().map(|name| register(name)).collect::<Option<Vec<_>>>() else {
        return false;
    };
    used.retain(|(other_block, other)| *other_block == block && *other != event);
    used.sort();
    used.dedup();
    used.len() < if block == "L2" { L2_EVENTS_PER_PASS } else { OTHER_EVENTS_PER_PASS }
}

/// The block and event that a counter occupies. A derived metric such as `FETCH_SIZE` occupies
/// an unknown number, so it has none and gets a pass to itself.
fn register(name: &str) -> Option<(&'static str, String)> {
    const BLOCKS: [&str; 11] =
        ["SQ", "SQC", "TA", "TD", "TCP", "TCA", "SPI", "CPC", "CPF", "GRBM", "GL1C"];
    if let Some(counter) = L2Counter::parse(name) {
        return Some(("L2", counter.event));
    }
    if name.contains("__") {
        // ncu plans its own passes.
        return Some(("ncu", String::new()));
    }
    let (prefix, event) = name.split_once('_')?;
    Some((BLOCKS.into_iter().find(|block| *block == prefix)?, event.to_owned()))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_a_counters_name_passes() {
        for name in ["TCC_HIT_sum", "tcc_hit[31]", "L2CacheHit", "lts__t_requests.sum.per_second"] {
            assert!(check_name(name).is_ok(), "{name}");
        }
        for name in [
            "",
            "-o",
            "A B",
            "A,B",
            "A\npmc: B",
            "$(id)",
            "A[",
            "A[]",
            "A[+1]",
            "A[1]B",
            "A[9999]",
            "regex:.*",
        ] {
            assert!(check_name(name).is_err(), "{name}");
        }
    }

    #[test]
    fn known_bad_counters_are_warned_of() {
        for name in ["TA_BUSY_avr", "ta_busy_max", "TCP_TCC_NC_ATOMIC_REQ_sum"] {
            assert!(
                known_problem(name)
                    .is_some_and(|problem| problem.contains(name) && problem.contains("fault"))
            );
        }
        assert_eq!(known_problem("TCC_HIT_sum"), None);
    }

    #[test]
    fn channels_of_one_event_share_a_register_and_a_derived_metric_runs_alone() {
        let names = [
            "TCC_REQ[0]",
            "FETCH_SIZE",
            "TCC_REQ[1]",
            "TCC_A",
            "TCC_B",
            "TCC_C",
            "TCC_D",
            "SQ_WAVES",
            "TCC_A",
        ];
        let passes: Vec<String> =
            plan_extra(&names.map(String::from)).iter().map(|pass| pass.join(" ")).collect();
        assert_eq!(
            passes,
            ["TCC_REQ[0] TCC_REQ[1] TCC_A TCC_B TCC_C SQ_WAVES", "FETCH_SIZE", "TCC_D"]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(128))]

        #[test]
        fn no_pass_holds_more_than_four_l2_events(
            names in prop::collection::vec(r"(TCC|tcc|GL2C|SQ|FETCH)_[A-H](_sum|\[[0-3]\])?", 0..40),
        ) {
            let passes = plan_extra(&names);
            for pass in &passes {
                let events: BTreeSet<_> = pass.iter().filter_map(|name| Some(L2Counter::parse(name)?.event)).collect();
                prop_assert!(events.len() <= 4 && !pass.is_empty());
            }
            let mut planned = passes.concat();
            planned.sort();
            prop_assert_eq!(planned, Vec::from_iter(BTreeSet::from_iter(names)));
        }
    }
}
