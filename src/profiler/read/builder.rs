//! Builds a profile dispatch by dispatch, keeping only the counters that matter.

use std::cell::Cell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::metric::{self, Counter, Family, Lookup, Role};
use super::profile::{Dispatch, Format, Place, Profile};
use crate::error::{Error, Result};
use crate::limits;
use crate::profiler::counter::{L2Counter, MAX_CHANNELS, Scope};
use crate::text::number::{Mark, Number, is_count};

const MAX_NOTES: usize = 10;
/// What a dispatch, or an entry in a table of texts, counts for against the limit on values.
pub const OVERHEAD: usize = 4;

/// What to do with a value that a dispatch already has.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    Refuse,
    AllowUnchanged,
    /// It is another die's.
    Add,
}

#[derive(Default)]
pub struct Builder {
    wanted: HashSet<String>,
    /// Every name seen, in lower case.
    counters: HashMap<String, Option<Rc<Counter>>>,
    /// The serial numbers of those that had a value.
    valued: Vec<bool>,
    l2_events: BTreeSet<String>,
    places: HashSet<Rc<Place>>,
    kernels: HashSet<Rc<str>>,
    dispatches: Vec<Dispatch>,
    by_origin: HashMap<(u64, *const Place), usize>,
    /// By dispatch and serial number: a value under a decimal comma, where that makes a difference.
    with_comma: HashMap<(usize, usize), f64>,
    notes: Vec<String>,
    kept: usize,
}

impl Builder {
    /// `kept` is what earlier files, still in memory, have taken of the limit on values.
    pub fn new(wanted: &[String], kept: usize) -> Self {
        let wanted = wanted.iter().map(|name| name.to_ascii_lowercase()).collect();
        Self { wanted, kept, ..Self::default() }
    }

    /// One for the same counters and under the same limit. This one must have no dispatch yet.
    pub fn blank(&self) -> Self {
        Self { wanted: self.wanted.clone(), kept: self.kept, ..Self::default() }
    }

    /// Charges memory to the limit before it is taken.
    pub fn keep(&mut self, values: usize) -> Result<()> {
        self.kept += values;
        check_values(self.kept)
    }

    pub fn keep_text(&mut self, bytes: usize) -> Result<()> {
        self.keep(2 * OVERHEAD + bytes / size_of::<(Rc<Counter>, f64)>())
    }

    /// The counter of this name, if it is one to keep.
    pub fn counter(&mut self, name: &str) -> Result<Option<Rc<Counter>>> {
        let (name, serial) = (metric::name(name), self.counters.len());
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
        if let Some(channel) = lookup.as_ref().and_then(|lookup| lookup.channel) {
            check_channel(&name, channel.into())?;
        }
        if metric::is_sampled(new.key()) {
            return Err(Error::input(
                "these L2 counters are samples over time (SPM sampling), which need not cover a dispatch; count with `rocprofv3 --pmc TCC_HIT_sum TCC_MISS_sum` instead",
            ));
        }
        self.l2_events.extend(L2Counter::parse(new.key()).map(|counter| counter.event));
        let is_kept = lookup.is_some() || self.wanted.contains(new.key());
        let counter = Counter { name: (*name).into(), serial, lookup, chosen: Cell::new(false) };
        let counter = new.insert(is_kept.then(|| Rc::new(counter))).clone();
        self.valued.push(false);
        // Ordinary names are bounded by their own limit.
        self.keep(name.len() / 256 * 64)?;
        Ok(counter)
    }

    /// The latest dispatch of this id and place, if there is one.
    pub fn find(&self, id: u64, place: &Place, kernel: &str) -> Result<Option<usize>> {
        let place = self.places.get(place).map(Rc::as_ptr);
        let Some(&known) = place.and_then(|place| self.by_origin.get(&(id, place))) else {
            return Ok(None);
        };
        let earlier = &self.dispatches[known].kernel;
        if !earlier.eq_ignore_ascii_case(undecorated(kernel)) {
            return Err(Error::input(format!(
                "dispatch {id} is both `{earlier}` and `{kernel}`; keep the output of different runs in separate files"
            )));
        }
        Ok(Some(known))
    }

    /// The dispatch of this id and place, begun if it is new.
    pub fn dispatch(&mut self, id: u64, place: &Place, kernel: &str) -> Result<usize> {
        self.find(id, place, kernel)?.map_or_else(|| self.begin(id, place, kernel), Ok)
    }

    /// Begins a dispatch, even if one of this id and place came before.
    pub fn begin(&mut self, id: u64, place: &Place, kernel: &str) -> Result<usize> {
        let (index, kernel) = (self.dispatches.len(), undecorated(kernel));
        if index >= limits::DISPATCHES {
            return Err(Error::input(format!(
                "more than the limit of {index} dispatches; profile with a kernel filter, or split the file"
            )));
        }
        self.keep(OVERHEAD)?;
        let place = match self.places.get(place) {
            Some(known) => known.clone(),
            None => {
                self.keep_text(64 + place.agent.len() + place.process.len())?;
                let new = Rc::new(place.clone());
                self.places.insert(new.clone());
                new
            }
        };
        let kernel = match self.kernels.get(kernel) {
            Some(known) => known.clone(),
            None => {
                self.keep_text(kernel.len())?;
                let new: Rc<str> = kernel.into();
                self.kernels.insert(new.clone());
                new
            }
        };
        if self.by_origin.insert((id, Rc::as_ptr(&place)), index).is_some() {
            self.note(format!("dispatch {id} appears more than once, and is counted each time"));
        }
        grow(&mut self.dispatches);
        self.dispatches.push(Dispatch { id, place, kernel, has_nan: false, values: Vec::new() });
        Ok(index)
    }

    pub fn len(&self) -> usize {
        self.dispatches.len()
    }

    pub fn record_nan(&mut self, dispatch: usize) {
        self.dispatches[dispatch].has_nan = true;
    }

    pub fn record(
        &mut self,
        dispatch: usize,
        counter: &Rc<Counter>,
        number: Number,
        repeat: Repeat,
    ) -> Result<()> {
        let Some((mut with_point, mut with_comma)) = number.readings() else { return Ok(()) };
        let key = (dispatch, counter.serial);
        let Dispatch { id, values, .. } = &mut self.dispatches[dispatch];
        match values.binary_search_by_key(&counter.serial, |(counter, _)| counter.serial) {
            Err(at) => {
                grow(values);
                values.insert(at, (counter.clone(), with_point));
                self.valued[counter.serial] = true;
                self.keep(1)?;
            }
            Ok(at) if repeat == Repeat::Add => {
                with_comma += self.with_comma.get(&key).unwrap_or(&values[at].1);
                values[at].1 += with_point;
                with_point = values[at].1;
            }
            Ok(at) => {
                // A channel may come both unlabelled and under a name of its own.
                let may_repeat = repeat == Repeat::AllowUnchanged || counter.channel().is_some();
                if !counter.counts_lookups() || (may_repeat && values[at].1 == with_point) {
                    return Ok(());
                }
                return Err(Error::input(format!(
                    "{} comes twice for dispatch {id}, and may be two runs or two channels; keep one run a file, with each counter once",
                    counter.name
                )));
            }
        }
        if with_comma != with_point && self.with_comma.insert(key, with_comma).is_none() {
            self.keep(OVERHEAD)?;
        }
        Ok(())
    }

    /// Records a counter that comes as one unlabelled value for each of its instances.
    pub fn record_instances(&mut self, dispatch: usize, name: &str, values: &[f64]) -> Result<()> {
        let Some(counter) = self.counter(name)? else { return Ok(()) };
        self.record(dispatch, &counter, Number::exact(values.iter().sum()), Repeat::Refuse)?;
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

    /// The file stops right after the value of `name`.
    pub fn note_unended(&mut self, line: u64, name: &str) {
        self.note(format!(
            "line {line} has no line end; if the file was cut short there, its {name} is too low"
        ));
    }

    /// `mark` decides numbers such as `1,000`.
    pub fn finish(mut self, format: Format, mark: Option<Mark>) -> Result<Profile> {
        self.choose();
        for (index, Dispatch { id, values, .. }) in self.dispatches.iter_mut().enumerate() {
            values.retain_mut(|(counter, value)| {
                match (self.with_comma.get(&(index, counter.serial)), mark) {
                    (Some(_), None) => return false,
                    (Some(&other), Some(Mark::Comma)) => *value = other,
                    _ => {}
                }
                match counter.role() {
                    Some(Role::Total) => is_count(*value),
                    Some(Role::Rate) => is_rate(*value),
                    _ => true,
                }
            });
            let mut counts =
                values.iter().filter(|(one, _)| one.chosen.get() && one.counts_lookups());
            if let Some((counter, _)) = counts.find(|&&(_, value)| !is_count(value)) {
                return Err(Error::input(format!(
                    "{} of dispatch {id} is not a count of events; use the file as the profiler wrote it",
                    counter.name
                )));
            }
            let slot = |counter: &Counter| Some((counter.part()?, counter.channel()));
            values.sort_by_key(|(counter, _)| slot(counter));
            values.dedup_by(|later, first| {
                slot(&first.0).is_some() && slot(&first.0) == slot(&later.0)
            });
        }
        let Self { dispatches, notes, kept, .. } = self;
        Ok(Profile { format, dispatches, l2_events: self.l2_events.len(), notes, kept })
    }

    /// Marks the best family of counts, and the best of the profiler's own rates.
    fn choose(&self) {
        let valued = self.counters.values().flatten().filter(|one| self.valued[one.serial]);
        let lookups = || valued.clone().filter_map(|one| Some((one, one.lookup.as_ref()?)));
        for of_rates in [false, true] {
            let peers = || lookups().filter(|(_, lookup)| (lookup.role == Role::Rate) == of_rates);
            let mut families: BTreeMap<&Family, BTreeSet<Role>> = BTreeMap::new();
            for (_, Lookup { role, family, .. }) in peers() {
                families.entry(family).or_default().insert(*role);
            }
            let best = families.iter().min_by_key(|(family, roles)| {
                let [hits, misses] = [Role::Hits, Role::Misses].map(|role| roles.contains(&role));
                let gives_no_rate = (roles.len() < 2, !hits && !misses);
                (
                    gives_no_rate,
                    !family.sees_loads(),
                    family.is_narrow(),
                    !(hits && misses),
                    family.rank(),
                )
            });
            let best = best.map(|(&family, _)| family);
            peers().for_each(|(one, lookup)| one.chosen.set(Some(&lookup.family) == best));
        }
    }
}

pub fn check_values(count: usize) -> Result<()> {
    if count > limits::COUNTER_VALUES {
        return Err(Error::input(format!(
            "more than the limit of {} values to keep; profile with a kernel filter or without the channels, or split the file and read each part alone",
            limits::COUNTER_VALUES
        )));
    }
    Ok(())
}

pub fn check_channel(name: &str, channel: u64) -> Result<()> {
    if channel >= MAX_CHANNELS.into() {
        return Err(Error::input(format!(
            "{name} is beyond the limit of {MAX_CHANNELS} channels; check the name"
        )));
    }
    Ok(())
}

/// Makes room for one more. Doubling would leave up to half of the memory unused.
fn grow<T>(items: &mut Vec<T>) {
    if items.len() == items.capacity() {
        items.reserve_exact(items.len() / 4 + 2);
    }
}

/// Replays can put a percentage far above 100.
pub fn is_rate(value: f64) -> bool {
    (0.0..1e6).contains(&value)
}

/// rocprof v1 appends ` [clone .kd]` or `.kd`, and v2 ` (.kd)`.
fn undecorated(kernel: &str) -> &str {
    [" [clone .kd]", " (.kd)", ".kd"]
        .iter()
        .find_map(|suffix| kernel.strip_suffix(suffix))
        .unwrap_or(kernel)
}
