//! What the environment plants. The README describes each variable.

use std::env;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::cache_settings::CacheSettings;
use super::fatal;
use crate::executor::Dealing;
use crate::model::{Latency, Operator, Recorded};
use crate::target::Target;

/// Targets that exist only inside a CPU.
const INTEGRATED: [&str; 9] = [
    "gfx902", "gfx909", "gfx90c", "gfx1035", "gfx1036", "gfx1103", "gfx1150", "gfx1151", "gfx1152",
];

/// One invented GPU.
#[derive(Debug)]
pub(super) struct Card {
    pub target_name: String,
    /// As `gfx_target_version` has it: 90010 for gfx90a.
    pub version: u32,
    pub is_integrated: bool,
}

impl Card {
    fn parse(name: &str) -> Option<Self> {
        let digits = name.strip_prefix("gfx")?;
        let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
        let (major, rest) = (major.parse::<u8>().ok()?, u32::from_str_radix(rest, 16).ok()?);
        let version = u32::from(major) * 10_000 + rest / 16 * 100 + rest % 16;
        Some(Self {
            target_name: name.to_owned(),
            version,
            is_integrated: INTEGRATED.contains(&name),
        })
    }

    /// `None` for a target that the executor does not know.
    pub fn target(&self) -> Option<&'static Target> {
        Target::named(&self.target_name)
    }
}

/// The driver's name for the card at `index`. The CPU has 0.
pub(super) fn gpu_id(index: usize) -> u32 {
    4000 + index as u32
}

#[derive(Debug, Default)]
pub(super) struct Faults {
    /// Kernels whose name contains this never finish.
    pub hang: Option<String>,
    pub frozen_clock: bool,
    pub corrupt_loads: bool,
    pub uneven_dealing: bool,
    pub fickle_dealing: bool,
    pub lost_unit: bool,
    pub one_at_a_time: bool,
    pub in_order: bool,
    /// The driver shows the cards busy.
    pub other_job: bool,
    pub no_kfd_permission: bool,
    pub no_render_permission: bool,
}

#[derive(Debug, Default)]
pub(super) struct Settings {
    pub cards: Vec<Card>,
    pub caches: CacheSettings,
    pub latency: Latency,
    pub recorded: Option<Recorded>,
    shuffle: Option<u64>,
    units: Option<usize>,
    pub operators: Vec<Operator>,
    /// Bytes of device memory that each card hands out, if fewer than it claims to have.
    pub memory_limit: Option<u64>,
    pub faults: Faults,
    pub log: Option<PathBuf>,
}

/// `None` if no GPU is planted, which leaves the stand-in idle.
pub(super) fn if_active() -> Option<&'static Settings> {
    static SETTINGS: OnceLock<Option<Settings>> = OnceLock::new();
    let read = || {
        Settings::parse(|name| env::var(name).unwrap_or_default())
            .unwrap_or_else(|message| fatal(message))
    };
    SETTINGS.get_or_init(|| Some(read()).filter(|settings| !settings.cards.is_empty())).as_ref()
}

/// For code that runs only after a planted device file was opened.
pub(super) fn settings() -> &'static Settings {
    if_active().unwrap_or_else(|| fatal("STANDIN_GPUS is not set"))
}

pub(super) fn parse_size(text: &str) -> Option<u64> {
    let suffix = [("K", 10), ("M", 20), ("G", 30), ("", 0)].into_iter();
    let (digits, shift) =
        suffix.filter_map(|(unit, shift)| Some((text.strip_suffix(unit)?, shift))).next()?;
    digits.parse::<u64>().ok()?.checked_mul(1 << shift)
}

impl Settings {
    /// A misspelt switch is an error: a test that planted nothing would pass for no reason.
    fn parse(variable: impl Fn(&str) -> String) -> Result<Self, String> {
        let mut settings = Self::default();
        for name in [
            "STANDIN_GPUS",
            "STANDIN_L1",
            "STANDIN_L2",
            "STANDIN_LATENCY",
            "STANDIN_SHUFFLE",
            "STANDIN_UNITS",
            "STANDIN_OPERATORS",
            "STANDIN_MEMORY_LIMIT",
            "STANDIN_FAULTS",
        ] {
            for item in variable(name).split(',').map(str::trim).filter(|item| !item.is_empty()) {
                settings
                    .plant(name, item)
                    .ok_or_else(|| format!("{name}: cannot read `{item}`"))?;
            }
        }
        settings.log =
            Some(variable("STANDIN_LOG")).filter(|path| !path.is_empty()).map(PathBuf::from);
        let timings = Some(variable("STANDIN_TIMINGS")).filter(|path| !path.is_empty());
        let read = |path: String| Recorded::read(path.as_ref(), settings.shuffle);
        settings.recorded =
            timings.map(read).transpose().map_err(|cause| format!("STANDIN_TIMINGS: {cause}"))?;
        Ok(settings)
    }

    /// Compute units on each die.
    pub fn units(&self) -> usize {
        self.units.unwrap_or(Dealing::UNITS)
    }

    fn plant(&mut self, variable: &str, item: &str) -> Option<()> {
        let (key, value) =
            item.split_once('=').map_or((item, None), |(key, value)| (key, Some(value)));
        match (variable, key, value) {
            ("STANDIN_GPUS", name, None) => self.cards.push(Card::parse(name)?),
            ("STANDIN_L1", ..) => self.caches.plant_l1(key, value)?,
            ("STANDIN_L2", ..) => self.caches.plant_l2(key, value)?,
            ("STANDIN_LATENCY", "home", Some(cycles)) => self.latency.home = cycles.parse().ok()?,
            ("STANDIN_LATENCY", "l1", Some(cycles)) => self.latency.l1 = cycles.parse().ok()?,
            ("STANDIN_LATENCY", "l2", Some(cycles)) => self.latency.l2 = cycles.parse().ok()?,
            ("STANDIN_LATENCY", "memory", Some(cycles)) => {
                self.latency.memory = cycles.parse().ok()?
            }
            ("STANDIN_LATENCY", "queue", Some(cycles)) => {
                self.latency.queue = cycles.parse().ok()?
            }
            ("STANDIN_SHUFFLE", seed, None) => self.shuffle = Some(seed.parse().ok()?),
            ("STANDIN_UNITS", units, None) => {
                let fits = |units: &usize| (2..=120).contains(units) && units.is_multiple_of(2);
                self.units = Some(units.parse().ok().filter(fits)?)
            }
            ("STANDIN_OPERATORS", ..) => self.operators.push(item.parse().ok()?),
            ("STANDIN_MEMORY_LIMIT", size, None) => self.memory_limit = Some(parse_size(size)?),
            ("STANDIN_FAULTS", "hang", name) => {
                self.faults.hang = Some(name.unwrap_or_default().to_owned())
            }
            ("STANDIN_FAULTS", "frozen-clock", None) => self.faults.frozen_clock = true,
            ("STANDIN_FAULTS", "corrupt-loads", None) => self.faults.corrupt_loads = true,
            ("STANDIN_FAULTS", "uneven-dealing", None) => self.faults.uneven_dealing = true,
            ("STANDIN_FAULTS", "fickle-dealing", None) => self.faults.fickle_dealing = true,
            ("STANDIN_FAULTS", "lost-unit", None) => self.faults.lost_unit = true,
            ("STANDIN_FAULTS", "one-at-a-time", None) => self.faults.one_at_a_time = true,
            ("STANDIN_FAULTS", "in-order", None) => self.faults.in_order = true,
            ("STANDIN_FAULTS", "other-job", None) => self.faults.other_job = true,
            ("STANDIN_FAULTS", "no-kfd-permission", None) => self.faults.no_kfd_permission = true,
            ("STANDIN_FAULTS", "no-render-permission", None) => {
                self.faults.no_render_permission = true
            }
            _ => return None,
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Caches, Geometry, Groups, Policy, Writes};

    fn parse(variable: &str, value: &str) -> Result<Settings, String> {
        Settings::parse(|name| if name == variable { value.to_owned() } else { String::new() })
    }

    #[test]
    fn the_stepping_of_a_target_is_hexadecimal() {
        let cards = parse("STANDIN_GPUS", "gfx90a, gfx942,gfx1036").unwrap().cards;
        let read: Vec<_> = cards.iter().map(|card| (card.version, card.is_integrated)).collect();
        assert_eq!(read, [(90010, false), (90402, false), (100306, true)]);
    }

    #[test]
    fn loads_hold_each_other_up_only_if_that_is_planted() {
        let planted = |variable, value| {
            parse(variable, value)
                .map(|settings| (settings.faults.in_order, settings.latency.queue))
        };
        assert_eq!(planted("STANDIN_FAULTS", "in-order"), Ok((true, 0)));
        assert_eq!(planted("STANDIN_LATENCY", "queue=8"), Ok((false, 8)));
    }

    fn caches(variable: &str, value: &str) -> Result<Caches, String> {
        parse(variable, value)?.caches.apply_to(Target::named("gfx908").unwrap(), 4)
    }

    #[test]
    fn planted_figures_replace_only_their_own() {
        let usual = Caches::of(Target::named("gfx908").unwrap());
        let l2 = Geometry { ways: 8, size: 2 << 20, hashed: true, ..usual.l2 };
        assert_eq!(caches("STANDIN_L2", "ways=8,size=2M,hashed"), Ok(Caches { l2, ..usual }));

        let l1 =
            Geometry { size: 16 << 10, line: 32, ways: 4, banks: 1, interleave: 32, hashed: true };
        let planted = caches("STANDIN_L1", "line=32,ways=4,policy=slru,hashed");
        assert_eq!(planted, Ok(Caches { l1, l1_policy: Policy::SegmentedLru, ..usual }));

        let writes = Writes { through: true, allocates: false, sector: 32, dirty_ways: Some(4) };
        let groups = Groups { count: 2, is_mirrored: true };
        let items = "write=through,no-write-allocate,sector=32,dirty-ways=4,groups=2,mirrored";
        assert_eq!(caches("STANDIN_L2", items), Ok(Caches { writes, groups, ..usual }));
    }

    #[test]
    fn impossible_caches_are_refused() {
        for (variable, value, reason) in [
            ("STANDIN_L1", "ways=3", "size must be a multiple"),
            ("STANDIN_L1", "line=0", "line must be a power of two"),
            ("STANDIN_L2", "sector=128", "sector must be"),
            ("STANDIN_L2", "sector=24", "sector must be"),
            ("STANDIN_L2", "dirty-ways=0", "dirty-ways must be"),
            ("STANDIN_L2", "groups=0", "groups must be"),
            ("STANDIN_L2", "groups=5", "each group needs a compute unit"),
            ("STANDIN_L2", "mirrored", "mirrored needs"),
        ] {
            let message = caches(variable, value).unwrap_err();
            assert!(message.starts_with(&format!("{variable}: {reason}")), "{message}");
        }
    }

    #[test]
    fn a_misspelt_switch_is_refused() {
        for (variable, value) in [
            ("STANDIN_GPUS", "mi100"),
            ("STANDIN_L1", "banks=2"),
            ("STANDIN_L1", "policy=random"),
            ("STANDIN_L2", "way=8"),
            ("STANDIN_L2", "write=around"),
            ("STANDIN_OPERATORS", "slc=normal/partial"),
            ("STANDIN_FAULTS", "hung"),
            ("STANDIN_OPERATORS", "store+gcl=normal/drop"),
            ("STANDIN_OPERATORS", "slc=drop/no-allocate"),
            ("STANDIN_OPERATORS", "slc=evict-first"),
            ("STANDIN_MEMORY_LIMIT", "1T"),
            ("STANDIN_UNITS", "3"),
        ] {
            assert_eq!(
                parse(variable, value).unwrap_err(),
                format!("{variable}: cannot read `{value}`")
            );
        }
    }
}
