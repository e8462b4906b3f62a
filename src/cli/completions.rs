//! `setclash completions`.

use super::Reply;
use crate::error::Result;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  setclash completions bash > ~/.local/share/bash-completion/completions/setclash")]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Result<Reply> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::command(), "setclash", &mut script);
        let script = String::from_utf8_lossy(&script).into_owned();
        Reply::new(&serde_json::json!({ "script": script }), script.clone())
    }
}
