//! The command line: parse, call, print. One file a command.

mod counters;
mod devices;
mod doctor;
mod emit;
mod export;
mod reply;
mod report;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use reply::Reply;

/// Microbenchmarks for L2 cache-set conflicts on GPUs.
#[derive(Parser)]
#[command(name = "setclash", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on standard output, with sizes in bytes
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    Devices(devices::Args),
    Doctor(doctor::Args),
    Emit(emit::Args),
    Counters(counters::Args),
    Report(report::Args),
    Export(export::Args),
}

/// Runs the `setclash` command on the process's arguments.
#[doc(hidden)]
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let reply = match cli.command {
        Command::Devices(args) => args.run(),
        Command::Doctor(args) => args.run(),
        Command::Emit(args) => args.run(),
        Command::Counters(args) => args.run(),
        Command::Report(args) => args.run(),
        Command::Export(args) => args.run(),
    };
    reply.unwrap_or_else(Reply::from).print(cli.json).into()
}
