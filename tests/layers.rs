//! Imports run one way, as `docs/architecture.md` says.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Each layer may use itself and those before it.
const LAYERS: [&[&str]; 15] = [
    &["error", "units", "limits", "text", "deadline", "interrupt", "warn", "seeded_cases"],
    &["rocm"],
    &["cache"],
    &["pattern"],
    &["record"],
    &["kernel"],
    &["device"],
    &["profiler"],
    &["instrument"],
    &["store"],
    &["report"],
    &["run", "export"],
    &["questions", "doctor"],
    &["capture"],
    &["api", "cli", "fuzz", "lib", "main"],
];

/// Each question may build on those before it.
const QUESTIONS: [&str; 8] = ["probe", "map", "operators", "levels", "pad", "tune", "seq", "sweep"];

fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(
            path.extension().is_some_and(|extension| extension == "rs").then_some(path),
        ),
    }
}

/// `a/b/mod.rs` and `a/b.rs` are both `[a, b]`.
fn module_of(file: &Path) -> Vec<String> {
    let path = file.strip_prefix(source_folder()).unwrap().with_extension("");
    let names = path.iter().map(|name| name.to_str().unwrap().to_owned());
    names.filter(|name| name != "mod").collect()
}

/// The paths of the `use` tree at the start of `text`, each after `stem`. Returns the text after it.
fn expand<'a>(mut text: &'a str, mut stem: Vec<String>, paths: &mut Vec<Vec<String>>) -> &'a str {
    loop {
        text = text.trim_start();
        if text.starts_with('{') {
            while text.starts_with(['{', ',']) {
                text = expand(&text[1..], stem.clone(), paths);
                text = text.trim_start_matches(|c| !",}".contains(c));
            }
            return &text[1..];
        }
        let end = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        match &text[..end] {
            "crate" => stem.clear(),
            "super" => _ = stem.pop(),
            "self" | "" => {}
            name => stem.push(name.to_owned()),
        }
        match text[end..].strip_prefix("::") {
            Some(rest) => text = rest,
            None => {
                paths.push(stem);
                return &text[end..];
            }
        }
    }
}

/// Every path from `crate` or `super` in the text of `module`, its tests apart.
fn imports(module: &[String], text: &str) -> Vec<Vec<String>> {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let mut paths = Vec::new();
    for (start, _) in code.match_indices("crate::").chain(code.match_indices("super::")) {
        if !code[..start].ends_with("::") {
            expand(&code[start..], module.to_vec(), &mut paths);
        }
    }
    paths
}

/// For each module that has modules in it, which of those import which. `""` is the crate.
fn siblings() -> BTreeMap<String, BTreeSet<(String, String)>> {
    let files = sources(source_folder());
    let modules = BTreeSet::from_iter(files.iter().map(|file| module_of(file)));
    let mut edges: BTreeMap<String, BTreeSet<_>> = BTreeMap::new();
    for file in &files {
        let own = module_of(file);
        for path in imports(&own, &std::fs::read_to_string(file).unwrap()) {
            let depth = own.iter().zip(&path).take_while(|(a, b)| a == b).count();
            if depth < own.len().min(path.len()) && modules.contains(&path[..=depth]) {
                let edge = (own[depth].clone(), path[depth].clone());
                edges.entry(own[..depth].join("::")).or_default().insert(edge);
            }
        }
    }
    edges
}

#[test]
fn imports_are_read_as_the_compiler_reads_them() {
    let text = "use crate::{a, b::{self, C as D},\n};\nuse super::super::e;\ncrate::f::g();";
    let paths = imports(&["x".into(), "y".into(), "z".into()], text);
    let paths = BTreeSet::from_iter(paths.iter().map(|path| path.join(".")));
    assert_eq!(Vec::from_iter(paths), ["", "a", "b", "b.C", "f.g", "x.e"]);
}

#[test]
fn no_module_imports_from_a_later_layer() {
    let layer = |module: &str| {
        let layer = LAYERS.iter().position(|layer| layer.contains(&module));
        layer.unwrap_or_else(|| panic!("`{module}` is in no layer"))
    };
    for (user, used) in &siblings()[""] {
        assert!(layer(used) <= layer(user), "{user} imports {used}");
    }
}

#[test]
fn a_question_builds_only_on_earlier_ones() {
    let place = |name: &str| QUESTIONS.iter().position(|question| *question == name);
    let edges = &siblings()["questions"];
    assert!(edges.contains(&("operators".to_owned(), "probe".to_owned())));
    for (user, used) in edges.iter().filter(|(user, _)| user != "tests") {
        assert!(place(used).unwrap() < place(user).unwrap(), "{user} imports {used}");
    }
}

#[test]
fn no_modules_of_one_folder_import_each_other_in_a_circle() {
    let mut circles = siblings();
    for edges in circles.values_mut() {
        // An import on a circle has one before it and one after it.
        for _ in 0..edges.len() {
            let all = edges.clone();
            edges.retain(|(user, used)| {
                all.iter().any(|edge| edge.0 == *used) && all.iter().any(|edge| edge.1 == *user)
            });
        }
    }
    circles.retain(|_, edges| !edges.is_empty());
    assert!(circles.is_empty(), "{circles:?}");
}

#[test]
fn a_question_is_named_in_few_files_outside_its_own_and_in_none_of_the_report() {
    for question in QUESTIONS {
        let field = if question == "seq" { "sequences" } else { question };
        let mut naming = Vec::new();
        for file in sources(source_folder()) {
            let (module, text) = (module_of(&file), std::fs::read_to_string(&file).unwrap());
            let is_own =
                |path: &Vec<String>| path.starts_with(&["questions".into(), question.into()]);
            let is_exempt = is_own(&module)
                || module.iter().any(|name| ["record", "export", "tests"].contains(&name.as_str()));
            let is_named = imports(&module, &text).iter().any(is_own)
                || [
                    format!("run.{field}"),
                    format!("run().{field}"),
                    format!("{question}::QUESTION"),
                ]
                .iter()
                .any(|name| text.contains(name));
            naming.extend((is_named && !is_exempt).then(|| module.join("::")));
        }
        assert!((1..=5).contains(&naming.len()), "{question}: {naming:?}");
        assert!(
            !naming.iter().any(|module| module.starts_with("report")),
            "{question}: {naming:?}"
        );
    }
}
