//! The command line: parse, call, print. Each tool has a file here, and each question brings its own
//! command.

mod addresses;
mod capture;
mod completions;
mod counters;
mod devices;
mod doctor;
mod emit;
mod emit_kernel;
mod export;
mod print;
mod report;

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::error::{Error, Result};
use crate::instrument::Progress;
use crate::run::{self, Reply, Request, Sources, options, worker};
use crate::{device, questions};
use print::print;

/// Microbenchmarks for L2 cache-set conflicts on GPUs.
#[derive(Parser)]
#[command(
    name = "setclash",
    version,
    after_help = "Examples:
  setclash capture                           measure everything, into one folder and one file to send
  setclash doctor                            check the set-up, with a remedy for each failure
  setclash sweep                             time colliding addresses on the first GPU
  setclash sweep --device sim:mi100-fitted   the same on a simulated card
  setclash probe                             infer ways, line, sets, policy and mapping
  setclash operators                         what each cache bit, store and atomic does to a line
  setclash levels                            each cache level's size, latency and bandwidth
  setclash pad --ld 4096                     whether a row pitch is slow, and the pad that cures it
  setclash tune transpose                    which pad and cache bits make a kernel fastest
  setclash map                               the set and bank of every line
  setclash counters results.csv              explain a profiler's output

Exit status: 0 done, 1 the device or system failed, 2 bad input, 3 no verdict, 130 interrupted."
)]
struct Cli {
    /// Print one JSON object on standard output, with sizes in bytes
    #[arg(long, global = true)]
    json: bool,
    /// Fix randomness [default: a new seed, which the run records]
    #[arg(long, global = true, value_name = "N", value_parser = options::number::<u64>)]
    seed: Option<u64>,
}

// The commands that are no question of their own.
#[derive(Subcommand)]
enum Tool {
    Capture(capture::Args),
    Devices(devices::Args),
    Doctor(doctor::Args),
    Addresses(addresses::Args),
    Emit(emit::Args),
    Counters(counters::Args),
    Report(report::Args),
    Export(export::Args),
    Completions(completions::Args),
}

/// With a subcommand for each question and each tool.
fn command() -> clap::Command {
    let questions = questions::ALL.iter().map(|own| (own.flags)(clap::Command::new(own.name)));
    let all = Tool::augment_subcommands(Cli::command().subcommands(questions));
    all.subcommand_required(true).arg_required_else_help(true)
}

/// Runs the `setclash` command on the process's arguments.
#[doc(hidden)]
pub fn main() -> ExitCode {
    if let Some(status) = worker::serve() {
        return status;
    }
    let flags = match command().try_get_matches() {
        Ok(flags) => flags,
        Err(misuse) => {
            let as_json = std::env::args_os().any(|word| word == "--json");
            let error = match run::invalid_value(&misuse) {
                Some(error) => error,
                None if misuse.use_stderr() && as_json => {
                    Error::input(misuse.to_string().trim_start_matches("error: ").trim_end())
                }
                None => misuse.exit(),
            };
            return print(error.into(), as_json).into();
        }
    };
    device::exit_code(print(reply(&flags).unwrap_or_else(Reply::from), flags.get_flag("json")))
}

fn reply(all: &ArgMatches) -> Result<Reply> {
    let (name, flags) = all.subcommand().ok_or_else(|| Error::input("name a command"))?;
    if let Some(question) = questions::ALL.iter().find(|question| question.name == name) {
        let sources =
            Sources::of_flags(&(question.flags)(clap::Command::new(question.name)), flags);
        let request = Request::new(question.name, questions::ALL);
        let progress = Progress::on_terminal();
        return (question.ask)(&Request { flags: flags.clone(), sources, progress, ..request });
    }
    match Tool::from_arg_matches(all).map_err(|misuse| Error::input(misuse.to_string()))? {
        Tool::Capture(_) => capture::run(flags),
        Tool::Devices(args) => args.run(),
        Tool::Doctor(args) => args.run(flags),
        Tool::Addresses(args) => args.run(),
        Tool::Emit(args) => args.run(),
        Tool::Counters(args) => args.run(),
        Tool::Report(args) => args.run(),
        Tool::Export(args) => args.run(),
        Tool::Completions(args) => args.run(),
    }
}
