//! The sweep as `cargo bench` runs it: Criterion takes the samples, and setclash keeps them too.

use std::process::ExitCode;

use criterion::{Bencher, BenchmarkId};

use super::clock::{self, DeviceClock};
use super::pages;
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::RingSpec;
use crate::pattern::Ring;
use crate::questions::sweep::{self, Sweep};
use crate::run::{self, Request, Sources, worker};
use crate::units::variable;
use crate::{capture, device, questions, store};

const SHEET_VARIABLE: &str = "SETCLASH_SHEET";
const WITHOUT_GPU: [&str; 2] = ["cpu", "sim:mi100"];

/// One device's sweep, for a Criterion bench to drive. `benches/sweep.rs` shows how.
pub struct BenchSweep {
    sweep: Sweep,
    /// The point under way, once Criterion has asked for it.
    current: Option<Sampled>,
    /// Points handed to Criterion, whose filter may leave some out.
    offered: usize,
    /// The options of the data sheet, if one is to follow the whole sweep.
    sheet: Option<Sources>,
}

/// A point of a [`BenchSweep`].
#[derive(Clone, Copy, Debug)]
pub struct BenchPoint(RingSpec);

struct Sampled {
    spec: RingSpec,
    ring: Ring,
    /// The loads asked for and the time per load, for the calls since the count last changed.
    /// Warm-up doubles it and flat sampling does not, so in the end these are Criterion's samples.
    samples: Vec<(u32, f64)>,
}

impl BenchPoint {
    /// The ring as the function, and its lines as the parameter.
    pub fn id(&self) -> BenchmarkId {
        BenchmarkId::new(self.0.family(), self.0.lines)
    }
}

impl BenchSweep {
    /// A bench's whole `main`. Reads the TOML text `config` and the `SETCLASH_*` variables, calls `drive` for each
    /// device, then joins the counters and writes the report.
    ///
    /// Call it first: the profiled worker is this executable too, and does its work in here.
    pub fn main(config: &str, drive: impl FnMut(&mut Self)) -> ExitCode {
        Self::run(config, false, drive)
    }

    /// As [`main`](Self::main). After the whole default sweep on a GPU it goes on as `setclash capture`
    /// does, with the data sheet and the bundle, unless `SETCLASH_SHEET` is `off`.
    pub fn capture(config: &str, drive: impl FnMut(&mut Self)) -> ExitCode {
        Self::run(config, true, drive)
    }

    fn run(config: &str, may_capture: bool, mut drive: impl FnMut(&mut Self)) -> ExitCode {
        if let Some(status) = worker::serve() {
            return status;
        }
        let mut all = || {
            let mut request = Request::new(sweep::QUESTION.name, questions::ALL);
            let options = sweep::Options::gather(&mut request.sources, None, config)?;
            let has_sheet = may_capture && wants_sheet()? && options.is_default_sweep();
            for sweep in plan(&request, options)? {
                let is_on_gpu = sweep.run().device.backend.is_gpu();
                let sheet = (has_sheet && is_on_gpu).then(|| request.sources.clone());
                let mut bench = Self { sweep, current: None, offered: 0, sheet };
                drive(&mut bench);
                let outcome = bench.commit();
                bench.finish(outcome)?;
            }
            Ok(())
        };
        device::exit_code(all().map_or_else(|error: Error| error.print(), |()| 0))
    }

    /// The name for the benchmark group. It holds the device, so baselines never mix.
    pub fn group(&self) -> String {
        run::label(&self.sweep.run().device)
    }

    /// The device's clock.
    pub fn clock(&self) -> DeviceClock {
        DeviceClock(self.sweep.run().device.unit)
    }

    /// Records the point before, and gives the next.
    pub fn next_point(&mut self) -> Option<BenchPoint> {
        loop {
            self.commit().unwrap_or_else(|error| self.abort(error));
            let spec = self.sweep.next_point()?;
            // Criterion cannot skip a benchmark once it has begun.
            if !self.sweep.is_started()
                || self.sweep.ring(&spec).unwrap_or_else(|error| self.abort(error)).is_some()
            {
                self.offered += 1;
                return Some(BenchPoint(spec));
            }
        }
    }

    /// Takes one sample of `point`. The first call sets the device up, outside Criterion's planning.
    ///
    /// Criterion has no way to fail, so on an error this saves the run and ends the process.
    pub fn sample(&mut self, point: BenchPoint, bencher: &mut Bencher<DeviceClock>) {
        let mut sampled = self
            .current
            .take()
            .map_or_else(|| self.begin(point.0), Ok)
            .unwrap_or_else(|error| self.abort(error));
        bencher.iter_custom(|iterations| {
            let loads = clock::loads_for(iterations);
            let per_load = self
                .sweep
                .sample(&sampled.spec, &sampled.ring, loads)
                .unwrap_or_else(|error| self.abort(error));
            sampled.samples.retain(|sample| sample.0 == loads);
            sampled.samples.push((loads, per_load));
            clock::total(per_load, iterations)
        });
        self.current = Some(sampled);
    }

    fn begin(&mut self, spec: RingSpec) -> Result<Sampled> {
        let ring = self.sweep.ring(&spec)?.ok_or_else(|| self.sweep.shortfall())?;
        Ok(Sampled { spec, ring, samples: Vec::new() })
    }

    fn commit(&mut self) -> Result<()> {
        let Some(Sampled { spec, ring, samples }) = self.current.take() else { return Ok(()) };
        let page = pages::find(&format!("{}/{}", self.group(), spec.id()));
        let link =
            self.sweep.folder().zip(page).and_then(|(folder, page)| store::link(folder, &page));
        self.sweep.measure(&spec, &ring, &samples, link)
    }

    fn finish(&mut self, outcome: Result<()>) -> Result<()> {
        if !self.sweep.is_started() {
            return outcome;
        }
        let (measured, offered) = (self.sweep.run().points.len(), self.offered);
        // A point that failed was offered too.
        let is_filtered = measured + usize::from(outcome.is_err()) < offered;
        if outcome.is_ok() && is_filtered {
            self.sweep.warn(format!(
                "Criterion's filter chose {measured} of the config's {offered} points"
            ));
        }
        let finished = self.sweep.finish(outcome);
        if finished.has_report {
            let criterion = pages::find("").map_or(String::new(), |index| {
                format!("Criterion's report: {}\n", index.display())
            });
            eprintln!("\n{}{criterion}", finished.summary);
        }
        let has_stopped = finished.failure.as_ref().is_some_and(|error| error.kind().is_stop());
        let sheet = self.sheet.take().filter(|_| !is_filtered && !has_stopped);
        let Some((sources, folder)) = sheet.zip(self.sweep.folder()) else {
            return finished.failure.map_or(Ok(()), Err);
        };
        eprintln!("The data sheet follows. {SHEET_VARIABLE}=off leaves it out.");
        let of_sweep = finished.failure.clone();
        let reply = capture::after_sweep(sources, finished, folder, self.sweep.deadline())?;
        eprintln!("\n{}", reply.text);
        // An answer that the sheet leaves open is no failure of the bench.
        let of_capture = reply.failure.filter(|error| error.kind() != ErrorKind::Inconclusive);
        of_sweep.or(of_capture).map_or(Ok(()), Err)
    }

    fn abort(&mut self, error: Error) -> ! {
        let status = self.finish(Err(error.clone())).err().unwrap_or(error).print();
        device::exit_code(status);
        std::process::exit(status.into())
    }
}

fn wants_sheet() -> Result<bool> {
    match variable(SHEET_VARIABLE).map(|word| word.trim().to_ascii_lowercase()).as_deref() {
        None | Some("on" | "1" | "true" | "yes") => Ok(true),
        Some("off" | "0" | "false" | "no") => Ok(false),
        Some(other) => {
            Err(Error::input(format!("{SHEET_VARIABLE}: `{other}` is neither on nor off")))
        }
    }
}

/// The sweep of the device that was named or of the first GPU; with neither, those that need none.
fn plan(request: &Request, mut options: sweep::Options) -> Result<Vec<Sweep>> {
    options.run.device.out = None;
    // Criterion runs each benchmark once and writes nothing unless it is given `--bench` alone.
    let has = |flag: &str| std::env::args_os().any(|argument| argument == flag);
    let keep = has("--bench") && !has("--test");
    let on = |device: &str| {
        let mut options = options.clone();
        options.run.device.device = Some(device.to_owned());
        Sweep::new(request, &options, keep)
    };
    if !options.run.device.name().trim().eq_ignore_ascii_case("auto") {
        return Ok(vec![Sweep::new(request, &options, keep)?]);
    }
    let reasons = match device::first_gpu()? {
        Ok(gpu) => return Ok(vec![on(&gpu)?]),
        Err(reasons) => reasons,
    };
    let [cpu, simulated] = WITHOUT_GPU;
    crate::warn(format_args!(
        "there is no usable GPU, so this runs on {cpu} and on {simulated}, which is simulated:\n{reasons}"
    ));
    let simulated = on(simulated)?;
    match on(cpu) {
        Err(error) if error.kind() == ErrorKind::Input => {
            crate::warn(format_args!("{cpu} is skipped: {error}"));
            Ok(vec![simulated])
        }
        cpu => Ok(vec![cpu?, simulated]),
    }
}
