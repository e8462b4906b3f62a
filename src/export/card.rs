//! A run as the figures of its card. Each is what the run measured, or else an assumption that says so.

use super::graded::{Graded, Standing};
use super::needs;
use crate::cache::{Policy, Target};
use crate::error::Result;
use crate::record::{self, Answer, L2, LevelName, Probe, Run, Status, WritePolicy};
use crate::report::wording::{device_name, series};

/// Figures beyond these are no cache's, and would overflow an export's arithmetic.
const MOST_WAYS: u64 = 1 << 16;
const LONGEST_LINE: u64 = 1 << 16;
const MOST_BYTES: u64 = 1 << 40;
const MOST_BANKS: u64 = 1 << 16;
const MOST_CYCLES: f64 = 1e9;

pub struct Card<'a> {
    pub run: &'a Run,
    pub target: &'static Target,
    /// The L2 that one compute unit's loads fill, so one group's.
    pub l2: Cache,
    pub banks: Graded<u64>,
    /// Consecutive bytes that go to one bank.
    pub interleave: Graded<u64>,
    /// How many such L2s the card has. [`Run::sharing`] lists their compute units.
    pub groups: Graded<u64>,
    pub mirrored: Graded<bool>,
    pub writes: Writes,
    pub l1: Cache,
    /// Those that the run named, nearest first.
    pub levels: Vec<Level>,
}

pub struct Cache {
    pub ways: Graded<u64>,
    /// A power of two.
    pub line: Graded<u64>,
    /// The bytes that a miss brings in.
    pub fetch: Graded<u64>,
    /// Over all banks.
    pub sets: Graded<u64>,
    /// Ways × sets × line.
    pub size: Graded<u64>,
    /// Those that no sequence told apart; at least one.
    pub policies: Graded<Vec<Policy>>,
}

/// As [`record::Writes`] has them.
pub struct Writes {
    pub policy: Graded<WritePolicy>,
    pub allocates: Graded<bool>,
    pub sector: Graded<u64>,
    pub dirty_ways: Graded<u64>,
}

pub struct Level {
    pub name: LevelName,
    /// Cycles a load.
    pub latency: Graded<f64>,
    /// Bytes a second, read by the whole card.
    pub bandwidth: Option<Graded<f64>>,
}

impl<'a> Card<'a> {
    /// Refuses a run that has no sound probe of a GPU's L2.
    pub fn new(run: &'a Run) -> Result<Self> {
        needs::check(run)?;
        let (target, reader) = (Target::find(&run.device.target)?, Reader(run));
        let (probe, map, stated) = (run.probe.as_ref(), run.map.as_ref(), &run.device.l2);
        let groups = probe.and_then(|own| own.groups.as_ref());
        let groups = reader.found("the probe", groups).filter(|own| !own.value.is_empty());
        let groups = groups.map(|own| own.map(|all| all.len() as u64)).unwrap_or_else(|| {
            let dies = run.device.dies.unwrap_or(1).max(1);
            Graded::assumed(dies.into(), "not probed; one L2 for each die")
        });
        let mirrored = (reader.found("the probe", probe.and_then(|own| own.mirrored.as_ref())))
            .unwrap_or_else(|| Graded::assumed(false, "not probed"));
        // The driver adds up the groups of a mirrored L2.
        let l2 = reader.cache(probe, map, stated, if mirrored.value { groups.value } else { 1 });
        let l1 = probe.and_then(|own| own.l1.as_deref());
        let banks = [probe.map(|own| &own.banks), map.map(|own| &own.banks)];
        let card = Self {
            banks: reader.count(banks, &stated.banks),
            interleave: reader.count([None, map.map(|own| &own.interleave)], &stated.interleave),
            writes: reader.writes(l2.ways.value),
            l1: reader.cache(l1, None, &L2::of_l1(target), 1),
            levels: reader.levels(),
            run,
            target,
            l2,
            groups,
            mirrored,
        };
        if card.is_possible() {
            Ok(card)
        } else {
            Err(needs::lacking(run, "no cache has its ways, line, sets and banks"))
        }
    }

    fn is_possible(&self) -> bool {
        let is_cache = |Cache { ways, line, size, .. }: &Cache| {
            (1..=MOST_WAYS).contains(&ways.value)
                && (1..=MOST_BYTES).contains(&size.value)
                && line.value.is_power_of_two()
                && line.value <= LONGEST_LINE
        };
        let are_banks = (1..=MOST_BANKS).contains(&self.banks.value)
            && (1..=MOST_BYTES).contains(&self.interleave.value);
        is_cache(&self.l2) && is_cache(&self.l1) && are_banks
    }

    /// As [`new`](Self::new), and refuses a run that has not measured L2's ways, line and sets.
    pub fn with_shape(run: &'a Run) -> Result<Self> {
        let card = Self::new(run)?;
        let Cache { ways, line, sets, .. } = &card.l2;
        let all = [("ways", ways), ("line", line), ("sets", sets)];
        let absent = all.iter().filter(|(_, figure)| !figure.is_found()).map(|(name, _)| name);
        match series(absent, "or") {
            none if none.is_empty() => Ok(card),
            absent => Err(needs::lacking(run, &format!("it has not determined L2's {absent}"))),
        }
    }

    /// Another figure that the run found, as `source` says.
    pub fn found<T>(&self, value: T, source: &str) -> Graded<T> {
        Reader(self.run).graded(value, source)
    }

    pub fn level(&self, name: LevelName) -> Option<&Level> {
        self.levels.iter().find(|level| level.name == name)
    }

    /// The first of the caches in front of L2, of which RDNA has two.
    pub fn nearest_level(&self) -> Option<&Level> {
        self.level(LevelName::L0).or(self.level(LevelName::L1))
    }

    /// The lines that open every exported file, without their comment marks. `what` is the file.
    /// They hold text of the record, so they must be made printable.
    pub fn heading(&self, what: &str) -> Vec<String> {
        let mut lines = vec![format!("{what} of {}", device_name(&self.run.device))];
        if self.run.device.simulated {
            let mark = "SIMULATED: the probe ran on a model, so nothing here describes hardware.";
            lines.push(mark.to_owned());
        }
        lines
    }
}

/// Grades a run's answers.
struct Reader<'a>(&'a Run);

impl Reader<'_> {
    fn graded<T>(&self, value: T, source: &str) -> Graded<T> {
        let status = if self.0.device.simulated { Standing::Simulated } else { Standing::Measured };
        Graded { value, status, source: source.to_owned() }
    }

    fn found<T: Clone>(&self, source: &str, answer: Option<&Answer<T>>) -> Option<Graded<T>> {
        Some(self.graded(answer?.known()?.clone(), source))
    }

    /// The probe's answer or the map's, unless they disagree.
    fn either<T: Copy + Into<u64>>(&self, answers: [Option<&Answer<T>>; 2]) -> Option<Graded<u64>> {
        let all = ["the probe", "the map"].into_iter().zip(answers);
        let mut found = all.filter_map(|(source, answer)| {
            Some(self.found(source, answer)?.map(|&count| count.into()))
        });
        let first = found.next()?;
        found.all(|other| other.value == first.value).then_some(first)
    }

    fn count<T: Copy + Into<u64>>(
        &self,
        answers: [Option<&Answer<T>>; 2],
        stated: &record::Figure,
    ) -> Graded<u64> {
        self.either(answers).unwrap_or_else(|| not_probed(stated.value, stated))
    }

    /// The `stated` size is that of so many such caches as `copies`.
    fn cache(
        &self,
        probe: Option<&Probe>,
        map: Option<&record::Map>,
        stated: &L2,
        copies: u64,
    ) -> Cache {
        let ways = self.count([probe.map(|own| &own.ways), map.map(|own| &own.ways)], &stated.ways);
        let line = self.count([probe.map(|own| &own.line), map.map(|own| &own.line)], &stated.line);
        let row = ways.value.saturating_mul(line.value).max(1);
        let sets = (self.either([probe.map(|own| &own.sets), map.map(|own| &own.sets)]))
            .filter(|_| ways.is_found() && line.is_found())
            .unwrap_or_else(|| not_probed((stated.size.value / copies / row).max(1), &stated.size));
        let fetch = probe.and_then(|own| own.fetch);
        let fetch = match fetch.filter(|own| own.is_power_of_two() && *own <= line.value) {
            Some(bytes) => self.graded(bytes, "the probe"),
            None => Graded::assumed(line.value, "not probed; a whole line"),
        };
        let policies = (self.found("the probe", probe.map(|own| &own.policy)))
            .filter(|own| !own.value.is_empty())
            .unwrap_or_else(|| Graded::assumed(vec![Policy::Lru], "not determined"));
        let size = sets.map(|sets| sets.saturating_mul(row));
        Cache { ways, line, fetch, sets, size, policies }
    }

    fn writes(&self, ways: u64) -> Writes {
        let writes = self.0.operators.as_ref().and_then(|own| own.writes.as_ref());
        let dirty_ways = self.of_stores(writes.map(|own| &own.dirty_ways), ways as u32);
        Writes {
            policy: self.of_stores(writes.map(|own| &own.policy), WritePolicy::Back),
            allocates: self.of_stores(writes.map(|own| &own.allocates), true),
            sector: self.of_stores(writes.map(|own| &own.sector), 0),
            dirty_ways: dirty_ways.map(|&count| count.into()),
        }
    }

    fn of_stores<T: Clone>(&self, answer: Option<&Answer<T>>, usual: T) -> Graded<T> {
        self.found("the test of stores", answer)
            .unwrap_or_else(|| Graded::assumed(usual, "not determined; as is usual in an L2"))
    }

    fn levels(&self) -> Vec<Level> {
        let level = |level: &record::CacheLevel| {
            let latency = level.latency.filter(|&cycles| cycles > 0.0 && cycles <= MOST_CYCLES)?;
            let bandwidth = level.bandwidth.filter(|&rate| rate > 0.0);
            Some(Level {
                name: level.name,
                latency: self.graded(latency, "the levels"),
                bandwidth: bandwidth.map(|rate| self.graded(rate, "the levels")),
            })
        };
        let all = self.0.levels.iter().flat_map(|own| &own.levels);
        all.filter(|own| own.status == Status::Measured).filter_map(level).collect()
    }
}

fn not_probed(value: u64, stated: &record::Figure) -> Graded<u64> {
    Graded::assumed(value, format!("not probed; {}", stated.source))
}
