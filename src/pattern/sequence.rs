//! The sequence language: `A B C A?` names lines of one set, and `?` marks an access as counted.

use std::collections::HashMap;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::TRACE_STEPS;
use crate::error::{Error, Result};
use crate::limits;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sequence {
    /// The distinct names, in order of first use.
    pub names: Vec<String>,
    /// For each access, an index into `names`.
    pub accesses: Vec<usize>,
    /// For each access, whether it counts. If none is marked, all do.
    pub counted: Vec<bool>,
    /// From a trailing `# 3 hits`.
    pub expected_hits: Option<usize>,
}

impl Sequence {
    /// Parses one sequence with its comment.
    pub fn parse(text: &str) -> Result<Self> {
        let (body, comment) = text.split_once('#').unwrap_or((text, ""));
        let expected_hits = expected_hits(comment)?;
        let mut sequence =
            Self { names: Vec::new(), accesses: Vec::new(), counted: Vec::new(), expected_hits };
        let mut known = HashMap::new();
        for token in tokens(body) {
            if sequence.accesses.len() == limits::SEQUENCE_ACCESSES {
                return Err(Error::input(format!(
                    "the sequence is over the limit of {} accesses; split it",
                    limits::SEQUENCE_ACCESSES
                )));
            }
            let name = token.strip_suffix('?').unwrap_or(token);
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Err(Error::input(format!(
                    "`{}` is not a line's name; use letters, digits and `_`, with `?` straight after a name to count it, as in `A B A?`",
                    token.escape_debug()
                )));
            }
            sequence.accesses.push(*known.entry(name).or_insert_with(|| {
                sequence.names.push(name.to_owned());
                sequence.names.len() - 1
            }));
            sequence.counted.push(name != token);
        }
        if sequence.accesses.is_empty() {
            return Err(Error::input("the sequence is empty; write one like `A B C A?`"));
        }
        if !sequence.counted.contains(&true) {
            sequence.counted.fill(true);
        }
        Ok(sequence)
    }

    /// Parses a file's text: one sequence a line, with blank lines and `#` comments between.
    pub fn parse_all(text: &str) -> Result<Vec<Self>> {
        let lines = text
            .lines()
            .zip(1..)
            .filter(|(line, _)| tokens(line.split('#').next().unwrap_or("")).next().is_some());
        let sequences = lines
            .map(|(line, number)| {
                Self::parse(line).map_err(|error| error.within(format_args!("line {number}")))
            })
            .collect::<Result<Vec<_>>>()?;
        if sequences.is_empty() {
            return Err(Error::input(
                "there is no sequence in it; write one a line, like `A B C A?`",
            ));
        }
        Ok(sequences)
    }

    /// Each access as it is written.
    pub fn tokens(&self) -> impl Iterator<Item = String> {
        let marked = self.counted.contains(&false);
        self.accesses.iter().zip(&self.counted).map(move |(&line, &counted)| {
            format!("{}{}", self.names[line], if marked && counted { "?" } else { "" })
        })
    }
}

/// Spreadsheets add semicolons, tabs and quotes to what was typed with blanks or commas.
fn tokens(body: &str) -> impl Iterator<Item = &str> {
    body.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';' | '"'))
        .filter(|token| !token.is_empty())
}

/// The count of a comment that starts `3 hits`, `1 Hit` or `3hits`.
fn expected_hits(comment: &str) -> Result<Option<usize>> {
    let comment = comment.trim_start_matches(['#', ' ', '\t']).to_ascii_lowercase();
    let (count, rest) =
        comment.split_at(comment.find(|c: char| !c.is_ascii_digit()).unwrap_or(comment.len()));
    let word = rest.trim_start().split(|c: char| !c.is_ascii_alphabetic()).next();
    if count.is_empty() || !matches!(word, Some("hit" | "hits")) {
        return Ok(None);
    }
    count.parse().map(Some).map_err(|_| {
        Error::input(format!("`{count} hits` is more than any sequence has; correct the count"))
    })
}

/// Accesses that bring a full set of `ways` ways to a known state, since a GPU cannot empty one:
/// random ones over 1.5·W lines, eight laps over W new lines, then 2·W new lines. Lines count from 0.
pub fn reset_prefix(ways: u32) -> Vec<usize> {
    let ways = ways as usize;
    let mixed = ways + ways.div_ceil(2);
    let mut random = Pcg64Mcg::seed_from_u64(0);
    // Room is left for one more sequence's worth of lines in a kernel's table.
    let mixing = (100 * ways).min(TRACE_STEPS.saturating_sub(16 * ways));
    let mut prefix: Vec<usize> = (0..mixing).map(|_| random.random_range(0..mixed)).collect();
    prefix.extend((0..8 * ways).map(|step| mixed + step % ways));
    prefix.extend(mixed + ways..reset_lines(ways as u32));
    prefix
}

/// How many distinct lines [`reset_prefix`] uses.
pub fn reset_lines(ways: u32) -> usize {
    (4 * ways + ways.div_ceil(2)) as usize
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn marks_choose_what_counts() {
        let marked = Sequence::parse("A B, a A?  # 1 hit, surely").unwrap();
        assert_eq!(marked.accesses, [0, 1, 2, 0]);
        assert_eq!(marked.counted, [false, false, false, true]);
        assert_eq!(marked.expected_hits, Some(1));
        let unmarked = Sequence::parse("c_0;c_1\tc_0 # 3 lines").unwrap();
        assert_eq!((unmarked.counted, unmarked.expected_hits), (vec![true; 3], None));
    }

    #[test]
    fn a_file_names_its_bad_line() {
        assert_eq!(Sequence::parse_all("# title\n\nA A\n,,,\nB # 0 Hits\n").unwrap().len(), 2);
        let message = Sequence::parse_all("A\n\nA ? B").unwrap_err().to_string();
        assert!(message.starts_with("line 3: `?`"), "{message}");
        assert!(Sequence::parse(&"A ".repeat(limits::SEQUENCE_ACCESSES + 1)).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn what_parses_prints_back(text in "[ABc_1?, é!]{0,24}") {
            if let Ok(sequence) = Sequence::parse(&text) {
                prop_assert_eq!(Sequence::parse(&sequence.tokens().collect::<Vec<_>>().join(" ")).unwrap(), sequence);
            }
        }
    }
}
