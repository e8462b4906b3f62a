//! A folder of run folders, such as `results/runs`.

use std::fs::{self, File};
use std::path::Path;

use serde::de::DeserializeOwned;

use super::batch::Batch;
use super::ledger::Kind;
use super::{CARD_FOLDER, PAGE_FILE, RUN_FILE, SWEEP_FOLDER, names_in};
use crate::error::Result;

/// What a folder holds, with as much of each run as `T` asks for.
pub enum Listed<T> {
    Run(T),
    Capture { sweep: Option<T>, card: Option<T> },
}

/// Rewrites the page that lists the folders in `root`. `render` gets each with its name.
pub fn update_index<T: DeserializeOwned>(
    root: &Path,
    render: impl FnOnce(&[(String, Listed<T>)]) -> String,
) -> Result<()> {
    // Without turns, a list that was read earlier could be written later. Some file systems have no locks.
    let turn = File::options().create(true).append(true).open(root.join(".index.lock"));
    let _ = turn.as_ref().map(File::lock);
    let folders =
        names_in(root).filter_map(|name| listed(&root.join(&name)).map(|own| (name, own)));
    let mut batch = Batch::new(root, Kind::List);
    batch.add(PAGE_FILE, render(&Vec::from_iter(folders)))?;
    batch.commit()
}

fn listed<T: DeserializeOwned>(folder: &Path) -> Option<Listed<T>> {
    let run = |within: &str| {
        serde_json::from_str(&fs::read_to_string(folder.join(within).join(RUN_FILE)).ok()?).ok()
    };
    let capture = || Listed::Capture { sweep: run(SWEEP_FOLDER), card: run(CARD_FOLDER) };
    run("").map(Listed::Run).or_else(|| folder.join(PAGE_FILE).is_file().then(capture))
}
