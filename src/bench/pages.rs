//! Where Criterion has put its pages. It keeps that to itself, so this follows its rules and looks.

use std::path::{Component, Path, PathBuf};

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

/// A link from a page in `folder` to `page`.
pub fn link(folder: &Path, page: &Path) -> Option<String> {
    let (folder, page) = (folder.canonicalize().ok()?, page.canonicalize().ok()?);
    let shared = folder.components().zip(page.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let steps: Option<Vec<&str>> =
        up.chain(page.components().skip(shared)).map(|step| step.as_os_str().to_str()).collect();
    Some(steps?.join("/"))
}
