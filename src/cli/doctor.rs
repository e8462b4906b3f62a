//! `setclash doctor`.

use std::path::PathBuf;

use clap::ArgMatches;

use super::Reply;
use crate::doctor::bundle::Bundle;
use crate::doctor::{self, Checkup, Request};
use crate::error::{Error, Result};
use crate::instrument::Progress;
use crate::profiler::Choice;
use crate::record::{Check, CheckStatus as Status, Memory};
use crate::run::{Sources, options};

/// Check the set-up, run the controls, and name a remedy for each fault
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// Also write one file to attach to a bug report, with no names or paths in it
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
    /// Put this run into the bundle, such as one of `probe --all`, to contribute its result
    #[arg(long, value_name = "RUN", requires = "bundle")]
    include: Option<PathBuf>,
}

// Those that a variable can set too.
#[derive(clap::Args)]
struct Options {
    /// auto, hip:N, cuda:N, cpu or sim:NAME [default: auto]
    #[arg(long)]
    device: Option<String>,
    /// The allocator on which the controls must pass: device, managed or host [default: device]
    #[arg(long, value_parser = crate::units::parse_word::<Memory>)]
    memory: Option<Memory>,
    /// auto, off, rocprofv3, rocprofv2, rocprof or ncu [default: auto]
    #[arg(long, value_name = "NAME")]
    counters: Option<Choice>,
    /// Fix randomness [default: a new seed]
    #[arg(long, value_name = "N", value_parser = options::number::<u64>)]
    seed: Option<u64>,
}

impl Args {
    pub fn run(self, flags: &ArgMatches) -> Result<Reply> {
        let options: Options =
            Sources::of::<Options>(flags).with_environment::<Options>().parse()?;
        let request = Request {
            device: options.device.unwrap_or("auto".to_owned()),
            memory: options.memory.unwrap_or(Memory::Device),
            counters: options.counters.unwrap_or(Choice::Auto),
            seed: options::seed_or_new(options.seed),
        };
        let bundle = self.bundle.as_deref().map(crate::store::place_for).transpose()?;
        let run = self.include.as_deref().map(crate::questions::load).transpose()?;
        let progress = Progress::on_terminal();
        progress.begin("checking", 0);
        let bundle = bundle.map(|path| (Bundle::of_this_machine(), path));
        let write = |checkup: &Checkup| {
            let (bundle, path) = bundle.as_ref()?;
            Some(bundle.write(checkup, &Vec::from_iter(&run), path).map(|()| path))
        };
        // The last write reports what keeps these from working.
        let checkup = doctor::examine(&request, &mut |so_far| _ = write(so_far))?;
        let mut lines: Vec<String> = checkup.checks.iter().map(row).collect();
        let failed = checkup.checks.iter().filter(|check| check.status == Status::Failed);
        let failed: Vec<&str> = failed.map(|check| check.name.as_str()).collect();
        let mut failure = checkup.failure.as_ref().map(|error| {
            Error::new(
                error.kind(),
                format!("a sweep would fail; see the remedies under {}", failed.join(", ")),
            )
        });
        if failure.is_none() {
            lines.push("\nReady: `cargo bench` or `setclash sweep` can run.".to_owned());
        }
        match write(&checkup) {
            Some(Ok(path)) => lines.push(format!("\nWrote {}.", path.display())),
            Some(Err(error)) => failure = Some(error),
            None => {}
        }
        Ok(Reply::new(&checkup, lines.join("\n"))?.failing(failure))
    }
}

fn row(Check { name, status, message }: &Check) -> String {
    let status = match status {
        Status::Ok => "ok",
        Status::Note => "note",
        Status::Warning => "warning",
        Status::Failed => "FAILED",
    };
    format!("{status:<8} {name:<15} {}", message.replace('\n', &format!("\n{:25}", "")))
}
