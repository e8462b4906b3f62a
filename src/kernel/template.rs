//! Fills `{name}` in kernel text. Every value is ours, so nothing needs escaping.

const COMMENT_COLUMN: usize = 52;

/// Values may hold names themselves. A line that is left with nothing is dropped, and assembly
/// comments are lined up.
pub fn fill(template: &str, words: &[(&str, String)]) -> String {
    let mut text = String::new();
    for line in template.lines() {
        let known = |(open, _): (usize, &str)| {
            let name = line[open + 1..].split_once('}')?.0;
            words.iter().find(|word| word.0 == name).map(|word| (open, word))
        };
        if let Some((open, (name, value))) = line.match_indices('{').find_map(known) {
            let value = value.strip_suffix('\n').unwrap_or(value);
            let filled = format!("{}{value}{}\n", &line[..open], &line[open + name.len() + 2..]);
            if !filled.trim().is_empty() {
                text += &fill(&filled, words);
            }
        } else if let Some((code, comment)) = line.split_once("  ; ") {
            text += &format!("{:COMMENT_COLUMN$} ; {comment}\n", code.trim_end());
        } else {
            text += line;
            text.push('\n');
        }
    }
    text
}
