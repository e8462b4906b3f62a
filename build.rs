//! Lists the text that setclash can write by itself: its string literals, and its enums' variants as
//! they are printed. A bundle admits no other; see `src/doctor/own_words.rs`.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

use proc_macro2::{TokenStream, TokenTree};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src");
    let mut texts = BTreeSet::new();
    read(Path::new("src"), &mut texts)?;
    let list = Path::new(&env::var("OUT_DIR")?).join("own_text.txt");
    Ok(fs::write(list, Vec::from_iter(texts).join("\n"))?)
}

fn read(path: &Path, texts: &mut BTreeSet<String>) -> Result<(), Box<dyn Error>> {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        return Ok(());
    } else if path.is_dir() {
        path.read_dir()?.try_for_each(|entry| read(&entry?.path(), texts))?;
    } else if path.is_file() && path.extension().is_some_and(|extension| extension == "rs") {
        // If it does not parse, the compiler says why.
        collect(fs::read_to_string(path)?.parse().unwrap_or_default(), false, texts);
    }
    Ok(())
}

fn collect(code: TokenStream, is_enum: bool, texts: &mut BTreeSet<String>) {
    // The two tokens before this one, where they are names.
    let mut before = [String::new(), String::new()];
    for token in code {
        let mut name = String::new();
        match token {
            TokenTree::Ident(ident) => {
                name = ident.to_string();
                texts.extend(is_enum.then(|| kebab_case(&name)));
            }
            TokenTree::Group(_) if before == ["mod", "tests"] => {}
            TokenTree::Group(group) => collect(group.stream(), before[0] == "enum", texts),
            TokenTree::Literal(_) if before[0] == "doc" => {}
            TokenTree::Literal(literal) => texts.extend(string(&literal.to_string())),
            TokenTree::Punct(_) => {}
        }
        before = [std::mem::take(&mut before[1]), name];
    }
}

/// The text of a string literal, on one line.
fn string(literal: &str) -> Option<String> {
    let text = literal.trim_matches(['r', '#']).strip_prefix('"')?.strip_suffix('"')?;
    let text = text.replace("\\n", " ").replace('\\', "");
    Some(Vec::from_iter(text.split_whitespace()).join(" "))
}

fn kebab_case(name: &str) -> String {
    let spelt = name.chars().enumerate().flat_map(|(nth, letter)| {
        (nth > 0 && letter.is_uppercase()).then_some('-').into_iter().chain(letter.to_lowercase())
    });
    spelt.collect()
}
