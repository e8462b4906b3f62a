//! The command line: parse, call, print. One file a command.

mod addresses;
mod completions;
mod counters;
mod devices;
mod doctor;
mod emit;
mod export;
mod flags;
mod geometry;
mod levels;
mod map;
mod operators;
mod pad;
mod probe;
mod progress;
mod reply;
mod report;
mod seq;
mod sweep;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::device;
use crate::error::Error;
use crate::run::worker;
use reply::Reply;

/// Microbenchmarks for L2 cache-set conflicts on GPUs.
#[derive(Parser)]
#[command(
    name = "setclash",
    version,
    after_help = "Examples:
  setclash doctor                            check the set-up, with a remedy for each failure
  setclash sweep                             time colliding addresses on the first GPU
  setclash sweep --device sim:mi100-fitted   the same on a simulated card
  setclash probe                             infer ways, line, sets, policy and mapping
  setclash operators                         what each cache bit, store and atomic does to a line
  setclash levels                            each cache level's size, latency and bandwidth
  setclash pad --ld 4096                     whether a row pitch is slow, and the pad that cures it
  setclash map                               the set and bank of every line
  setclash counters results.csv              explain a profiler's output

Exit status: 0 done, 1 the device or system failed, 2 bad input, 3 no verdict, 130 interrupted."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on standard output, with sizes in bytes
    #[arg(long, global = true)]
    json: bool,
    /// Fix randomness [default: a new seed, which the run records]
    #[arg(long, global = true, value_name = "N")]
    seed: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    Devices(devices::Args),
    Doctor(doctor::Args),
    Addresses(addresses::Args),
    Emit(emit::Args),
    Sweep(sweep::Args),
    Counters(counters::Args),
    Probe(probe::Args),
    Operators(operators::Args),
    Levels(levels::Args),
    Pad(pad::Args),
    Map(map::Args),
    Seq(seq::Args),
    Report(report::Args),
    Export(export::Args),
    Completions(completions::Args),
}

/// Runs the `setclash` command on the process's arguments.
#[doc(hidden)]
pub fn main() -> ExitCode {
    if let Some(status) = worker::serve() {
        return status;
    }
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(misuse) if misuse.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            let message = misuse.to_string();
            return Reply::from(Error::input(message.trim_start_matches("error: ").trim_end()))
                .print(true)
                .into();
        }
        Err(help_or_misuse) => help_or_misuse.exit(),
    };
    let reply = match cli.command {
        Command::Devices(args) => args.run(),
        Command::Doctor(args) => args.run(cli.seed),
        Command::Addresses(args) => args.run(),
        Command::Emit(args) => args.run(),
        Command::Sweep(args) => args.run(cli.seed),
        Command::Probe(args) => args.run(cli.seed),
        Command::Operators(args) => args.run(cli.seed),
        Command::Levels(args) => args.run(cli.seed),
        Command::Pad(args) => args.run(cli.seed),
        Command::Map(args) => args.run(cli.seed),
        Command::Seq(args) => args.run(cli.seed),
        Command::Counters(args) => args.run(),
        Command::Report(args) => args.run(),
        Command::Export(args) => args.run(),
        Command::Completions(args) => args.run(),
    };
    device::exit_code(reply.unwrap_or_else(Reply::from).print(cli.json))
}
