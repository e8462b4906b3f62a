//! The simulated device file, and the planted truth that it resolves to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::fault::Fault;
use super::groups::{Given, Groups, Homes};
use super::host::{Bursts, Clock};
use super::index::{Index, Scatter};
use super::l1;
use super::latency::{Drift, Latency, LatencyTable};
use super::operators::{self, Operator, OperatorTable};
use super::rates::Rates;
use super::table::Table;
use super::writes::Writes;
use crate::cache::{Geometry, Mapping, Policy, Target};
use crate::error::{Error, Result};
use crate::pattern::{GRANULE, Operation};
use crate::record::{L2, WritePolicy};
use crate::units::Bytes;
use crate::{limits, text};

const PROTECTED_WAYS: u32 = 3;
const TLB_PAGES: u32 = 32;
const MOST_TLB_PAGES: u32 = 4096;
const MOST_COMPUTE_UNITS: u32 = 1024;
/// Built-in cards that are more than a target's figures.
const PRESETS: [(&str, &str); 3] = [
    ("h100", include_str!("h100.toml")),
    ("mi100-fitted", include_str!("mi100-fitted.toml")),
    ("mi100-hashed", include_str!("mi100-hashed.toml")),
];

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    target: String,
    seed: Option<u64>,
    #[serde(default)]
    memory: MemoryType,
    reported_size: Option<Bytes>,
    /// A fault: L1 serves every variant.
    #[serde(default)]
    ignore_cache_bits: bool,
    compute_units: Option<u32>,
    /// A fault: a dispatch lands on any unit, whatever was asked.
    #[serde(default)]
    ignore_pin: bool,
    /// A fault: another job delays the loads, and the driver shows it.
    #[serde(default)]
    other_job: bool,
    #[serde(default)]
    l1: l1::Table,
    gl1: Option<l1::Table>,
    #[serde(default)]
    l2: L2Table,
    l3: Option<SizeTable>,
    tlb: Option<TlbTable>,
    #[serde(default)]
    throughput: Rates,
    #[serde(default)]
    latency: LatencyTable,
    #[serde(default)]
    drift: Drift,
    clock: Option<Clock>,
    fault: Option<Fault>,
    #[serde(default)]
    bursts: Bursts,
    #[serde(default)]
    operators: BTreeMap<String, OperatorTable>,
    #[serde(default)]
    counters: Counters,
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum MemoryType {
    #[default]
    #[serde(alias = "Cached", alias = "CACHED")]
    Cached,
    #[serde(alias = "Uncached", alias = "UNCACHED")]
    Uncached,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct L2Table {
    size: Option<Bytes>,
    line: Option<Bytes>,
    ways: Option<u32>,
    banks: Option<u32>,
    interleave: Option<Bytes>,
    policy: Policy,
    scatter_pages: bool,
    index: Index,
    bank_index: Index,
    xor_masks: Option<Vec<u64>>,
    map: Option<PathBuf>,
    fetch: Option<Bytes>,
    protected_ways: Option<u32>,
    emptied_between_dispatches: bool,
    groups: Option<Given>,
    mirrored: bool,
    home_interleave: Option<Bytes>,
    home_masks: Option<Vec<u64>>,
    write: WritePolicy,
    write_allocate: Option<bool>,
    sector: Option<Bytes>,
    dirty_ways: Option<u32>,
    cleaned_stays: bool,
    fetches_victim: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct SizeTable {
    size: Bytes,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct TlbTable {
    pages: u32,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Counters {
    pub background: u32,
    pub counts_per_miss: u16,
    pub dead: bool,
    /// A fault: nothing stays in L2 while a dispatch is counted.
    pub flushes: bool,
}

impl Default for Counters {
    fn default() -> Self {
        Self { background: 40, counts_per_miss: 1, dead: false, flushes: false }
    }
}

/// The truth about a simulated device. Nothing outside the simulator sees it.
#[derive(Debug)]
pub struct Planted {
    pub target: &'static Target,
    pub name: String,
    pub seed: u64,
    pub uncached: bool,
    pub ignore_cache_bits: bool,
    pub compute_units: u32,
    pub ignore_pin: bool,
    pub other_job: bool,
    pub reported_size: u64,
    pub geometry: Geometry,
    mapping: Mapping,
    /// Either goes before `mapping`.
    table: Option<Table>,
    scatter: Option<Scatter>,
    pub policy: Policy,
    pub scatter_pages: bool,
    /// Bytes that a miss brings in.
    pub fetch: u64,
    pub emptied_between_dispatches: bool,
    pub groups: Groups,
    pub writes: Writes,
    /// L1 and, if there is one, GL1.
    pub near: Vec<l1::Plan>,
    pub tlb_pages: u32,
    pub rates: Rates,
    /// Bytes in a cache between L2 and memory.
    pub l3_size: Option<u64>,
    pub latency: Latency,
    pub drift: Drift,
    pub clock: Option<Clock>,
    pub bursts: Bursts,
    /// No part of the digest, so that a run can be resumed once the fault is gone.
    pub fault: Option<Fault>,
    pub protected_ways: u32,
    pub operators: BTreeMap<Operation, Operator>,
    pub counters: Counters,
}

impl Planted {
    /// `name` follows `sim:`, and is a preset, a target or a file.
    pub fn named(name: &str) -> Result<Self> {
        if is_run(name) {
            return Err(Error::input(format!(
                "sim:{name}: a run is no device file, nor is other JSON; make one with `setclash export device RUN --out DIR`, and give sim:DIR/device.toml"
            )));
        }
        if is_file(name) {
            let path = Path::new(name);
            let file = text::read_toml::<File>(path)?.lying_in(path.parent().unwrap_or(path));
            return file.resolve().map_err(|error| error.within(name));
        }
        if let Some((_, file)) = PRESETS.iter().find(|preset| preset.0.eq_ignore_ascii_case(name)) {
            let file = text::parse_toml::<File>(file)?;
            // A card's own name heads its pages.
            let target = if Target::find(name).is_ok() { name.to_owned() } else { file.target };
            return File { target, ..file }.resolve();
        }
        let l3 = Target::find(name).ok().and_then(|target| target.l3);
        let l3 = l3.map(|(size, _)| SizeTable { size: Bytes(size.value) });
        let file = File { target: name.to_owned(), l3, ..File::default() };
        file.resolve().map_err(|error| {
            Error::input(format!(
                "sim:{name}: {error}; or mi100-fitted, mi100-hashed or a FILE.toml"
            ))
        })
    }

    /// The set, over all banks, of the line at `offset` in the buffer and `address` in memory.
    #[inline(always)]
    pub fn set(&self, offset: u64, address: u64) -> u64 {
        match (&self.table, &self.scatter) {
            (Some(table), _) => table.set(offset),
            (_, Some(scatter)) => scatter.set(address),
            _ => self.mapping.index(address),
        }
    }

    /// Likewise its home, if the groups are mirrored.
    #[inline(always)]
    pub fn home(&self, offset: u64, address: u64) -> Option<usize> {
        let by_rule = self.groups.home(address)?;
        Some(self.table.as_ref().and_then(|table| table.home(offset)).unwrap_or(by_rule))
    }

    #[inline(always)]
    pub fn bank(&self, set: u64) -> usize {
        let in_turn = || set as usize % self.geometry.banks as usize;
        self.table.as_ref().map_or_else(in_turn, |table| table.bank(set))
    }

    pub fn l1_size(&self) -> u64 {
        self.near[0].geometry.size
    }

    /// Every planted figure, in a form that stays the same from release to release.
    pub fn summary(&self) -> String {
        let Geometry { size, line, banks, ways, interleave } = self.geometry;
        let Latency {
            l1,
            gl1,
            l2,
            l3,
            memory,
            jitter,
            line_spread,
            far_miss,
            tlb_miss,
            spike_rate,
            unit_offset,
            unit_spread,
            cold_miss,
            page_walk,
            tick,
            home,
        } = self.latency;
        let Counters { background, counts_per_miss, dead, flushes } = self.counters;
        let (masks, gl1_size) =
            (self.mapping.masks(), self.near.get(1).map(|gl1| gl1.geometry.size));
        let device = (
            self.target.name,
            self.seed,
            self.uncached,
            self.ignore_cache_bits,
            self.reported_size,
        );
        let cache = (size, line, banks, ways, interleave, masks, self.policy, self.scatter_pages);
        let latency = [l1, l2, memory, jitter, line_spread, far_miss, tlb_miss, spike_rate];
        let counters = (background, counts_per_miss, dead, flushes);
        let mut summary = serde_json::json!([device, cache, latency, counters]).to_string();
        // These count only where they are planted, so that a file without them keeps its digest.
        let mut add = |planted: bool, name: &str, value: serde_json::Value| {
            summary.extend(planted.then(|| format!("{name}{value}")));
        };
        add(self.fetch < line, "fetch", self.fetch.into());
        add(self.protected_ways != PROTECTED_WAYS, "protected", self.protected_ways.into());
        add(self.emptied_between_dispatches, "emptied", true.into());
        add(self.l3_size.is_some(), "l3", serde_json::json!([self.l3_size, l3]));
        add(self.l1_size() != self.target.l1.0, "l1", self.l1_size().into());
        add(gl1_size.is_some(), "gl1", serde_json::json!([gl1_size, gl1]));
        add(self.tlb_pages != TLB_PAGES, "tlb", self.tlb_pages.into());
        add(self.rates != Rates::default(), "throughput", serde_json::json!(self.rates));
        add(self.drift != Drift::default(), "drift", serde_json::json!(self.drift));
        add(self.table.is_some(), "map", self.table.as_ref().map(Table::digest).into());
        add(self.compute_units != self.target.compute_units, "units", self.compute_units.into());
        add(self.ignore_pin, "ignore_pin", true.into());
        add(self.other_job, "other_job", true.into());
        add(
            self.scatter.is_some(),
            "index",
            serde_json::json!(self.scatter.as_ref().map(Scatter::kinds)),
        );
        let delays = [unit_offset, unit_spread, cold_miss, page_walk];
        add(delays != [0.0; 4], "delays", delays.into());
        add(tick > 0.0, "tick", tick.into());
        add(self.rates.launch() != Rates::default().launch(), "launch", self.rates.launch().into());
        add(self.clock.is_some(), "clock", serde_json::json!(self.clock));
        add(self.bursts != Bursts::default(), "bursts", serde_json::json!(self.bursts));
        let shapes = Vec::from_iter(self.near.iter().map(|near| near.summary(self.target)));
        add(shapes.iter().any(Option::is_some), "near", shapes.into());
        add(self.groups.count > 1, "groups", serde_json::json!([self.groups, home]));
        add(self.writes != Writes::usual(&self.geometry), "writes", serde_json::json!(self.writes));
        for (operation, operator) in &self.operators {
            add(true, &operation.to_string(), serde_json::json!(operator));
        }
        summary
    }
}

/// Refuses what the simulator would, of a device file with this `text` in `folder`.
pub fn check(text: &str, folder: &Path) -> Result<()> {
    text::parse_toml::<File>(text)?.lying_in(folder).resolve().map(drop)
}

pub fn is_file(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with(".toml") || name.contains(std::path::is_separator)
}

/// By its name, or as a folder that holds one.
fn is_run(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with(".json")
        || (is_file(name) && Path::new(name).join("run.json").is_file())
}

impl File {
    fn lying_in(mut self, folder: &Path) -> Self {
        self.l2.map = self.l2.map.map(|map| folder.join(map));
        self
    }

    fn resolve(self) -> Result<Planted> {
        let target = Target::find(&self.target)?;
        let (table, l2) = (L2::from(target).geometry(), self.l2);
        let line = l2.line.map_or(table.line, |line| line.0);
        let mut geometry = Geometry {
            size: l2.size.map_or(table.size, |size| size.0),
            line,
            banks: l2.banks.unwrap_or(table.banks),
            ways: l2.ways.unwrap_or(table.ways),
            interleave: l2.interleave.map_or(table.interleave.max(line), |interleave| interleave.0),
        };
        let indices = [l2.index, l2.bank_index];
        if indices.contains(&Index::Random) && (l2.map.is_some() || l2.xor_masks.is_some()) {
            return Err(Error::input(
                "a random index or bank_index cannot go with map or xor_masks, which give the sets and banks too; keep one",
            ));
        }
        let table = match &l2.map {
            Some(_) if l2.xor_masks.is_some() => {
                return Err(Error::input("map and xor_masks both give the sets; keep one"));
            }
            // The banks of a map need not be alike.
            Some(path) => (Geometry { banks: 1, ..geometry }.checked())
                .and_then(|_| Table::read(path, geometry, l2.banks))
                .map(Some)?,
            None => geometry.checked().map(|_| None)?,
        };
        geometry.banks = table.as_ref().map_or(geometry.banks, |table| table.bank_count);
        l2.policy.check_ways(geometry.ways)?;
        let compute_units = self.compute_units.unwrap_or(target.compute_units);
        if !(1..=MOST_COMPUTE_UNITS).contains(&compute_units) {
            return Err(Error::input(format!(
                "compute_units {compute_units} is out of range; give 1 to {MOST_COMPUTE_UNITS}"
            )));
        }
        let seed = self.seed.unwrap_or(1);
        if !l2.mirrored && (l2.home_interleave.is_some() || l2.home_masks.is_some()) {
            return Err(Error::input("only a mirrored L2 has homes; add mirrored = true"));
        }
        let homes = l2.mirrored.then(|| Homes::new(l2.home_interleave, l2.home_masks, seed));
        let groups = Groups::new(l2.groups, compute_units, homes, line)?;
        let highest_home = table.as_ref().and_then(Table::highest_home).filter(|_| l2.mirrored);
        if let Some(home) = highest_home.filter(|&home| home >= groups.count) {
            return Err(Error::input(format!(
                "the map has a home {home}, and the {} groups count from 0; give more groups, or take the map's column `home` out",
                groups.count
            )));
        }
        let whole_size = geometry.size * if l2.mirrored { groups.count as u64 } else { 1 };
        let reported_size = self.reported_size.map_or(whole_size, |size| size.0);
        if !(1..=limits::CACHE_SIZE).contains(&reported_size) {
            return Err(Error::input(format!(
                "reported_size {} is out of range; give up to the limit of {}",
                Bytes(reported_size),
                Bytes(limits::CACHE_SIZE)
            )));
        }
        if self.counters.counts_per_miss == 0 {
            return Err(Error::input(
                "counts_per_miss 0 is out of range; give 1 or more, or set dead = true",
            ));
        }
        let fetch = l2.fetch.map_or(line, |fetch| fetch.0);
        if !fetch.is_power_of_two() || !(GRANULE..=line).contains(&fetch) {
            return Err(Error::input(format!(
                "fetch {fetch} is not a power of two from {GRANULE} to the {line} B line; give one, or leave it out"
            )));
        }
        let l3_size = self.l3.map(|l3| l3.size.0);
        if let Some(size) =
            l3_size.filter(|size| !(geometry.size..=limits::CACHE_SIZE).contains(size))
        {
            return Err(Error::input(format!(
                "l3.size {} is out of range; give from the size of L2 to the limit of {}",
                Bytes(size),
                Bytes(limits::CACHE_SIZE)
            )));
        }
        let tables = [("l1", Some(self.l1)), ("gl1", self.gl1)].into_iter();
        let near = tables.filter_map(|(name, table)| {
            Some(
                table?
                    .resolve(target, geometry.size)
                    .map_err(|error| Error::input(format!("{name}.{error}"))),
            )
        });
        let near = near.collect::<Result<_>>()?;
        let tlb_pages = self.tlb.map_or(TLB_PAGES, |tlb| tlb.pages);
        if !(1..=MOST_TLB_PAGES).contains(&tlb_pages) {
            return Err(Error::input(format!(
                "tlb.pages {tlb_pages} is out of range; give 1 to {MOST_TLB_PAGES}"
            )));
        }
        if let Some(protected) = l2.protected_ways.filter(|&protected| protected >= geometry.ways) {
            return Err(Error::input(format!(
                "protected_ways {protected} leaves no way for other lines; give fewer than the {} ways",
                geometry.ways
            )));
        }
        let usual = Writes::usual(&geometry);
        let writes = Writes {
            policy: l2.write,
            allocates: l2.write_allocate.unwrap_or(usual.allocates),
            sector: l2.sector.map_or(usual.sector, |bytes| bytes.0),
            dirty_ways: l2.dirty_ways.unwrap_or(usual.dirty_ways),
            cleaned_stays: l2.cleaned_stays,
            fetches_victim: l2.fetches_victim,
        };
        Ok(Planted {
            target,
            name: target.model_name(&self.target),
            seed,
            compute_units,
            ignore_pin: self.ignore_pin,
            other_job: self.other_job,
            scatter: Scatter::new(geometry, indices, seed),
            clock: self.clock.map(Clock::checked).transpose()?,
            bursts: self.bursts.checked()?,
            fault: self.fault,
            uncached: self.memory == MemoryType::Uncached,
            ignore_cache_bits: self.ignore_cache_bits,
            reported_size,
            geometry,
            mapping: l2
                .xor_masks
                .map_or(Ok(Mapping::Textbook(geometry)), |masks| Mapping::xor(&geometry, masks))?,
            table,
            policy: l2.policy,
            scatter_pages: l2.scatter_pages,
            fetch,
            emptied_between_dispatches: l2.emptied_between_dispatches,
            writes: writes.checked(&geometry)?,
            near,
            tlb_pages,
            rates: self.throughput.checked()?,
            l3_size,
            latency: self.latency.resolve(target, l3_size.is_some())?,
            drift: self.drift.checked()?,
            protected_ways: l2.protected_ways.unwrap_or(PROTECTED_WAYS),
            operators: operators::resolve(self.operators, target, l2.mirrored)?,
            groups,
            counters: self.counters,
        })
    }
}
