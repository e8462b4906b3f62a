//! A mapping that the simulator takes from a `map.csv`.

use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::cache::{Geometry, LineMap, div_rem};
use crate::error::{Error, Result};
use crate::limits;
use crate::text::lines::{Line, Lines};
use crate::text::number::{self, Number};
use crate::text::{self, fields};
use crate::units::Bytes;

/// Rows above the headings, such as a title.
const MOST_PREAMBLE: usize = 100;
/// Stands for the set of a row that gives none. The bank, if it gives one, is added to it.
const NO_SET: u32 = 1 << 31;
const NO_SET_OR_BANK: u32 = u32::MAX;
const MOST_BANKS: u64 = 1 << 16;

/// Every line has a set and every set a bank, also where the file is silent.
#[derive(Debug)]
pub struct Table {
    line_bits: u32,
    sets: Vec<u32>,
    banks: Vec<u32>,
    /// Of each line, as far as any has one.
    homes: Vec<Option<u8>>,
    pub bank_count: u32,
}

impl Table {
    /// `geometry` has the banks that hold if the map names none; `banks` is what the device file says.
    pub fn read(path: &Path, geometry: Geometry, banks: Option<u32>) -> Result<Self> {
        if !(1..=MOST_BANKS).contains(&geometry.banks.into()) {
            return Err(Error::input(format!(
                "banks {} is out of range; give 1 to {MOST_BANKS}, or leave it out",
                geometry.banks
            )));
        }
        let unreadable = |cause| Error::unreadable(path, &cause);
        let file = File::open(path).map_err(unreadable)?;
        let about = file.metadata().map_err(unreadable)?;
        let most_rows = if about.is_file() { about.len() } else { u64::MAX };
        let mut source = BufReader::new(text::decoded(file));
        let head = source.fill_buf().map_err(unreadable)?;
        text::refuse_zeros(&head[..head.len().min(2)])
            .and_then(|()| Rows::new(geometry, banks, most_rows).read(Lines::new(source)))
            .map_err(|error| error.within(path.display()))
    }

    /// The table repeats beyond its span.
    pub fn set(&self, offset: u64) -> u64 {
        self.sets[div_rem(offset >> self.line_bits, self.sets.len() as u64).1 as usize].into()
    }

    /// Homes do not repeat, as a short table may have more of one than of another.
    pub fn home(&self, offset: u64) -> Option<usize> {
        self.homes.get((offset >> self.line_bits) as usize)?.map(usize::from)
    }

    pub fn highest_home(&self) -> Option<usize> {
        self.homes.iter().max()?.map(usize::from)
    }

    pub fn bank(&self, set: u64) -> usize {
        self.banks[set as usize] as usize
    }

    pub fn digest(&self) -> u64 {
        let mut digest = fnv::FnvHasher::default();
        self.sets.iter().chain(&self.banks).for_each(|label| label.to_le().hash(&mut digest));
        self.homes.iter().for_each(|home| digest.write_u8(home.unwrap_or(u8::MAX)));
        digest.finish()
    }
}

/// Where a row has its offset, its set, its bank and its home.
struct Layout {
    delimiter: char,
    columns: [Option<usize>; 4],
}

impl Layout {
    fn of(headings: &str) -> Option<Self> {
        fields::DELIMITERS.into_iter().find_map(|delimiter| {
            let names = fields::split(headings, delimiter)?;
            let columns = LineMap::COLUMNS
                .map(|column| names.iter().position(|name| name.eq_ignore_ascii_case(column)));
            columns[0].and(columns[1]).map(|_| Self { delimiter, columns })
        })
    }

    fn find(lines: &mut Lines<impl BufRead>) -> Result<Self> {
        for _ in 0..=MOST_PREAMBLE {
            let Some(line) = lines.next()? else { break };
            if let Some(layout) = Self::of(&line.text) {
                return Ok(layout);
            }
        }
        Err(Error::input(
            "the headings offset, set and bank are missing; give a map.csv as `setclash map` writes it, saved as CSV",
        ))
    }

    fn values(&self, row: &Line) -> Result<[Option<u64>; 4]> {
        let cells = fields::split(&row.text, self.delimiter)
            .ok_or_else(|| Error::input("a quote never closes; mend the row"))?;
        if !row.ended && self.columns.iter().flatten().any(|&column| column >= cells.len()) {
            return match cells.concat().is_empty() {
                true => Ok([None; 4]),
                false => Err(Error::input("the file stops within this row; copy it again")),
            };
        }
        let value = |nth: usize| match self.columns[nth].and_then(|column| cells.get(column)) {
            Some(cell) if !number::is_absent(cell) => {
                cell.parse().or_else(|_| whole(cell, LineMap::COLUMNS[nth])).map(Some)
            }
            _ => Ok(None),
        };
        Ok([value(0)?, value(1)?, value(2)?, value(3)?])
    }
}

fn whole(cell: &str, column: &str) -> Result<u64> {
    let hexadecimal =
        || u64::from_str_radix(cell.to_ascii_lowercase().strip_prefix("0x")?, 16).ok();
    // `1e+05` is exact, as R writes it, and `4.19E+06` is what a narrow column leaves.
    if Number::parse(cell).is_some_and(|number| number.rounded) && cell.contains(['.', ',']) {
        return Err(Error::input(format!(
            "the {column} `{cell:.40}` has lost digits; save the file with whole numbers"
        )));
    }
    number::whole(cell).or_else(hexadecimal).ok_or_else(|| {
        Error::input(format!(
            "the {column} `{cell:.40}` is not a whole number from 0; mend the row"
        ))
    })
}

/// The rows so far, which may come in any order.
struct Rows {
    geometry: Geometry,
    stated_banks: Option<u32>,
    /// A row takes a byte at least, so a wild offset need not be given room.
    most_rows: u64,
    sets: Vec<u32>,
    /// The line of the file that gave each of `sets`, or 0.
    given_at: Vec<u32>,
    /// Each set's bank, with the line that gave it first.
    banks: Vec<Option<(u32, u32)>>,
    highest_bank: Option<u32>,
    homes: Vec<Option<u8>>,
    /// The first line whose set the device lacks, and the highest such set.
    excess: Option<(u32, u64)>,
}

impl Rows {
    fn new(geometry: Geometry, stated_banks: Option<u32>, most_rows: u64) -> Self {
        Self {
            geometry,
            stated_banks,
            most_rows,
            sets: Vec::new(),
            given_at: Vec::new(),
            banks: vec![None; geometry.sets() as usize],
            highest_bank: None,
            homes: Vec::new(),
            excess: None,
        }
    }

    fn read(mut self, mut lines: Lines<impl BufRead>) -> Result<Table> {
        let (layout, mut last) = (Layout::find(&mut lines)?, None);
        while let Some(line) = lines.next()? {
            let at = u32::try_from(line.number).unwrap_or(u32::MAX);
            let added = layout.values(&line).and_then(|values| match values {
                [None, None, None, None] => Ok(()),
                [None, ..] => Err(Error::input("the offset is empty; mend the row")),
                [Some(offset), set, bank, home] => {
                    self.add(*last.insert(at), offset, set, bank)?;
                    home.map_or(Ok(()), |home| self.add_home(offset, home))
                }
            });
            added.map_err(|error| error.within(format_args!("line {at}")))?;
        }
        let last = last.ok_or_else(|| {
            Error::input("the map has no rows; give a map.csv as `setclash map` writes it")
        })?;
        self.check_offsets()?;
        self.check_sets(last)?;
        Ok(self.completed())
    }

    fn add(&mut self, at: u32, offset: u64, set: Option<u64>, bank: Option<u64>) -> Result<()> {
        let (line, banks) = (self.geometry.line, self.stated_banks.map_or(MOST_BANKS, u64::from));
        let nth = (offset / line) as usize;
        let fault = if !offset.is_multiple_of(line) {
            format!(
                "offset {offset} is not a multiple of the device's {line} B line; set `line` to that of the map"
            )
        } else if offset / line >= self.most_rows {
            format!("there is a gap before offset {offset}; give a row for every line")
        } else if offset / line >= limits::MAP_ROWS {
            format!("a map has a limit of {} rows; give one of a smaller span", limits::MAP_ROWS)
        } else if let Some(earlier) = self.given_at.get(nth).filter(|&&earlier| earlier != 0) {
            format!("offset {offset} is repeated from line {earlier}; keep one of the two rows")
        } else if let Some(bank) = bank.filter(|&bank| bank >= banks) {
            match self.stated_banks {
                Some(_) => format!(
                    "there is no bank {bank} among the device file's {banks}, which count from 0; leave `banks` out"
                ),
                None => format!("bank {bank} is out of range; number the banks from 0"),
            }
        } else {
            return self.place(at, nth, set, bank.map(|bank| bank as u32));
        };
        Err(Error::input(fault))
    }

    fn add_home(&mut self, offset: u64, home: u64) -> Result<()> {
        let home = u8::try_from(home).map_err(|_| {
            Error::input(format!("home {home} is out of range; number the groups from 0"))
        })?;
        self.homes.resize(self.sets.len(), None);
        self.homes[(offset / self.geometry.line) as usize] = Some(home);
        Ok(())
    }

    fn place(&mut self, at: u32, nth: usize, set: Option<u64>, bank: Option<u32>) -> Result<()> {
        if nth >= self.sets.len() {
            for column in [&mut self.sets, &mut self.given_at] {
                // Doubling from an odd length could pass the limit.
                column.reserve_exact((nth + 1).next_power_of_two() - column.len());
                column.resize(nth + 1, 0);
            }
        }
        self.given_at[nth] = at;
        self.highest_bank = self.highest_bank.max(bank);
        self.sets[nth] = match (set, bank) {
            (None, _) => bank.map_or(NO_SET_OR_BANK, |bank| NO_SET + bank),
            (Some(set), _) if set >= self.banks.len() as u64 => {
                let (_, highest) = self.excess.get_or_insert((at, set));
                *highest = set.max(*highest);
                NO_SET_OR_BANK
            }
            (Some(set), None) => set as u32,
            (Some(set), Some(bank)) => match *self.banks[set as usize].get_or_insert((bank, at)) {
                (first, _) if first == bank => set as u32,
                (first, earlier) => {
                    return Err(Error::input(format!(
                        "set {set} is in bank {bank} here and in bank {first} on line {earlier}; number the sets over all banks"
                    )));
                }
            },
        };
        Ok(())
    }

    fn check_offsets(&self) -> Result<()> {
        let Some(missing) = self.given_at.iter().position(|&at| at == 0) else { return Ok(()) };
        let given = || self.given_at.iter().enumerate().filter(|&(_, &at)| at != 0);
        let Some((next, at)) = given().find(|&(nth, _)| nth > missing) else { return Ok(()) };
        let line = self.geometry.line;
        let remedy = match missing == 1 && given().all(|(nth, _)| nth.is_multiple_of(next)) {
            true => format!("if the map's lines have {0} B, set line = {0}", next as u64 * line),
            false => "give a row for every line".to_owned(),
        };
        Err(Error::input(format!(
            "line {at}: there is a gap from offset {} to this row's {}; {remedy}",
            missing as u64 * line,
            next as u64 * line
        )))
    }

    fn check_sets(&self, last: u32) -> Result<()> {
        let mut is_used = vec![false; self.banks.len()];
        let placed = self.sets.iter().filter(|&&set| set < NO_SET);
        placed.for_each(|&set| is_used[set as usize] = true);
        let Geometry { size, line, ways, .. } = self.geometry;
        let device =
            format!("the device has {} ({} / {line} B / {ways} ways)", is_used.len(), Bytes(size));
        let resize =
            |sets: u64| format!("set size = {}", sets.saturating_mul(line * u64::from(ways)));
        let used = is_used.iter().filter(|&&is_used| is_used).count();
        let fault = match (self.excess, is_used.iter().position(|is_used| !is_used)) {
            (None, None) => return Ok(()),
            (Some((at, highest)), _) => format!(
                "line {at}: the map's sets run from 0 to {highest}, and {device}; {}",
                resize(highest.saturating_add(1))
            ),
            (None, Some(unused)) => format!(
                "line {last}: the map ends here with {used} sets, and {device}; {}",
                match unused == used && used > 0 {
                    true => resize(used as u64),
                    false => format!("no row has set {unused}, so map a larger span"),
                }
            ),
        };
        Err(Error::input(fault))
    }

    /// A set with no bank takes its turn among the banks. A line with no set falls into one by a
    /// fixed hash, within its bank if it has one.
    fn completed(mut self) -> Table {
        let named = self.highest_bank.map(|highest| highest + 1);
        let bank_count = self.stated_banks.or(named).unwrap_or(self.geometry.banks);
        let bank = |(bank, set): (&Option<(u32, u32)>, u32)| bank.map_or(set % bank_count, |b| b.0);
        let banks: Vec<u32> = self.banks.iter().zip(0..).map(bank).collect();
        let mut sets_of = vec![Vec::new(); bank_count as usize];
        banks.iter().zip(0..).for_each(|(&bank, set)| sets_of[bank as usize].push(set));
        for (nth, set) in self.sets.iter_mut().enumerate().filter(|(_, set)| **set >= NO_SET) {
            let hash = ((nth as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
            *set = match sets_of.get((*set - NO_SET) as usize).filter(|sets| !sets.is_empty()) {
                Some(sets) => sets[hash % sets.len()],
                None => (hash % banks.len()) as u32,
            };
        }
        let Self { geometry, sets, homes, .. } = self;
        Table { line_bits: geometry.line.ilog2(), sets, banks, homes, bank_count }
    }
}
