//! `setclash report`.

use super::Reply;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<Reply> {
        Err(Error::system("`report` is not built yet"))
    }
}
