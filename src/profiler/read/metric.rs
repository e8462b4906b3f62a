//! What a counter's name says about L2's hits and misses.

use std::cell::Cell;
use std::rc::Rc;

use crate::profiler::counter::{L2Counter, Scope};
use crate::text::fields;

/// A counter that is kept.
#[derive(Debug, PartialEq)]
pub struct Counter {
    pub name: Rc<str>,
    /// Its place in the order of first appearance.
    pub serial: usize,
    /// Absent unless it bears on the hit rate.
    pub lookup: Option<Lookup>,
    /// Whether the file's result rests on its family, which is known once all is read.
    pub chosen: Cell<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Hits,
    Misses,
    /// Both together.
    Total,
    /// The profiler's own hit rate.
    Rate,
}

#[derive(Debug, PartialEq)]
pub struct Lookup {
    pub role: Role,
    pub family: Family,
    pub channel: Option<u32>,
}

/// The requests that a counter sees: ncu's `sectors_srcunit_tex_op_read`, or empty for AMD's.
/// Counts compare only within one family.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Family(String);

impl Counter {
    pub fn role(&self) -> Option<Role> {
        Some(self.lookup.as_ref()?.role)
    }

    pub fn counts_lookups(&self) -> bool {
        matches!(self.role(), Some(Role::Hits | Role::Misses))
    }

    pub fn channel(&self) -> Option<u32> {
        self.lookup.as_ref()?.channel
    }

    /// Its role in the file's result.
    pub fn part(&self) -> Option<Role> {
        self.role().filter(|_| self.chosen.get())
    }
}

/// The name in a cell. ncu's details page gives a label, alone or before the name in brackets.
pub fn name(cell: &str) -> String {
    let bracketed = cell.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    let name = bracketed.map(|(_, name)| name).filter(|name| name.contains("__")).unwrap_or(cell);
    // Editors and spreadsheets turn underscores into blanks.
    let name = name.replace(" [", "[").replace([' ', '-'], "_");
    let starts =
        |start: &str| name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    match starts("l2").then(|| fields::key(&name)).as_deref() {
        Some("l2hitrate") => "lts__t_sector_hit_rate.pct".into(),
        Some("l2cachehit") => "L2CacheHit".into(),
        _ if starts("lts_t_") => format!("lts_{}", &name[3..]),
        _ => name,
    }
}

/// `rocpd convert` names a sampled counter `TCC_HIT[XCC: 0, SE: 0, Instance: 0]`.
pub fn is_sampled(name: &str) -> bool {
    name.split_once('[').is_some_and(|(stem, at)| at.contains(':') && Lookup::of(stem).is_some())
}

impl Lookup {
    /// `name` is in lower case.
    pub fn of(name: &str) -> Option<Self> {
        if let Some(name) = name.strip_prefix("l2_cache_") {
            return Self::of_gpgpu_sim(name);
        }
        let Some(name) = name.strip_prefix("lts__t_") else { return Self::of_amd(name) };
        let (role, family) = match name.rsplit_once('.')? {
            (stem, "sum") => match stem.rsplit_once("_lookup_") {
                Some((family, "hit")) => (Role::Hits, family.to_owned()),
                Some((family, "miss")) => (Role::Misses, family.to_owned()),
                None if stem.starts_with("sectors") || stem.starts_with("requests") => {
                    (Role::Total, stem.to_owned())
                }
                _ => return None,
            },
            (stem, "pct" | "ratio") => {
                let family = stem.strip_suffix("_hit_rate")?;
                let (unit, rest) = family.split_at(family.find('_').unwrap_or(family.len()));
                (Role::Rate, format!("{unit}s{rest}"))
            }
            _ => return None,
        };
        Some(Self { role, family: Family(family), channel: None })
    }

    /// `misses`, or a bank's `misses[3]`.
    fn of_gpgpu_sim(name: &str) -> Option<Self> {
        let (name, channel) = match name.strip_suffix(']').and_then(|name| name.split_once('[')) {
            Some((name, bank)) => (name, Some(bank.parse().ok()?)),
            None => (name, None),
        };
        let role = match (name, channel) {
            ("hits", _) => Role::Hits,
            ("misses", _) => Role::Misses,
            ("accesses", None) => Role::Total,
            _ => return None,
        };
        Some(Self { role, family: Family(String::new()), channel })
    }

    fn of_amd(name: &str) -> Option<Self> {
        let family = Family(String::new());
        if ["l2cachehit", "l2cachehitrate"].contains(&name) {
            return Some(Self { role: Role::Rate, family, channel: None });
        }
        let L2Counter { event, scope, .. } = L2Counter::parse(name)?;
        let channel = match scope {
            Scope::Bare | Scope::Reduced("sum") => None,
            Scope::Channel(index) => Some(index),
            Scope::Reduced(_) => return None,
        };
        let role = match (&*event, channel) {
            ("HIT", _) => Role::Hits,
            ("MISS", _) => Role::Misses,
            ("REQ", None) => Role::Total,
            _ => return None,
        };
        Some(Self { role, family, channel })
    }
}

impl Family {
    /// `read`, `write`, `atom` or `red`, if it is of one only.
    pub fn operation(&self) -> Option<&str> {
        self.0.split_once("_op_")?.1.split('_').next()
    }

    pub fn counts_sectors(&self) -> bool {
        self.0.starts_with("sectors")
    }

    pub fn sees_loads(&self) -> bool {
        self.operation().is_none_or(|operation| operation == "read")
    }

    /// Whether it is all there is of `operation`, from every source or from the SMs.
    pub fn is_all_of(&self, operation: &str) -> bool {
        self.operation() == Some(operation) && self.narrowing().is_empty()
    }

    /// What else its name restricts it to, such as `evict_first`.
    fn narrowing(&self) -> String {
        let operation = format!("_op_{}", self.operation().unwrap_or_default());
        let rest = self.0.replace("_srcunit_tex", "").replace(&operation, "");
        rest.split_once('_').map_or("", |(_, rest)| rest).to_owned()
    }

    /// Lower is better: requests count a load once, and the SMs' traffic is the kernel's own.
    pub fn rank(&self) -> impl Ord + use<> {
        let name = &self.0;
        (!name.starts_with("requests"), !name.ends_with("_srcunit_tex"), name.len())
    }

    pub fn is_narrow(&self) -> bool {
        !self.narrowing().is_empty()
    }

    /// In words: `sectors of reads from the SMs`.
    pub fn covers(&self) -> String {
        let unit = if self.counts_sectors() { "sectors" } else { "requests" };
        let operations = match self.operation() {
            None => "reads, writes and atomics",
            Some("read") => "reads",
            Some("write") => "writes",
            Some("atom") => "atomics",
            Some("red") => "reductions",
            Some(other) => other,
        };
        let source = if self.0.contains("_srcunit_tex") { " from the SMs" } else { "" };
        let only =
            if self.is_narrow() { format!(", only {}", self.narrowing()) } else { "".into() };
        format!("{unit} of {operations}{source}{only}")
    }
}
