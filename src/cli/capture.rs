//! `setclash capture`.

use clap::ArgMatches;

use super::Reply;
pub use crate::capture::Options as Args;
use crate::error::Result;
use crate::instrument::Progress;
use crate::run::Sources;

pub fn run(flags: &ArgMatches) -> Result<Reply> {
    crate::capture::run(
        Sources::of::<Args>(flags).with_environment::<Args>(),
        Progress::on_terminal(),
    )
}
