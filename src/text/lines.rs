//! Numbered lines of any ending, one in memory at a time.

use std::io::BufRead;

use anstream::adapter::strip_str;

use crate::error::{Error, Result};
use crate::limits;
use crate::text;
use crate::units::Bytes;

pub struct Lines<R> {
    source: R,
    bytes: Vec<u8>,
    number: u64,
    after_return: bool,
}

pub struct Line {
    pub number: u64,
    pub text: String,
    /// False for a last line that stops without a line end.
    pub ended: bool,
}

impl<R: BufRead> Lines<R> {
    pub fn new(source: R) -> Self {
        Self { source, bytes: Vec::new(), number: 0, after_return: false }
    }

    pub fn next(&mut self) -> Result<Option<Line>> {
        self.bytes.clear();
        self.number += 1;
        let ended = loop {
            let buffer = self
                .source
                .fill_buf()
                .map_err(|cause| super::damaged(&cause).within(format!("line {}", self.number)))?;
            let Some(&first) = buffer.first() else { break false };
            if std::mem::take(&mut self.after_return) && first == b'\n' {
                self.source.consume(1);
                continue;
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = end.unwrap_or(buffer.len());
            self.bytes.extend_from_slice(&buffer[..length]);
            self.after_return = buffer.get(length) == Some(&b'\r');
            self.source.consume(length + usize::from(end.is_some()));
            if self.bytes.len() as u64 > limits::COUNTER_LINE {
                let (number, limit) = (self.number, Bytes(limits::COUNTER_LINE));
                return Err(Error::input(format!(
                    "line {number} is over the limit of {limit}; check that it is the right file"
                )));
            }
            if end.is_some() {
                break true;
            }
        };
        Ok((ended || !self.bytes.is_empty()).then(|| Line {
            number: self.number,
            text: self.text(),
            ended,
        }))
    }

    /// The line as a terminal would show it: captured output keeps its colour codes.
    fn text(&self) -> String {
        // Nearly every line has nothing to strip.
        let is_plain =
            self.bytes.iter().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\t'));
        if is_plain && let Ok(text) = str::from_utf8(&self.bytes) {
            return text.to_owned();
        }
        let line = String::from_utf8_lossy(&self.bytes);
        text::tidy(&strip_str(&line).collect::<String>())
    }
}
