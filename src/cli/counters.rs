//! `setclash counters`.

use super::Reply;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<Reply> {
        Err(Error::system("`counters` is not built yet"))
    }
}
