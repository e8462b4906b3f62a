//! Reads what ncu and rocprofv2 print when they are not asked for CSV, among the program's own output.

use std::collections::HashSet;

use super::builder::Repeat;
use super::candidate::{Evidence, Reader};
use super::cells::{Cells, Row};
use super::metric::Role;
use super::profile::{Format, Place, Profile, UNNAMED};
use crate::error::{Error, Result};
use crate::text::lines::Line;
use crate::text::{fields, number};

#[derive(Default)]
pub struct Terminal {
    /// Known from the first dispatch on.
    format: Option<Format>,
    /// How many lines were ncu's: of a kernel, a section or a metric that is kept.
    lines: usize,
    place: Place,
    kernel: Option<Kernel>,
    /// The heading of ncu's latest section.
    section: Option<String>,
}

/// The launch that ncu's tables are of.
struct Kernel {
    dispatch: usize,
    /// How many launches it stands for, if its tables have a minimum, a maximum and an average.
    launches: Option<u64>,
    /// The section of its first counter. No launch has a section twice.
    section: Option<String>,
    /// If it was pasted without its name, the serial numbers of its counters.
    pasted: Option<HashSet<usize>>,
}

impl Reader for Terminal {
    fn name(&self) -> &'static str {
        match self.format {
            Some(Format::NcuText) => "ncu's terminal output",
            _ => "rocprofv2's terminal output",
        }
    }

    fn evidence(&self) -> Evidence {
        match self.format {
            None => Evidence::None,
            Some(Format::NcuText) => Evidence::of_lines(self.lines),
            // One of rocprofv2's lines is a whole dispatch.
            Some(_) => Evidence::Firm,
        }
    }

    fn finish(self: Box<Self>, cells: Cells) -> Result<Profile> {
        cells.finish(self.format.unwrap_or(Format::NcuText), true)
    }

    fn take(&mut self, line: &Line, cells: &mut Cells) -> Result<()> {
        let text = line.text.trim();
        let lower = text.to_ascii_lowercase();
        // The program's own output may run into the start of the line.
        if let Some(start) = lower.find("dispatch_id(") {
            return self.rocprofv2(line, &text[start..], cells);
        }
        let field = |name: &str| lower.split(", ").find_map(|part| part.strip_prefix(name));
        if let Some(device) = field("device ").filter(|_| field("cc ").is_some()) {
            self.place.agent = device.to_owned();
        }
        let launches = field("invocations ").and_then(number::whole);
        if launches.is_some() || (field("context ").is_some() && field("stream ").is_some()) {
            self.lines += 1;
            self.kernel = Some(self.begin(kernel_name(text, &lower), launches, cells)?);
        } else if let Some((process, _)) = process(text) {
            (self.place.process, self.kernel) = (process.to_owned(), None);
        } else if lower.starts_with("section:") {
            self.lines += 1;
            self.section = Some(lower);
            self.kernel.take_if(|kernel| kernel.section == self.section);
        } else {
            self.ncu_metric(line, cells)?;
        }
        Ok(())
    }
}

impl Terminal {
    fn begin(&mut self, name: &str, launches: Option<u64>, cells: &mut Cells) -> Result<Kernel> {
        self.format = Some(Format::NcuText);
        let dispatch = cells.builder.begin(cells.builder.len() as u64, &self.place, name)?;
        Ok(Kernel { dispatch, launches, section: None, pasted: None })
    }

    /// `NAME UNIT VALUE`, where a label has blanks in it, and a value may have.
    fn ncu_metric(&mut self, line: &Line, cells: &mut Cells) -> Result<()> {
        let words: Vec<&str> = line.text.split_whitespace().filter(|&word| word != "(!)").collect();
        let is_value = |word: &&str| {
            word.starts_with(|c: char| c.is_ascii_digit()) || word.eq_ignore_ascii_case("nan")
        };
        let Some(first @ 1..) = words.iter().position(is_value) else { return Ok(()) };
        let (named, values) = words.split_at(first);
        let (name, unit) = match named {
            [name @ .., unit] if !name.is_empty() => (name.join(" "), unit.to_ascii_lowercase()),
            _ => (named.join(" "), String::new()),
        };
        let is_count = ["sector", "request"].iter().any(|base| unit.ends_with(base));
        // The advice between the tables is prose, which may name a metric too. Outside a kernel
        // the line may be anything, so only its unit shows it to be a metric.
        if unit != "%" && !(name.contains("__") && (is_count || self.kernel.is_some())) {
            return Ok(());
        }
        // Older releases wrap long names, and what is left of one may be another's.
        let counter = cells.builder.counter(&name)?;
        let counter =
            counter.filter(|one| is_count || matches!(one.role(), None | Some(Role::Rate)));
        // One blank may group a number's digits, but several part a summary's columns.
        let has_columns = values.len() % 3 == 0
            && values.iter().all(is_value)
            && !line.text.contains(&values.join(" "));
        let is_summary =
            has_columns || self.kernel.as_ref().is_some_and(|one| one.launches.is_some());
        let value = values[if is_summary { values.len() * 2 / 3 } else { 0 }..].join(" ");
        let Some(counter) = counter else {
            if self.kernel.is_some() || self.section.is_some() {
                cells.witness(&value);
            }
            return Ok(());
        };
        self.lines += 1;
        let is_repeat = |kernel: &Kernel| {
            kernel.pasted.as_ref().is_some_and(|had| had.contains(&counter.serial))
        };
        let mut kernel = match self.kernel.take().filter(|kernel| !is_repeat(kernel)) {
            Some(kernel) => kernel,
            None => {
                cells.builder.note("some tables come without their kernel's line, so a new dispatch is assumed wherever a section or a metric comes again".into());
                // Such a summary may be of any number of launches.
                let launches = has_columns.then_some(u64::MAX);
                Kernel { pasted: Some(HashSet::new()), ..self.begin(UNNAMED, launches, cells)? }
            }
        };
        kernel.section = kernel.section.or_else(|| self.section.clone());
        kernel.pasted.iter_mut().for_each(|had| _ = had.insert(counter.serial));
        let row = Row {
            line: line.number,
            dispatch: kernel.dispatch,
            repeat: Repeat::AllowUnchanged,
            may_group_with_points: true,
            launches: kernel.launches.unwrap_or(1),
        };
        self.kernel = Some(kernel);
        cells.unit(&counter, &unit)?;
        cells.take(row, &counter, &value, !line.ended)
    }

    /// `Dispatch_ID(0), GPU_ID(2), Kernel_Name("k"), TCC_HIT_sum(3.000000)`, from its `plugin/cli`.
    fn rocprofv2(&mut self, line: &Line, text: &str, cells: &mut Cells) -> Result<()> {
        let broken = || {
            Error::input(
                "this dispatch is cut short, or mixed with the program's own output; have rocprofv2 write a file, with -d DIR",
            )
        };
        let (mut fields, mut rest) = (Vec::new(), text);
        while !rest.is_empty() {
            let (name, after) = rest.split_once('(').ok_or_else(broken)?;
            let (value, after) = match after.strip_prefix('"') {
                Some(quoted) => quoted.split_once("\")"),
                None => after.split_once(')'),
            }
            .ok_or_else(broken)?;
            fields.push((name.trim(), value));
            rest = after.trim_start_matches([',', ';', ' ', '\t']);
        }
        let field = |key| fields.iter().find(|one| fields::key(one.0) == key).map(|one| one.1);
        let id = field("dispatchid").and_then(number::whole).ok_or_else(broken)?;
        let label = |key| field(key).unwrap_or_default().to_owned();
        let place = Place { agent: label("gpuid"), process: label("processid") };
        let kernel = field("kernelname").ok_or_else(broken)?;
        // It has a line for each die or pass, and does not say which.
        if cells.builder.find(id, &place, kernel).is_ok_and(|known| known.is_some()) {
            cells.builder.note("rocprofv2 prints a dispatch once for each pass, or each die, without saying which; have it write files, with -d DIR".into());
        }
        let row = Row {
            line: line.number,
            dispatch: cells.builder.begin(id, &place, kernel)?,
            repeat: Repeat::AllowUnchanged,
            may_group_with_points: false,
            launches: 1,
        };
        self.format = Some(Format::RocprofV2Text);
        for (name, value) in fields {
            if let Some(counter) = cells.builder.counter(name)? {
                cells.take(row, &counter, value, false)?;
            }
        }
        Ok(())
    }
}

/// `[793] program@host`
fn process(text: &str) -> Option<(&str, &str)> {
    let parts = text.strip_prefix('[')?.split_once("] ");
    parts.filter(|(id, rest)| id.parse::<u32>().is_ok() && rest.contains('@'))
}

/// After the name comes `(grid)x(block)` or, before ncu 2023, a date.
fn kernel_name<'a>(text: &'a str, lower: &str) -> &'a str {
    let end = match lower.rfind(")x(") {
        Some(sizes) => lower[..sizes].rfind(" ("),
        None => lower.rfind(", context ").map(|end| match lower[..end].rsplit_once(", ") {
            Some((name, date)) if date.starts_with("20") && date.contains(':') => name.len(),
            _ => end,
        }),
    };
    &text[..end.unwrap_or(text.len())]
}
