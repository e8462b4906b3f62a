//! Everything that one slot on a card can give: the checks, the sweep and the data sheet, in one
//! folder with one page and one file to send.

mod results;
mod slurm;

use std::path::Path;

use crate::deadline::Deadline;
use crate::doctor::bundle::Bundle;
use crate::doctor::{self, Checkup};
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::Progress;
use crate::interrupt;
use crate::profiler::Choice;
use crate::questions::{self, probe, sweep};
use crate::record::{Memory, Run};
use crate::run::{Finished, Reply, Request, RunOptions, Sources, recorder, resume};
use crate::store::{self, CARD_FOLDER, Folder, PAGE_FILE, SWEEP_FOLDER};
use results::{BUNDLE_FILE, Results, Stage};

const STAGES: usize = 3;

/// Check the set-up, sweep, and make the data sheet: one folder, one page, and one file to send
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srun --gpus=1 --time=30 setclash capture --out mi100    it ends before the job does
  setclash capture --out mi100 --resume                   finish one that was cut short
  setclash capture --device sim:mi100-fitted              a dry run on a simulated card")]
pub struct Options {
    /// Finish the capture in --out, or start it if there is none
    #[arg(long)]
    resume: bool,
    /// auto, off, rocprofv3, rocprofv2, rocprof or ncu [default: auto]
    #[arg(long, value_name = "NAME")]
    counters: Option<Choice>,
    #[command(flatten)]
    run: RunOptions,
}

/// Does what the options in `sources` ask for.
pub fn run(mut sources: Sources, progress: Progress) -> Result<Reply> {
    let given: Options = sources.parse()?;
    let deadline = deadline(&given);
    let out = given.run.device.out.as_deref().map(Path::new);
    let mut earlier = [None, None];
    match out {
        None if given.resume => {
            return Err(Error::input("--resume needs the capture to finish; add --out DIR"));
        }
        Some(out) if given.resume => {
            earlier = [stored(&out.join(SWEEP_FOLDER))?, stored(&out.join(CARD_FOLDER))?]
        }
        Some(out) => check_vacant(out)?,
        None => {}
    }
    for stage in earlier.iter().flatten() {
        sources = sources.with_command::<Options>(&stage.run.command);
    }
    let mut capture = Capture::begin(sources, progress, deadline, earlier)?;
    let outcome = capture.results.write().and_then(|()| capture.sweep_and_sheet());
    capture.finish(outcome)
}

/// Adds the checks, the data sheet and the bundle to a sweep that has ended in `folder`. The limit of
/// both is at `end`.
pub fn after_sweep(
    sources: Sources,
    sweep: Finished,
    folder: &Path,
    end: Deadline,
) -> Result<Reply> {
    let Run { device, seed, .. } = &sweep.run;
    let sources = sources
        .only::<Options>()
        .with::<Options>("device", &device.id)
        .with::<Options>("seed", seed);
    let deadline = end.min(deadline(&sources.parse()?));
    let stage = Stage::of(sweep, folder.to_owned());
    let mut capture =
        Capture::begin(sources, Progress::on_terminal(), deadline, [Some(stage), None])?;
    let outcome = capture.results.write().and_then(|()| capture.sheet());
    capture.finish(outcome)
}

fn deadline(options: &Options) -> Deadline {
    Deadline::within(options.run.device.time_limit).min(Deadline::within(slurm::usable_time()))
}

fn stored(folder: &Path) -> Result<Option<Stage>> {
    let load = || Ok(Stage { run: questions::load(folder)?, folder: folder.into(), failure: None });
    store::holds_run(folder).then(load).transpose()
}

fn new_folder() -> Result<Folder> {
    Folder::lock(&store::new_folder(&recorder::library(), "capture")?)
}

fn check_vacant(out: &Path) -> Result<()> {
    let runs = [SWEEP_FOLDER, CARD_FOLDER].map(|name| out.join(name).join(store::RUN_FILE));
    let files = [BUNDLE_FILE, PAGE_FILE].map(|name| out.join(name));
    match runs.into_iter().chain(files).find(|path| path.exists()) {
        None => Ok(()),
        Some(path) => Err(Error::input(format!(
            "{} would be overwritten; choose another --out, or finish a capture there with --resume",
            path.display()
        ))),
    }
}

struct Capture {
    sources: Sources,
    progress: Progress,
    deadline: Deadline,
    results: Results,
}

impl Capture {
    /// Takes the folder and runs the checks.
    fn begin(
        sources: Sources,
        progress: Progress,
        deadline: Deadline,
        [sweep, card]: [Option<Stage>; 2],
    ) -> Result<Self> {
        let Options { counters, run: RunOptions { device: options, .. }, .. } = sources.parse()?;
        if options.out.as_ref().is_some_and(|out| store::holds_run(out.as_ref())) {
            return Err(Error::input("--out holds a run, and not a capture; choose another"));
        }
        let mut folder = options.out.as_ref().map(|out| Folder::lock(out.as_ref())).transpose()?;
        let request = doctor::Request {
            device: options.name().to_owned(),
            memory: options.memory.unwrap_or(Memory::Device),
            counters: counters.unwrap_or(Choice::Auto),
            seed: options.seed(),
        };
        interrupt::catch();
        progress.stage(0, STAGES, "checks");
        // The page and the bundle of a stored capture must not give way to those of another card, or of none.
        let stored = sweep.iter().chain(&card).next().filter(|_| folder.is_some());
        let bundle = Bundle::of_this_machine();
        // The write after the checks reports what keeps these from working.
        let mut watcher = |so_far: &Checkup| {
            if stored.is_none()
                && let Ok(own) = folder.take().map_or_else(new_folder, Ok)
            {
                let path = folder.insert(own).path().join(BUNDLE_FILE);
                let _ =
                    bundle.write(so_far, &Vec::from_iter(sweep.iter().map(|own| &own.run)), &path);
            }
        };
        let checkup = deadline.share(4).during(|| doctor::examine(&request, &mut watcher))?;
        if let Some(stored) = stored {
            let absent = || checkup.failure.clone().unwrap_or(Error::device("there is no device"));
            resume::check_device(checkup.device.as_ref().ok_or_else(absent)?, &stored.run.device)?;
        }
        let folder = folder.map_or_else(new_folder, Ok)?;
        let sources = sources.with::<Options>("seed", request.seed).with::<Options>("resume", true);
        let results = Results { folder, checkup, bundle, sweep, card };
        Ok(Self { sources, progress, deadline, results })
    }

    /// The sweep is the most valuable, and goes first. It may take half of the time, and what the
    /// data sheet leaves. One that the process did not live through goes last, as it may abort again.
    fn sweep_and_sheet(&mut self) -> Result<()> {
        let is_suspect = |own: &Stage| !own.run.complete && own.run.error.is_none();
        let goes_last = self.results.sweep.as_ref().is_some_and(is_suspect);
        if !goes_last {
            self.sweep(self.deadline.share(2))?;
        }
        self.sheet()?;
        let failure = self.results.sweep.as_ref().and_then(|stage| stage.failure.as_ref());
        match goes_last || failure.is_some_and(|error| error.kind() == ErrorKind::Timeout) {
            true => self.sweep(self.deadline),
            false => Ok(()),
        }
    }

    /// The call of the question `name`, whose options are `T`, for the run in `folder`. Absent if
    /// there is no device or no time to ask it.
    fn request<T: clap::Args>(
        &self,
        name: &'static str,
        folder: &Path,
        deadline: Deadline,
    ) -> Option<Request> {
        self.results.device().filter(|_| !deadline.has_passed())?;
        let sources = self.sources.clone().only::<T>().with::<T>("out", folder.display());
        Some(Request { sources, deadline, ..Request::new(name, questions::ALL) })
    }

    fn sweep(&mut self, deadline: Deadline) -> Result<()> {
        let folder = self.results.path().join(SWEEP_FOLDER);
        let Some(request) = self.request::<sweep::Options>(sweep::QUESTION.name, &folder, deadline)
        else {
            return Ok(());
        };
        let progress = self.progress.stage(1, STAGES, "sweep");
        let finished = sweep::run(Request { progress, ..request })?;
        self.results.sweep = Some(Stage::of(finished, folder));
        self.results.write().and_then(|()| interrupt::check())
    }

    fn sheet(&mut self) -> Result<()> {
        let folder = self.results.path().join(CARD_FOLDER);
        let Some(request) =
            self.request::<probe::Options>(probe::QUESTION.name, &folder, self.deadline)
        else {
            return Ok(());
        };
        let sources = request.sources.with::<probe::Options>("all", true);
        let (options, progress) = (sources.parse()?, self.progress.stage(2, STAGES, "data sheet"));
        // A fault of an AMD card aborts the process, and the bundle must then say in which part.
        let mut watcher = |run: &Run| {
            self.results.card =
                Some(Stage { run: run.clone(), folder: folder.clone(), failure: None });
            self.results.write()
        };
        let finished =
            probe::data_sheet(Request { sources, progress, ..request }, &options, &mut watcher)?;
        self.results.card = Some(Stage::of(finished, folder));
        interrupt::check()
    }

    fn finish(self, outcome: Result<()>) -> Result<Reply> {
        let mut written = self.results.write();
        if !self.sources.has("out") {
            written = written.and_then(|()| recorder::update_list(&recorder::library()));
        }
        self.results.reply(outcome.and(written).err())
    }
}
