//! Where Criterion has put its pages. It keeps that to itself, so this follows its rules and looks.

use std::path::PathBuf;

/// Criterion's page for the benchmark `id`; for an empty `id`, its index.
pub fn find(id: &str) -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    // A bench executable lies in <target>/<profile>/deps.
    let built_in = || Some(std::env::current_exe().ok()?.ancestors().nth(3)?.to_owned());
    let targets = [variable("CARGO_TARGET_DIR"), built_in(), Some("target".into())];
    let homes = variable("CRITERION_HOME")
        .into_iter()
        .chain(targets.into_iter().flatten().map(|target| target.join("criterion")));
    homes.map(|home| home.join(id).join("report/index.html")).find(|page| page.is_file())
}
