//! Turns the text of values into numbers for the profile, and learns the file's decimal mark.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::builder::{Builder, OVERHEAD, Repeat, is_rate};
use super::metric::{Counter, Role};
use super::profile::{Format, Place, Profile};
use crate::error::{Error, Result};
use crate::text::number::{self, Mark, Number, is_count};

pub const AS_WRITTEN: &str = "use the file as the profiler wrote it";

/// How the values of one row or line are written.
#[derive(Clone, Copy)]
pub struct Row {
    pub line: u64,
    pub dispatch: usize,
    pub repeat: Repeat,
    /// Between commas, only ncu groups digits with points.
    pub may_group_with_points: bool,
    /// How many launches it averages, as ncu's `--print-summary` does.
    pub launches: u64,
}

#[derive(Default)]
pub struct Cells {
    pub builder: Builder,
    /// Whether any number could be read with that decimal mark only.
    points: bool,
    commas: bool,
    /// The first count whose value depends on the mark.
    doubt: Option<String>,
    doubtful_total: Option<String>,
    /// Whether any such count is written with a point.
    doubts_point: bool,
    /// Totals that are rounded, by serial number.
    scaled: HashSet<usize>,
    /// By dispatch, a bit for each die that has had its row.
    dies: HashMap<usize, u64>,
}

impl Cells {
    pub fn new(builder: Builder) -> Self {
        Self { builder, ..Self::default() }
    }

    /// The dispatch to which rocprofv2's row for one die adds.
    pub fn of_die(&mut self, id: u64, place: &Place, kernel: &str, die: &str) -> Result<usize> {
        let bit = number::whole(die).and_then(|die| 1u64.checked_shl(die.try_into().ok()?));
        let bit = bit.ok_or_else(|| {
            Error::input(format!("XCC_Index is `{die}`, which numbers no die; {AS_WRITTEN}"))
        })?;
        let lacks_it = |known: &usize| self.dies.get(known).is_some_and(|dies| dies & bit == 0);
        let dispatch = match self.builder.find(id, place, kernel)?.filter(lacks_it) {
            Some(known) => known,
            None => {
                self.builder.keep(OVERHEAD).and_then(|()| self.builder.begin(id, place, kernel))?
            }
        };
        *self.dies.entry(dispatch).or_default() |= bit;
        Ok(dispatch)
    }

    /// Unless told otherwise, ncu may scale a value to `Ksector` and round it.
    pub fn unit(&mut self, counter: &Counter, unit: &str) -> Result<()> {
        let unit = unit.to_ascii_lowercase();
        let is_scaled = match counter.role() {
            Some(_) => ["sector", "request"]
                .iter()
                .any(|base| unit.contains(base) && !unit.starts_with(base)),
            // One that was asked for by name may have any unit, such as `byte/sector`.
            None => matches!(
                unit.strip_prefix(['k', 'm', 'g', 't']),
                Some("byte" | "sector" | "request")
            ),
        };
        if is_scaled {
            let name = &counter.name;
            let fault = format!("{name} is rounded to `{unit}`; run ncu with --print-units base");
            match counter.role() {
                None | Some(Role::Hits | Role::Misses) => return Err(Error::input(fault)),
                Some(_) if self.scaled.insert(counter.serial) => self.builder.note(fault),
                _ => {}
            }
        }
        Ok(())
    }

    /// `is_last` says that the file stops right after `text`.
    pub fn take(
        &mut self,
        row: Row,
        counter: &Rc<Counter>,
        text: &str,
        is_last: bool,
    ) -> Result<()> {
        // ncu can list a metric's instances after its value.
        let text = text.split_once(" (").map_or(text, |(value, _)| value);
        // It also flags a value that it doubts.
        let text = text.trim_start_matches("(!) ");
        let (name, line, role) = (&counter.name, row.line, counter.role());
        if role.is_some() && text.eq_ignore_ascii_case("nan") {
            self.builder.record_nan(row.dispatch);
        }
        if number::is_absent(text) && row.repeat == Repeat::Add && counter.counts_lookups() {
            return Err(Error::input(format!(
                "{name} is absent for this die, so the dies cannot be added up; {AS_WRITTEN}"
            )));
        } else if number::is_absent(text) || self.scaled.contains(&counter.serial) {
            return Ok(());
        } else if row.launches > 1 {
            self.builder.note("this summary averages each kernel's launches, so counts are left out and a rate is the mean of their rates; print it without --print-summary for each launch".into());
            if role != Some(Role::Rate) {
                return Ok(());
            }
        } else if row.repeat == Repeat::Add && role == Some(Role::Rate) {
            self.builder.note(format!(
                "{name} is given for each die, and rates do not add up, so it is left out"
            ));
            return Ok(());
        }
        let number = match role {
            None => Number::parse(text).ok_or(""),
            Some(Role::Rate) => rate(text),
            Some(_) => count(text, row.may_group_with_points),
        };
        let number = match number.map_err(|fault| format!("{name} is `{text}`, which {fault}")) {
            Ok(number) => number,
            Err(fault) if counter.counts_lookups() => {
                return Err(Error::input(format!("{fault}; {AS_WRITTEN}")));
            }
            // The file's other counters may still give the result.
            Err(fault) => {
                if role.is_some() {
                    self.builder.note(format!("line {line}: {fault}, and was skipped"));
                }
                return Ok(());
            }
        };
        if role.is_some() && number.value(None).is_none() {
            self.doubts_point |= text.contains('.');
            let doubt =
                if counter.counts_lookups() { &mut self.doubt } else { &mut self.doubtful_total };
            doubt.get_or_insert_with(|| format!("line {line}: {name} is `{text}`"));
        }
        if role.is_some() && is_last {
            self.builder.note_unended(line, name);
        }
        self.believe(number);
        self.builder.record(row.dispatch, counter, number, row.repeat)
    }

    /// Learns the decimal mark from a cell that is not kept.
    pub fn witness(&mut self, cell: &str) {
        // ncu's compute capability is `9.0` in every locale.
        let is_version = cell.len() <= 4 && cell.contains('.');
        if !self.points && !self.commas && !is_version && cell.contains(['.', ',']) {
            Number::parse(cell).into_iter().for_each(|number| self.believe(number));
        }
    }

    fn believe(&mut self, number: Number) {
        self.points |= number.proves() == Some(Mark::Point);
        self.commas |= number.proves() == Some(Mark::Comma);
    }

    /// With `is_english`, `1,000` is a thousand unless the file shows otherwise.
    pub fn finish(mut self, format: Format, is_english: bool) -> Result<Profile> {
        let mark = match (self.points, self.commas) {
            (true, false) => Some(Mark::Point),
            (false, true) => Some(Mark::Comma),
            (false, false) if is_english && !self.doubts_point => Some(Mark::Point),
            _ => None,
        };
        let unsettled = |doubt: Option<String>| {
            Some(format!(
                "{}, and nothing shows whether that mark separates thousands or decimals; save the file without thousands separators",
                doubt.filter(|_| mark.is_none())?
            ))
        };
        unsettled(self.doubtful_total).into_iter().for_each(|note| self.builder.note(note));
        match unsettled(self.doubt) {
            Some(refusal) => Err(Error::input(refusal)),
            None => self.builder.finish(format, mark),
        }
    }
}

/// A count is whole, which settles `1,784`.
fn count(text: &str, may_group_with_points: bool) -> Result<Number, &'static str> {
    let mut number = Number::parse(text).ok_or("is not a number")?;
    number.with_comma = number.with_comma.filter(|&value| is_count(value));
    number.with_point = number.with_point.filter(|&value| is_count(value));
    let stray_point =
        !may_group_with_points && !text.contains(',') && text.matches('.').count() == 1;
    if number.with_point.is_none() && (number.with_comma.is_none() || stray_point) {
        Err("is not a count of events")
    } else if number.rounded {
        Err("has lost digits, as in a spreadsheet")
    } else {
        Ok(number)
    }
}

/// A rate does not run to thousands, which settles `37,500`.
fn rate(text: &str) -> Result<Number, &'static str> {
    let number = Number::parse(text.trim_end_matches(['%', ' '])).ok_or("is not a number")?;
    let least = number.readings().map(|(one, other)| one.min(other));
    let rate = least.filter(|&rate| is_rate(rate)).ok_or("is no hit rate")?;
    Ok(if number.proves().is_some() { number } else { Number::exact(rate) })
}
