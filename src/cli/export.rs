//! `setclash export`.

use super::Reply;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<Reply> {
        Err(Error::system("`export` is not built yet"))
    }
}
