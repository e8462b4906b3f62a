//! Takes user and host names out of text that is meant to be published.

use std::{env, fs};

use serde_json::Value;

/// A path under any other folder may name a person or a project.
const PUBLIC_FOLDERS: [&str; 5] = ["/dev/", "/sys/", "/usr/", "/lib/", "/opt/rocm"];
/// Characters that stand around a path in a message or a list.
const DELIMITERS: &str = " \t\n:;,=()`'\"";

/// In lower case, the longest first.
pub struct Names(Vec<String>);

impl Names {
    pub fn of_this_machine() -> Self {
        let variables = ["USER", "LOGNAME", "SUDO_USER", "USERNAME", "HOSTNAME", "COMPUTERNAME"];
        let files = ["/proc/sys/kernel/hostname", "/etc/hostname"];
        let home =
            env::home_dir().and_then(|home| Some(home.file_name()?.to_string_lossy().into_owned()));
        let named = variables.into_iter().filter_map(|name| env::var(name).ok());
        Self::new(
            named
                .chain(files.into_iter().filter_map(|file| fs::read_to_string(file).ok()))
                .chain(home),
        )
    }

    fn new(names: impl Iterator<Item = String>) -> Self {
        let with_short_form = |name: String| {
            let name = name.trim().to_ascii_lowercase();
            [name.split('.').next().unwrap_or_default().to_owned(), name]
        };
        let mut names: Vec<String> =
            names.flat_map(with_short_form).filter(|name| !name.is_empty()).collect();
        names.sort_by_key(|name| std::cmp::Reverse(name.len()));
        Self(names)
    }

    pub fn removed(&self, text: &str) -> String {
        self.without_names(&without_private_paths(text))
    }

    pub fn remove_from(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.removed(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.remove_from(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.remove_from(field)),
            _ => {}
        }
    }

    /// Only whole words go, or a user called `al` would take half of every message.
    fn without_names(&self, text: &str) -> String {
        let (lower, mut kept, mut copied) = (text.to_ascii_lowercase(), String::new(), 0);
        for (place, _) in text.char_indices() {
            if place < copied || lower[..place].ends_with(char::is_alphabetic) {
                continue;
            }
            let is_here = |name: &&String| {
                lower[place..]
                    .strip_prefix(*name)
                    .is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
            };
            if let Some(name) = self.0.iter().find(is_here) {
                kept.extend([&text[copied..place], "<name>"]);
                copied = place + name.len();
            }
        }
        kept + &text[copied..]
    }
}

/// The name of a library or of a ROCm release at a path's end is kept.
fn without_private_paths(text: &str) -> String {
    let is_delimiter = |c| DELIMITERS.contains(c);
    let piece = |piece: &str| {
        let word = piece.trim_end_matches(is_delimiter);
        let is_public = PUBLIC_FOLDERS
            .iter()
            .any(|folder| word.starts_with(folder) || format!("{word}/") == *folder);
        let is_path = word.starts_with(['/', '~', '.']) || word.matches('/').count() > 1;
        match word.rsplit_once('/').filter(|_| is_path && !is_public && !word.starts_with('$')) {
            None => piece.to_owned(),
            Some((_, last)) if last.contains(".so") || last.starts_with("rocm") => {
                format!("<path>/{last}{}", &piece[word.len()..])
            }
            Some(_) => format!("<path>{}", &piece[word.len()..]),
        }
    };
    text.split_inclusive(is_delimiter).map(piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_private_paths_go_and_the_rest_stays() {
        let names = Names::new(["al", "Node7.lab.example\n", ""].map(str::to_owned).into_iter());
        for (text, expected) in [
            ("AL on node7.lab.example: all équal, node7", "<name> on <name>: all équal, <name>"),
            ("/home/bob/x/libamdhip64.so.6: bad", "<path>/libamdhip64.so.6: bad"),
            (
                "/opt/rocm-6.2/lib:/scratch/bob:/usr/al_lib",
                "/opt/rocm-6.2/lib:<path>:/usr/<name>_lib",
            ),
            ("`--device=/dev/kfd`, size/ways, /usr", "`--device=/dev/kfd`, size/ways, /usr"),
        ] {
            let mut value = serde_json::json!({ "checks": [text] });
            names.remove_from(&mut value);
            assert_eq!(value["checks"][0], expected);
        }
    }
}
