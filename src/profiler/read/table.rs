//! Reads the rows of the CSV layouts: rocprof v1, v2 and v3, their joins and exports, and ncu.

use super::builder::Repeat;
use super::cells::{AS_WRITTEN, Cells, Row};
use super::header::{Header, Shape};
use super::profile::{Format, Place};
use crate::error::{Error, Result};
use crate::text::fields;
use crate::text::lines::Line;
use crate::text::number::{self, Number};

pub struct Table {
    /// The latest: files joined end to end have several.
    pub header: Header,
    /// Within text or a table of another kind, which ncu's details mix in.
    aside: bool,
    /// In ncu's summary, which has no ids: what names the latest kernel, and how many came before.
    summarised: Option<(String, u64)>,
}

impl Table {
    pub fn new(header: Header) -> Self {
        Self { header, aside: false, summarised: None }
    }

    /// Takes a line below the header.
    pub fn row(&mut self, line: &Line, values: &mut Cells) -> Result<()> {
        let header = &self.header;
        let Some(cells) = fields::split(&line.text, header.delimiter) else {
            // A rule's row has no metric, and its advice may run over several lines.
            self.aside |= header.has_details && line.ended && line.text.contains(r#""","","","#);
            return match self.aside {
                true => Ok(()),
                false => Err(Error::input(format!(
                    "a quote never closes, so the row is cut short or a cell holds a line break; {AS_WRITTEN}"
                ))),
            };
        };
        if cells.iter().all(|cell| cell.is_empty()) || (self.aside && cells.len() < header.least) {
            return Ok(());
        }
        let cell = |column: usize| cells.get(column).copied().unwrap_or_default();
        let launches = header.launches.map_or(Some(1), |column| number::whole(cell(column)));
        let id = match (header.id, header.launches) {
            (Some(column), _) => number::whole(cell(column)),
            (None, Some(column)) => launches.map(|_| {
                let kernel = cells[..column].join("\n");
                let (latest, id) = self.summarised.get_or_insert((kernel.clone(), 0));
                *id += u64::from(std::mem::replace(latest, kernel.clone()) != kernel);
                *id
            }),
            (None, None) => Some(line.number).filter(|_| {
                cells.len() > 1
                    && !is_total(&cells)
                    && fields::key(cell(header.kernel)) != "kernelname"
            }),
        };
        let Some((id, launches)) = id.zip(launches) else {
            return self.other_row(line, &cells, values);
        };
        self.aside = false;
        header.check_width(&cells)?;
        let label = |column: Option<usize>| column.map(cell).unwrap_or_default().to_owned();
        let place = Place { agent: label(header.agent), process: label(header.process) };
        let kernel = cell(header.kernel).replace("\"\"", "\"");
        let is_ncu = header.format == Format::Ncu;
        let (dispatch, repeat) = match (&header.shape, header.die) {
            (Shape::Wide(_), Some(die)) => {
                (values.of_die(id, &place, &kernel, cell(die))?, Repeat::Add)
            }
            (Shape::Wide(_), None) => {
                (values.builder.begin(id, &place, &kernel)?, Repeat::AllowUnchanged)
            }
            (Shape::Long { .. }, _) => (
                values.builder.dispatch(id, &place, &kernel)?,
                if is_ncu { Repeat::AllowUnchanged } else { Repeat::Refuse },
            ),
        };
        let may_group_with_points = is_ncu || header.delimiter != ',';
        let row = Row { line: line.number, dispatch, repeat, may_group_with_points, launches };
        let is_last =
            |column| !line.ended && column + 1 == cells.len() && !line.text.ends_with('"');
        match &header.shape {
            Shape::Wide(kept) => {
                cells.iter().for_each(|cell| values.witness(cell));
                for &(column, ref counter) in kept {
                    values.take(row, counter, cell(column), is_last(column))?;
                }
            }
            &Shape::Long { name, value, unit } => match values.builder.counter(cell(name))? {
                Some(counter) => {
                    values.unit(&counter, unit.map_or("", cell))?;
                    values.take(row, &counter, cell(value), is_last(value))?;
                }
                None => values.witness(cell(value)),
            },
        }
        Ok(())
    }

    /// A row without a dispatch id: a header, units, a total or a remark, but never lost counts.
    fn other_row(&mut self, line: &Line, cells: &[&str], values: &mut Cells) -> Result<()> {
        if let Some(next) = Header::parse(&line.text, &mut values.builder)? {
            self.header = next;
            return Ok(());
        }
        let header = &self.header;
        let cell = |column: usize| cells.get(column).copied().unwrap_or_default();
        if header.launches.is_some() && cells.len() >= header.least {
            return Err(Error::input(
                "this row of ncu's summary does not fit its header; print it without --print-summary",
            ));
        }
        let holds_values = match &header.shape {
            Shape::Wide(kept) => {
                kept.iter().any(|(column, _)| Number::parse(cell(*column)).is_some())
            }
            &Shape::Long { value, .. } => Number::parse(cell(value)).is_some(),
        };
        if holds_values && !is_total(cells) && !line.text.starts_with('#') {
            let id = header.id.map_or("", cell);
            return Err(Error::input(format!(
                "`{id}` is not a dispatch id; remove the row, or {AS_WRITTEN}"
            )));
        }
        match &header.shape {
            // ncu's raw page has its units under the header.
            Shape::Wide(kept)
                if header.format == Format::Ncu && !holds_values && cells.len() >= header.width =>
            {
                kept.iter()
                    .try_for_each(|(column, counter)| values.unit(counter, cell(*column)))?;
            }
            _ if header.has_details => self.aside = true,
            _ => values
                .builder
                .note(format!("line {} is not a dispatch, and was skipped", line.number)),
        }
        Ok(())
    }
}

fn is_total(cells: &[&str]) -> bool {
    let first = cells.iter().find(|cell| !cell.is_empty()).map(|cell| fields::key(cell));
    first.is_some_and(|word| {
        ["total", "totals", "grandtotal", "subtotal", "sum", "average", "mean"].contains(&&*word)
    })
}
