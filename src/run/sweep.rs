//! A sweep, point by point, for the command line and for Criterion alike.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;

use super::counters::{self, Stage};
use super::recorder::{self, Finished, Recorder};
use super::{Settings, plan, resume};
use crate::cache::Target;
use crate::device::{self, Device};
use crate::error::{Error, ErrorKind, Result};
use crate::experiment::counted::Work;
use crate::experiment::{Rig, RingSpec};
use crate::kernel::Variant;
use crate::pattern::Ring;
use crate::record::{Addresses, Run, Verdict};
use crate::store::{self, Entry, Folder};
use crate::{interrupt, profiler};

pub struct Sweep {
    recorder: Recorder,
    target: Option<&'static Target>,
    /// Until the first point needs it: nothing is allocated for `--list`, or for a filter that matches nothing.
    unopened: Option<(Box<dyn Device>, Option<Folder>)>,
    rig: Option<Rig>,
    /// Whether to write a run folder.
    keep: bool,
    queue: VecDeque<RingSpec>,
    /// Every point planned so far, by id.
    planned: HashMap<String, RingSpec>,
    /// This allocation's set, among the run's.
    set: Option<usize>,
    /// Why found rings, or the longer ones, cannot be measured.
    shortfall: Option<Error>,
}

pub enum Resumed {
    Unfinished(Box<Sweep>),
    Finished(Box<Finished>),
}

impl Sweep {
    /// Opens the device and plans the points. Without `keep`, no folder is written and no counters are read.
    pub fn new(settings: &Settings, keep: bool) -> Result<Self> {
        Self::plan(settings, None, keep)
    }

    /// Goes on with the run in `--out`, or starts it if there is none. A finished run is returned as it is.
    pub fn resume(settings: &Settings) -> Result<Resumed> {
        let path = Path::new(
            settings
                .text("out")
                .ok_or_else(|| Error::input("--resume needs the run to finish; add --out DIR"))?,
        );
        if !store::holds_run(path) {
            return Ok(Resumed::Unfinished(Box::new(Self::new(settings, true)?)));
        }
        let (folder, run) = (Folder::lock(path)?, store::load(path)?);
        let settings = settings.clone().with_command(&run.command);
        resume::check_settings(&settings, &run)?;
        Ok(match run.complete {
            true => Resumed::Finished(Box::new(Finished {
                run,
                report: Some(path.join(recorder::PAGE_FILE)),
                failure: None,
            })),
            false => {
                Resumed::Unfinished(Box::new(Self::plan(&settings, Some((folder, run)), true)?))
            }
        })
    }

    fn plan(settings: &Settings, resumed: Option<(Folder, Run)>, keep: bool) -> Result<Self> {
        let (folder, stored) = resumed.unzip();
        let seed = settings.seed()?;
        counters::given_timeout()?;
        let allocation = stored.as_ref().map_or(0, |run| run.resumed.len() as u64 + 1);
        let device = plan::open_device(settings, seed.wrapping_add(allocation))?;
        let mut description = device.describe().clone();
        let (config, notes) = plan::sweep(settings, &mut description)?;
        let target = device::target_of(&description);
        let mut recorder = match stored {
            Some(mut run) => {
                resume::check_device(&description, &run.device)?;
                run.resumed.push(recorder::now());
                run.error = None;
                Recorder::of(run)
            }
            None => Recorder::new("sweep", settings, description, config, seed),
        };
        let known_problems: Vec<String> = recorder
            .run
            .config
            .extra_counters
            .iter()
            .filter_map(|name| profiler::known_problem(name))
            .collect();
        notes.into_iter().chain(known_problems).for_each(|note| recorder.warn(note));
        let folder = match folder {
            None => settings
                .text("out")
                .map(|out| recorder::vacant_folder(Path::new(out)))
                .transpose()?,
            resumed => resumed,
        };
        let unopened = Some((device, folder));
        let mut sweep = Self {
            recorder,
            target,
            unopened,
            rig: None,
            keep,
            queue: VecDeque::new(),
            planned: HashMap::new(),
            set: None,
            shortfall: None,
        };
        let earlier_ways: Vec<u32> = sweep.run().sets.iter().map(|set| set.ways).collect();
        std::iter::once(None)
            .chain(earlier_ways.into_iter().map(Some))
            .try_for_each(|ways| sweep.enqueue(ways))?;
        Ok(sweep)
    }

    pub fn run(&self) -> &Run {
        &self.recorder.run
    }

    pub fn folder(&self) -> Option<&Path> {
        self.recorder.path()
    }

    pub fn warn(&mut self, warning: String) {
        self.recorder.warn(warning);
    }

    /// Queues the points that are neither planned nor measured yet.
    fn enqueue(&mut self, found_ways: Option<u32>) -> Result<()> {
        let run = &self.recorder.run;
        let measured: HashSet<&str> = run.points.iter().map(|point| point.id.as_str()).collect();
        for spec in
            plan::points(&run.config, self.target, &plan::lines_for(&run.config, found_ways))?
        {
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
        self.unopened.is_none()
    }

    /// Makes the run folder, allocates, runs the controls and finds a set. Later calls do nothing.
    pub fn start(&mut self) -> Result<()> {
        let Some((device, folder)) = self.unopened.take() else { return Ok(()) };
        interrupt::catch();
        if self.keep {
            self.recorder.keep_in(folder)?;
        }
        let config = self.run().config.clone();
        let variants = config
            .variants
            .iter()
            .chain(&config.found_variants)
            .map(|name| Variant::find(name, self.target))
            .collect::<Result<Vec<_>>>()?;
        let mut rig = self.recorder.calibrated_rig(device, &plan::needs(&config), &variants)?;
        if config.addresses.contains(&Addresses::Found) {
            let longest = |ways| plan::lines_for(&config, Some(ways)).last().copied().unwrap_or(0);
            match rig.find_set(longest) {
                Ok(set) => {
                    let ways = set.ways;
                    self.set = Some(self.run().sets.len());
                    self.recorder.run.sets.push(set);
                    self.enqueue(Some(ways))?;
                }
                Err(error) if error.kind() == ErrorKind::Inconclusive => {
                    self.shortfall = Some(error)
                }
                Err(error) => return Err(error),
            }
        }
        self.rig = Some(rig);
        self.recorder.save()
    }

    fn rig(&mut self) -> Result<&mut Rig> {
        self.rig.as_mut().ok_or_else(|| Error::system("the sweep has not started"))
    }

    /// The ring of `spec`. If the search fell short of it there is none, and the sweep will say so at its end.
    pub fn ring(&mut self, spec: &RingSpec) -> Result<Option<Ring>> {
        self.start()?;
        let set = self.set.map(|set| &self.recorder.run.sets[set]);
        let ring = self.rig.as_ref().and_then(|rig| rig.ring(spec, set));
        if ring.is_none() && self.shortfall.is_none() {
            let found = set.map_or(0, |set| set.offsets.len());
            let message = format!(
                "the buffer holds only {found} lines of one set, too few for {}; ask for fewer lines, or give the cache's size with --size",
                spec.id()
            );
            self.shortfall = Some(Error::new(ErrorKind::Inconclusive, message));
        }
        Ok(ring)
    }

    /// Why [`ring`](Self::ring) gave none.
    pub fn shortfall(&self) -> Error {
        self.shortfall.clone().unwrap_or_else(|| Error::system("the sweep has not started"))
    }

    /// The time per load of one dispatch of at least `loads` loads.
    pub fn sample(&mut self, spec: &RingSpec, ring: &Ring, loads: u32) -> Result<f64> {
        self.rig()?.sample(ring, spec.variant, loads)
    }

    /// Measures a point and journals it. `taken` holds samples that Criterion asked for, and `page` is its page.
    pub fn measure(
        &mut self,
        spec: &RingSpec,
        ring: &Ring,
        taken: &[(u32, f64)],
        page: Option<String>,
    ) -> Result<()> {
        let config = &self.recorder.run.config;
        let (policy, is_longest) = (config.policy, config.lines.last() == Some(&spec.lines));
        let rig = self.rig()?;
        let mut point = rig.point(spec, ring, policy, taken)?;
        let control =
            if is_longest && spec.variant == rig.l2 { rig.control_ring(spec, ring)? } else { None };
        point.set = self.set.filter(|_| spec.addresses == Addresses::Found);
        point.criterion = page;
        self.recorder.add(Entry { point, control })
    }

    /// Joins the counters if `outcome` is good, and writes the report either way.
    pub fn finish(&mut self, outcome: Result<()>) -> Finished {
        // The profiled process needs the memory, and a device to itself.
        self.rig = None;
        let outcome = outcome
            .and_then(|()| self.join_counters())
            .and_then(|()| self.shortfall.take().map_or(Ok(()), Err));
        let resumable = self
            .folder()
            .filter(|_| !self.run().points.is_empty() || interrupt::requested())
            .map(Path::to_owned);
        let outcome = outcome.map_err(|error| match resumable {
            Some(folder) if error.kind() != ErrorKind::Inconclusive => {
                Error::new(error.kind(), format!("{error}\nThe points measured so far are kept. To go on: setclash sweep --resume --out {}", folder.display()))
            }
            _ => error,
        });
        self.recorder.finish(outcome)
    }

    fn join_counters(&mut self) -> Result<()> {
        if !self.keep {
            return Ok(());
        }
        self.recorder.save()?;
        let run = self.run();
        let stray = |id: &str| {
            Error::input(format!(
                "the run holds a point `{id}` that its config does not; start a new run"
            ))
        };
        let rings = run
            .points
            .iter()
            .map(|point| self.planned.get(&point.id).copied().ok_or_else(|| stray(&point.id)))
            .collect::<Result<_>>()?;
        let device = run.device.clone();
        let mut stage = Stage::new(
            &device,
            run.seed,
            plan::needs(&run.config),
            Work { rings, sequences: Vec::new() },
        )?;
        let joined = counters::record(&mut stage, &mut self.recorder)?;
        for (place, point) in self.recorder.run.points.iter_mut().enumerate() {
            (point.counters, point.verdict, point.reason) = (None, Verdict::Unchecked, None);
            match &joined {
                Ok(joined) => joined.judge(place, point, counters::channels(&device)),
                // The run's own `counters.reason` has the whole text.
                Err(reason) => point.qualify(reason.lines().next().unwrap_or_default()),
            }
        }
        stage.add_extra(&mut self.recorder)
    }
}
