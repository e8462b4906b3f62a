//! A sweep, point by point, for the command line and for Criterion alike.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;

use super::options::Options;
use super::{conclusion, plan};
use crate::cache::Processor;
use crate::deadline::Deadline;
use crate::error::{Error, ErrorKind, Result, or_reason};
use crate::instrument::RingSpec;
use crate::instrument::census::{self, Mapped, Wanted};
use crate::instrument::counted::Work;
use crate::kernel::Variant;
use crate::pattern::Ring;
use crate::record::{Addresses, Config, FoundSet, Level, Point, Run, Verdict};
use crate::run::resume::{self, Stored};
use crate::run::{Finished, Request, Session, counters};
use crate::store::Entry;
use crate::{device, interrupt, limits, profiler};

/// Of the command that resumes a sweep.
pub const WORDS: [&str; 1] = ["sweep"];
/// The most lengths of one ring that get a control, besides the longest.
const CONTROL_LENGTHS: usize = 16;

pub struct Sweep {
    session: Session,
    processor: Processor,
    queue: VecDeque<RingSpec>,
    /// Every point planned so far, by id.
    planned: HashMap<String, RingSpec>,
    /// How many points were measured in earlier allocations.
    earlier_points: usize,
    /// This allocation's sets, among the run's.
    sets: HashMap<Addresses, usize>,
    /// It places the lines of strided and computed rings.
    mapped: Option<Mapped>,
    /// Why found rings, or the longer ones, cannot be measured.
    shortfall: Option<Error>,
}

impl Sweep {
    /// Opens the device and plans the points. Unless it `is_kept`, no folder is written and no counters are read.
    pub fn new(request: &Request, options: &Options, is_kept: bool) -> Result<Self> {
        counters::given_timeout()?;
        let mut session = Session::open(request, &options.level.of(&options.run))?;
        let Run { device, config, .. } = &mut session.recorder.run;
        let mut notes = plan::add_axes(options, &request.sources, device, config)?;
        notes.extend(config.extra_counters.iter().filter_map(|name| profiler::known_problem(name)));
        notes.into_iter().for_each(|note| session.recorder.warn(note));
        session.keep(&options.run, is_kept)?;
        Self::of(session)
    }

    /// Goes on with an unfinished run, in a new allocation.
    pub fn resume(request: &Request, options: &Options, mut stored: Stored) -> Result<Self> {
        counters::given_timeout()?;
        (stored.run.ways, stored.run.trends) = (None, Vec::new());
        Self::of(Session::resume(request, &options.level.of(&options.run), stored)?)
    }

    fn of(session: Session) -> Result<Self> {
        let mut sweep = Self {
            earlier_points: session.recorder.run.points.len(),
            processor: device::processor(&session.recorder.run.device)?,
            session,
            queue: VecDeque::new(),
            planned: HashMap::new(),
            sets: HashMap::new(),
            mapped: None,
            shortfall: None,
        };
        let earlier_ways: Vec<u32> = sweep.run().sets.iter().map(|set| set.ways).collect();
        std::iter::once(None)
            .chain(earlier_ways.into_iter().map(Some))
            .try_for_each(|ways| sweep.enqueue(ways))?;
        Ok(sweep)
    }

    pub fn run(&self) -> &Run {
        &self.session.recorder.run
    }

    pub fn folder(&self) -> Option<&Path> {
        self.session.recorder.path()
    }

    pub fn deadline(&self) -> Deadline {
        self.session.deadline()
    }

    pub fn warn(&mut self, warning: String) {
        self.session.recorder.warn(warning);
    }

    /// Queues the points that are neither planned nor measured yet.
    fn enqueue(&mut self, found_ways: Option<u32>) -> Result<()> {
        let run = &self.session.recorder.run;
        let mut config = run.config.clone();
        let substitute = run.controls.as_ref().and_then(|controls| controls.substitute.clone());
        config
            .variants
            .extend(substitute.filter(|_| config.variants.contains(&run.device.l2_variant)));
        let measured: HashSet<&str> = run.points.iter().map(|point| point.id.as_str()).collect();
        for spec in plan::points(&config, self.processor, &plan::lines_for(&config, found_ways))? {
            let id = spec.id();
            let is_measured = measured.contains(id.as_str());
            if self.planned.insert(id, spec).is_none() && !is_measured {
                self.queue.push_back(spec);
            }
        }
        Ok(())
    }

    pub fn next_point(&mut self) -> Option<RingSpec> {
        self.queue.pop_front()
    }

    pub fn points_left(&self) -> usize {
        self.queue.len()
    }

    pub fn is_started(&self) -> bool {
        self.session.is_started()
    }

    /// Makes the run folder, allocates, runs the controls and finds a set. Later calls do nothing.
    pub fn start(&mut self) -> Result<()> {
        if self.is_started() {
            return Ok(());
        }
        let config = self.run().config.clone();
        let names = config.variants.iter().chain(&config.found_variants);
        let variants =
            names.map(|name| Variant::find(name, self.processor)).collect::<Result<Vec<_>>>()?;
        interrupt::catch();
        self.session.start(&plan::needs(&config), &variants)?;
        for &addresses in config.addresses.iter().filter(|kind| kind.are_measured()) {
            let limit = self.session.usual_limit(Some(limits::SEARCH_TIME));
            match limit.during(|| self.find_set(addresses, &config)) {
                Ok(set) => {
                    let (ways, sets) = (set.ways, &mut self.session.recorder.run.sets);
                    self.sets.insert(addresses, sets.len());
                    sets.push(set);
                    self.enqueue(Some(ways))?;
                }
                Err(error) if error.kind() == ErrorKind::Inconclusive => {
                    self.shortfall = Some(error)
                }
                Err(error) => return Err(error),
            }
        }
        self.enqueue(None)?;
        self.session.recorder.save()
    }

    fn find_set(&mut self, addresses: Addresses, config: &Config) -> Result<FoundSet> {
        let lines = |ways| plan::lines_for(config, Some(ways)).last().copied().unwrap_or(0);
        self.session.on_device(|oracle, run| {
            if addresses == Addresses::Found {
                return oracle.find_set(lines);
            }
            // The longest ring of each stride holds the lines of the shorter ones.
            let mut further = Vec::new();
            for spec in plan::points(config, self.processor, &[plan::most_lines(config)])? {
                further.extend(spec.ring(oracle, None)?.iter().flat_map(Ring::offsets));
            }
            let wanted = Wanted { further: &further, ..Wanted::default() };
            let (mapped, set) = census::fullest_set(oracle.gpu()?, lines, wanted)?;
            run.map = Some(mapped.map.clone());
            self.mapped = mapped.map.lines.is_some().then_some(mapped);
            set
        })
    }

    /// The ring of `spec`. If the search fell short of it there is none, and the sweep will say so at its end.
    pub fn ring(&mut self, spec: &RingSpec) -> Result<Option<Ring>> {
        self.start()?;
        let set = self.sets.get(&spec.addresses).copied();
        let ring = self
            .session
            .on_device(|oracle, run| spec.ring(oracle, set.map(|set| &run.sets[set])))?;
        if ring.is_none() && self.shortfall.is_none() {
            let found = set.map_or(0, |set| self.run().sets[set].offsets.len());
            let message = format!(
                "the buffer holds only {found} lines of one set, too few for {}; ask for fewer lines, or give the cache's size with --size",
                spec.id()
            );
            self.shortfall = Some(Error::inconclusive(message));
        }
        Ok(ring)
    }

    /// Why [`ring`](Self::ring) gave none.
    pub fn shortfall(&self) -> Error {
        self.shortfall.clone().unwrap_or_else(|| Error::system("the sweep has not started"))
    }

    /// The time per load of one dispatch of at least `loads` loads.
    pub fn sample(&mut self, spec: &RingSpec, ring: &Ring, loads: u32) -> Result<f64> {
        self.session.on_device(|oracle, _| oracle.sample(ring, spec.variant, loads))
    }

    /// Measures a point and journals it. `taken` holds samples that Criterion asked for, and `page` is its page.
    pub fn measure(
        &mut self,
        spec: &RingSpec,
        ring: &Ring,
        taken: &[(u32, f64)],
        page: Option<String>,
    ) -> Result<()> {
        let entry = self.session.on_device(|oracle, run| {
            let mut point =
                spec.point(oracle, ring, run.config.policy, self.mapped.as_ref(), taken)?;
            point.set = self.sets.get(&spec.addresses).copied();
            point.criterion = page;
            let (lines, variants) = (&run.config.lines, &run.config.variants);
            let longer = lines.len() - lines.partition_point(|&count| count <= spec.lines);
            let is_leading = spec.variant == oracle.subject().variant
                || !variants.iter().any(|name| name == run.device.own_variant());
            let has_control =
                is_leading && longer.is_multiple_of(lines.len().div_ceil(CONTROL_LENGTHS));
            let control = if has_control { spec.control(oracle, ring)? } else { None };
            Ok(Entry { point, control })
        })?;
        self.session.recorder.add(entry)
    }

    /// Verifies the ways and joins the counters if `outcome` is good, and writes the report either way.
    pub fn finish(&mut self, outcome: Result<()>) -> Finished {
        let mut obstacle = self.shortfall.as_ref().map(Error::to_string);
        let outcome = outcome.and_then(|()| {
            obstacle = obstacle.take().or(self.verify_strided_set()?);
            self.close_controls()
        });
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Controls) {
            self.doubt_fitting_points();
        }
        let outcome = outcome
            .and_then(|()| self.join_counters())
            .and_then(|()| self.shortfall.take().map_or(Ok(()), Err));
        self.session.release();
        conclusion::conclude(&mut self.session.recorder.run, obstacle);
        let outcome = outcome.map_err(|error| {
            match self.folder().filter(|_| !self.run().points.is_empty() || error.kind().is_stop())
            {
                Some(folder) => {
                    resume::advised(error, "The points measured so far are", &WORDS, folder)
                }
                None => error,
            }
        });
        self.session.recorder.finish(outcome)
    }

    /// Without a search, looks for a minimal set in the shortest ring that conflicts. Says why there is none.
    fn verify_strided_set(&mut self) -> Result<Option<String>> {
        let run = self.run();
        let conflicting = run.points.iter().filter(|point| point.conflict);
        let shortest = conflicting
            .filter_map(|point| self.planned.get(&point.id).copied())
            .min_by_key(|spec| spec.lines);
        let Some(spec) = shortest.filter(|_| !plan::searches(&run.config)) else {
            return Ok(None);
        };
        match or_reason(self.session.on_device(|oracle, _| spec.minimal_set(oracle)))? {
            Ok(set) => self.session.recorder.run.strided_set = Some(set),
            Err(reason) => return Ok(Some(reason)),
        }
        Ok(None)
    }

    fn close_controls(&mut self) -> Result<()> {
        if !self.session.on_device(|oracle, _| oracle.still_sees_misses())?.is_yes() {
            self.warn("by the end of the run a load that must miss looked like a hit, so rings that seemed to fit are left unclear; run again".to_owned());
            self.doubt_fitting_points();
        }
        Ok(())
    }

    /// Where the controls stopped holding at an unknown time, any of this allocation's hits may have been a miss.
    fn doubt_fitting_points(&mut self) {
        let points = &mut self.session.recorder.run.points[self.earlier_points..];
        let seems_to_fit = |point: &&mut Point| !point.conflict && point.served_by != Level::Memory;
        for point in points.iter_mut().filter(seems_to_fit) {
            (point.timed_miss_rate, point.unclear_rate) = (None, Some(1.0));
        }
    }

    fn join_counters(&mut self) -> Result<()> {
        if self.folder().is_none() {
            return Ok(());
        }
        let spec = |point: &Point| {
            self.planned.get(&point.id).copied().ok_or_else(|| {
                Error::input(format!(
                    "the run holds a point `{}` that its config does not; start a new run",
                    point.id
                ))
            })
        };
        let rings = self.run().points.iter().map(spec).collect::<Result<_>>()?;
        let needs = plan::needs(&self.run().config);
        let (stage, joined) = self.session.count(needs, Work { rings, ..Work::default() })?;
        for (place, point) in self.session.recorder.run.points.iter_mut().enumerate() {
            (point.counters, point.verdict, point.reason) = (None, Verdict::Unchecked, None);
            match &joined {
                Ok(joined) => joined.judge(place, point, stage.channels()),
                // The run's own `counters.reason` has the whole text.
                Err(reason) => point.qualify(reason.lines().next().unwrap_or_default()),
            }
        }
        self.session.deadline().during(|| stage.add_extra(&mut self.session.recorder))
    }
}
