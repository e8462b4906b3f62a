//! The simulated device file: its keys, and how they resolve to the planted truth.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::counters::Counters;
use super::fault::Fault;
use super::groups::{Given, Groups, Homes};
use super::host::{Bursts, Clock};
use super::index::{Index, Scatter};
use super::l1;
use super::latency::{Drift, LatencyTable};
use super::operators::{self, OperatorTable};
use super::planted::{PROTECTED_WAYS, Planted, TLB_PAGES};
use super::rates::Rates;
use super::table::Table;
use super::writes::Writes;
use crate::cache::{Geometry, Mapping, Policy, Target};
use crate::error::{Error, Result};
use crate::pattern::GRANULE;
use crate::record::{L2, WritePolicy};
use crate::units::Bytes;
use crate::{limits, text};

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
    /// A compute unit returns loads in order, so one wave's hit waits for another's miss.
    #[serde(default)]
    in_order: bool,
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
            in_order: self.in_order,
            other_job: self.other_job,
            scatter: Scatter::new(geometry, indices, seed),
            clock: self.clock.map(Clock::checked).transpose()?,
            bursts: self.bursts.checked()?,
            fault: self.fault,
            uncached: self.memory == MemoryType::Uncached,
            ignore_cache_bits: self.ignore_cache_bits,
            reported_size,
            geometry,
            mapping: match l2.xor_masks {
                Some(masks) => Mapping::xor(&geometry, masks)?,
                None => Mapping::textbook(geometry),
            },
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
