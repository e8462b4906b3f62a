//! Splits one line of a table into its fields.
//!
//! A CSV library will not do: rocprofv3 quotes kernel names without escaping the quotes in them,
//! and a quote that never closes has to be reported, not read on into the next rows.

pub const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

/// The fields without their quotes and padding, or nothing if a quote never closes.
pub fn split(line: &str, delimiter: char) -> Option<Vec<&str>> {
    let is_padding = |c: char| c != delimiter && c.is_whitespace();
    let mut fields = Vec::new();
    let mut rest = line;
    loop {
        rest = rest.trim_start_matches(is_padding);
        // `="12"` is how a spreadsheet is told to keep text as it is.
        let (field, after) = match rest.strip_prefix('"').or_else(|| rest.strip_prefix("=\"")) {
            Some(inside) => {
                let ends_field = |&at: &usize| {
                    inside[at + 1..]
                        .trim_start_matches(is_padding)
                        .chars()
                        .next()
                        .is_none_or(|c| c == delimiter)
                };
                let mut quotes = inside.match_indices('"').map(|(at, _)| at).peekable();
                let end = loop {
                    let at = quotes.next()?;
                    if quotes.next_if_eq(&(at + 1)).is_none() && ends_field(&at) {
                        break at;
                    }
                };
                (&inside[..end], inside[end + 1..].trim_start_matches(is_padding))
            }
            None => rest.split_at(rest.find(delimiter).unwrap_or(rest.len())),
        };
        fields.push(field.trim());
        match after.strip_prefix(delimiter) {
            Some(next) => rest = next,
            None => return Some(fields),
        }
    }
}

/// `Kernel_Name`, `KernelName` and `kernel name` are one column.
pub fn key(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}
