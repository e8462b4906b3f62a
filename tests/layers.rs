//! Imports run one way, as `docs/architecture.md` says.

use std::path::{Path, PathBuf};

/// Each layer may use itself and those before it.
const LAYERS: [&[&str]; 13] = [
    &["error", "units", "limits", "text", "interrupt", "warn", "seeded_cases"],
    &["rocm"],
    &["cache"],
    &["pattern"],
    &["record"],
    &["kernel"],
    &["device"],
    &["profiler"],
    &["experiment"],
    &["store"],
    &["report"],
    &["run"],
    &["bench", "cli", "fuzz", "lib", "main"],
];

fn layer(module: &str) -> usize {
    LAYERS
        .iter()
        .position(|layer| layer.contains(&module))
        .unwrap_or_else(|| panic!("`{module}` is in no layer"))
}

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(
            path.extension().is_some_and(|extension| extension == "rs").then_some(path),
        ),
    }
}

/// The first word of each path after `crate::`, in braces or not.
fn imports(text: &str) -> Vec<&str> {
    let paths = text.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(['{', '}']).next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    let words = paths
        .filter_map(|path| path.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next());
    words.filter(|word| !word.is_empty()).collect()
}

#[test]
fn no_module_imports_from_a_later_layer() {
    assert_eq!(imports("use crate::{a, b::C};\ncrate::d::e();"), ["a", "b", "d"]);
    for module in Path::new(env!("CARGO_MANIFEST_DIR")).join("src").read_dir().unwrap() {
        let module = module.unwrap().path();
        let own = layer(module.file_stem().unwrap().to_str().unwrap());
        for file in sources(module) {
            for import in imports(&std::fs::read_to_string(&file).unwrap()) {
                assert!(layer(import) <= own, "{} imports {import}", file.display());
            }
        }
    }
}
