//! The planted truth about a simulated device, and its digest.

use std::collections::BTreeMap;
use std::hash::Hasher;

use super::counters::Counters;
use super::fault::Fault;
use super::groups::Groups;
use super::host::{Bursts, Clock};
use super::index::Scatter;
use super::l1;
use super::latency::{Drift, Latency};
use super::load::Load;
use super::operators::Operator;
use super::rates::Rates;
use super::table::Table;
use super::writes::Writes;
use crate::cache::{Geometry, Mapping, Policy, Target, div_rem};
use crate::pattern::Operation;

/// What holds where a device file is silent.
pub const PROTECTED_WAYS: u32 = 3;
pub const TLB_PAGES: u32 = 32;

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
    pub in_order: bool,
    pub other_job: bool,
    pub reported_size: u64,
    pub geometry: Geometry,
    pub(super) mapping: Mapping,
    /// Either goes before `mapping`.
    pub(super) table: Option<Table>,
    pub(super) scatter: Option<Scatter>,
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
    /// The set, over all banks, of the line at `offset` in the buffer and `address` in memory.
    #[inline(always)]
    pub fn set(&self, offset: u64, address: u64) -> u64 {
        match (&self.table, &self.scatter) {
            (Some(table), _) => table.set(offset),
            (_, Some(scatter)) => scatter.set(address),
            _ => self.mapping.index(address),
        }
    }

    /// Gives each of `loads` its set and its home.
    pub fn place(&self, loads: &mut [Load]) {
        for load in &mut *loads {
            load.set = self.set(load.offset, load.address) as u32;
        }
        for load in loads {
            let Some(by_rule) = self.groups.home(load.address) else { return };
            let in_table = self.table.as_ref().and_then(|table| table.home(load.offset));
            load.home = in_table.unwrap_or(by_rule) as u8;
        }
    }

    #[inline(always)]
    pub fn bank(&self, set: u64) -> usize {
        match &self.table {
            Some(table) => table.bank(set),
            None => div_rem(set, u64::from(self.geometry.banks)).1 as usize,
        }
    }

    pub fn l1_size(&self) -> u64 {
        self.near[0].geometry.size
    }

    /// Tells one device file from another in a stored run.
    pub fn digest(&self) -> String {
        let mut digest = fnv::FnvHasher::default();
        digest.write(self.summary().as_bytes());
        format!("{:08x}", digest.finish() as u32)
    }

    /// Every planted figure, in a form that stays the same from release to release.
    fn summary(&self) -> String {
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
        add(self.in_order, "in_order", true.into());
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
