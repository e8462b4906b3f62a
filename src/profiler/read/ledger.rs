//! Gathers values dispatch by dispatch, keeping only the counters that matter.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::number::{Mark, Number};
use super::profile::{Dispatch, EventCount, Format, Origin, Profile};
use crate::error::{Error, Result};
use crate::limits;
use crate::profiler::counter::{L2Counter, MAX_CHANNELS, Scope};

/// Beyond this a double, which every profiler uses somewhere, no longer holds each whole number.
const MAX_COUNT: f64 = (1u64 << 53) as f64;
const MAX_NOTES: usize = 10;

/// A counter that is kept.
#[derive(Debug)]
pub struct Counter {
    pub name: Rc<str>,
    /// Its place in the order of first appearance.
    serial: usize,
    /// Absent unless it counts hits or misses.
    lookup: Option<Lookup>,
}

#[derive(Debug)]
struct Lookup {
    hit: bool,
    /// Hits and misses compare only within one family, such as ncu's requests or its sectors.
    family: String,
    channel: Option<u32>,
}

impl Lookup {
    /// `name` is in lower case.
    fn of(name: &str) -> Option<Self> {
        if let Some(L2Counter { event, scope, .. }) = L2Counter::parse(name) {
            let channel = match scope {
                Scope::Bare | Scope::Reduced("sum") => None,
                Scope::Channel(index) => Some(index),
                Scope::Reduced(_) => return None,
            };
            return matches!(&*event, "HIT" | "MISS").then(|| Self {
                hit: event == "HIT",
                family: String::new(),
                channel,
            });
        }
        let (family, outcome) =
            name.strip_prefix("lts__t_")?.strip_suffix(".sum")?.rsplit_once("_lookup_")?;
        matches!(outcome, "hit" | "miss").then(|| Self {
            hit: outcome == "hit",
            family: family.to_owned(),
            channel: None,
        })
    }
}

impl Counter {
    pub fn counts_lookups(&self) -> bool {
        self.lookup.is_some()
    }

    fn is_channel(&self) -> bool {
        self.lookup.as_ref().is_some_and(|lookup| lookup.channel.is_some())
    }
}

struct Open {
    origin: Origin,
    kernel: String,
    /// By the counters' serial numbers.
    values: Vec<(Rc<Counter>, Number)>,
}

pub struct Ledger {
    wanted: HashSet<String>,
    /// Every name seen, in lower case.
    counters: HashMap<String, Option<Rc<Counter>>>,
    l2_events: BTreeSet<String>,
    dispatches: Vec<Open>,
    by_origin: HashMap<Origin, usize>,
    notes: Vec<String>,
}

impl Ledger {
    pub fn new(wanted: &[String]) -> Self {
        Self {
            wanted: wanted.iter().map(|name| name.to_ascii_lowercase()).collect(),
            counters: HashMap::new(),
            l2_events: BTreeSet::new(),
            dispatches: Vec::new(),
            by_origin: HashMap::new(),
            notes: Vec::new(),
        }
    }

    /// The counter of this name, if it is one to keep.
    pub fn counter(&mut self, name: &str) -> Result<Option<Rc<Counter>>> {
        // Editors and spreadsheets turn underscores into blanks.
        let name = name.replace(" [", "[").replace([' ', '-'], "_");
        let serial = self.counters.len();
        let new = match self.counters.entry(name.to_ascii_lowercase()) {
            Entry::Occupied(known) => return Ok(known.get().clone()),
            Entry::Vacant(new) => new,
        };
        if serial >= limits::COUNTER_NAMES {
            return Err(Error::input(format!(
                "more than {serial} different counters; check that this is a profiler's output"
            )));
        }
        let lookup = Lookup::of(new.key());
        if lookup
            .as_ref()
            .and_then(|lookup| lookup.channel)
            .is_some_and(|index| index >= MAX_CHANNELS)
        {
            return Err(Error::input(format!(
                "{name} is beyond the limit of {MAX_CHANNELS} channels; check the name"
            )));
        }
        self.l2_events.extend(L2Counter::parse(new.key()).map(|counter| counter.event));
        let kept = lookup.is_some() || self.wanted.contains(new.key());
        Ok(new.insert(kept.then(|| Rc::new(Counter { name: name.into(), serial, lookup }))).clone())
    }

    /// The dispatch of this origin, begun if it is new.
    pub fn dispatch(&mut self, origin: Origin, kernel: &str) -> Result<usize> {
        let Some(&known) = self.by_origin.get(&origin) else { return self.begin(origin, kernel) };
        let earlier = &self.dispatches[known].kernel;
        if !earlier.eq_ignore_ascii_case(undecorated(kernel)) {
            return Err(Error::input(format!(
                "dispatch {} is both `{earlier}` and `{kernel}`; keep the output of different runs in separate files",
                origin.id
            )));
        }
        Ok(known)
    }

    /// Begins a dispatch, even if one of this origin came before.
    pub fn begin(&mut self, origin: Origin, kernel: &str) -> Result<usize> {
        let index = self.dispatches.len();
        if index >= limits::DISPATCHES {
            return Err(Error::input(format!(
                "more than the limit of {index} dispatches; profile with a kernel filter, or split the file"
            )));
        }
        if self.by_origin.insert(origin.clone(), index).is_some() {
            self.note(format!(
                "dispatch {} appears more than once, and is counted each time",
                origin.id
            ));
        }
        self.dispatches.push(Open {
            origin,
            kernel: undecorated(kernel).to_owned(),
            values: Vec::new(),
        });
        Ok(index)
    }

    /// A value may come twice only if `may_repeat`, and then only unchanged.
    pub fn record(
        &mut self,
        dispatch: usize,
        counter: &Rc<Counter>,
        number: Number,
        may_repeat: bool,
    ) -> Result<()> {
        let Open { origin, values, .. } = &mut self.dispatches[dispatch];
        match values.binary_search_by_key(&counter.serial, |(counter, _)| counter.serial) {
            Err(at) => values.insert(at, (counter.clone(), number)),
            Ok(at) if !counter.counts_lookups() || (may_repeat && values[at].1 == number) => {}
            // A channel may come both unlabelled and under a name of its own.
            Ok(at) if counter.is_channel() && values[at].1 == number => {}
            Ok(_) => {
                return Err(Error::input(format!(
                    "{} comes twice for dispatch {}, and may be two runs or two channels; keep one run a file, with each counter once",
                    counter.name, origin.id
                )));
            }
        }
        Ok(())
    }

    /// Records a counter that comes as one unlabelled value for each of its instances.
    pub fn record_instances(&mut self, dispatch: usize, name: &str, values: &[f64]) -> Result<()> {
        let Some(counter) = self.counter(name)? else { return Ok(()) };
        self.record(dispatch, &counter, Number::exact(values.iter().sum()), false)?;
        let is_bare = L2Counter::parse(name).is_some_and(|counter| counter.scope == Scope::Bare);
        if values.len() > 1 && is_bare && counter.counts_lookups() {
            self.note("the file does not label its channels, so they are numbered in its order, which may not be the hardware's".into());
            for (index, &value) in values.iter().enumerate() {
                self.record_instances(dispatch, &format!("{name}[{index}]"), &[value])?;
            }
        }
        Ok(())
    }

    pub fn note(&mut self, note: String) {
        if self.notes.len() < MAX_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// `mark` decides numbers such as `1,000`.
    pub fn finish(self, format: Format, mark: Option<Mark>) -> Result<Profile> {
        let family = self.best_family();
        let dispatches = self
            .dispatches
            .into_iter()
            .map(|open| close(open, &family, mark))
            .collect::<Result<_>>()?;
        Ok(Profile { format, dispatches, l2_events: self.l2_events.len(), notes: self.notes })
    }

    /// One with both hits and misses; then requests, which count a load once; then the SMs' own traffic.
    fn best_family(&self) -> String {
        let mut outcomes: HashMap<&str, BTreeSet<bool>> = HashMap::new();
        for lookup in self.counters.values().flatten().filter_map(|counter| counter.lookup.as_ref())
        {
            outcomes.entry(&lookup.family).or_default().insert(lookup.hit);
        }
        let rank = |&name: &&str| {
            (
                outcomes[name].len() < 2,
                !name.starts_with("requests"),
                !name.ends_with("_srcunit_tex"),
                name.len(),
                name.to_owned(),
            )
        };
        outcomes.keys().copied().min_by_key(rank).unwrap_or_default().to_owned()
    }
}

fn close(open: Open, family: &str, mark: Option<Mark>) -> Result<Dispatch> {
    let Open { origin, kernel, values: numbers } = open;
    let (mut hits, mut misses, mut values) =
        (EventCount::default(), EventCount::default(), Vec::new());
    for (counter, number) in numbers {
        let Some(value) = number.value(mark) else { continue };
        values.push((counter.name.clone(), value));
        let Some(lookup) = counter.lookup.as_ref().filter(|lookup| lookup.family == family) else {
            continue;
        };
        if !is_count(value) {
            return Err(Error::input(format!(
                "{} of dispatch {} is not a count of events; use the file as the profiler wrote it",
                counter.name, origin.id
            )));
        }
        let tally = if lookup.hit { &mut hits } else { &mut misses };
        match lookup.channel {
            Some(index) => tally.channels.push((index, value as u64)),
            None => _ = tally.sum.get_or_insert((counter.name.clone(), value as u64)),
        }
    }
    for tally in [&mut hits, &mut misses] {
        tally.channels.sort_by_key(|&(index, _)| index);
        tally.channels.dedup_by_key(|&mut (index, _)| index);
    }
    Ok(Dispatch { origin, kernel, hits, misses, values })
}

pub fn is_count(value: f64) -> bool {
    (0.0..=MAX_COUNT).contains(&value) && value.fract() == 0.0
}

/// rocprof v1 appends ` [clone .kd]` or `.kd`, and v2 ` (.kd)`.
fn undecorated(kernel: &str) -> &str {
    [" [clone .kd]", " (.kd)", ".kd"]
        .iter()
        .find_map(|suffix| kernel.strip_suffix(suffix))
        .unwrap_or(kernel)
}
