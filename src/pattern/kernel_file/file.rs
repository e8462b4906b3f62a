//! A kernel file as it is written. Each part keeps its line, for the errors that show only later.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::{Spanned, Value};

use super::expression::{Expression, is_name};
use crate::error::{Error, Result};
use crate::pattern::{Kind, OperationName};
use crate::units::Bytes;
use crate::{limits, text};

/// The names of the axes, and then of the three sums of block and thread.
pub(super) const INDICES: [&str; 10] = ["tx", "ty", "tz", "bx", "by", "bz", "step", "x", "y", "z"];
const LONGEST_QUOTE: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    block: Spanned<Value>,
    grid: Spanned<Value>,
    steps: Option<Spanned<Value>>,
    vary: Option<Spanned<String>>,
    accesses: Spanned<Vec<Spanned<String>>>,
    #[serde(default)]
    sizes: BTreeMap<String, Spanned<Value>>,
    #[serde(default)]
    arrays: BTreeMap<String, Spanned<Value>>,
}

#[derive(Clone, Debug)]
pub struct Stated<T> {
    pub value: T,
    /// Counted from 1.
    pub line: usize,
    /// The file, the line's number and its text.
    place: String,
}

#[derive(Clone, Debug)]
pub struct Access {
    /// As it is written, on one line.
    pub text: String,
    pub array: String,
    /// It says `load`, and so takes the bits that are raced.
    pub takes_bits: bool,
    pub(super) operation: OperationName,
    pub(super) bytes: u64,
    pub(super) index: Expression,
}

#[derive(Clone, Debug)]
pub struct KernelFile {
    /// Its path, or the name of a built-in one.
    pub name: String,
    pub text: String,
    pub vary: Option<Stated<String>>,
    pub accesses: Vec<Stated<Access>>,
    pub(super) block: Stated<Vec<Expression>>,
    pub(super) grid: Stated<Vec<Expression>>,
    pub(super) steps: Option<Stated<Vec<Expression>>>,
    pub(super) sizes: BTreeMap<String, Stated<Expression>>,
}

impl<T> Stated<T> {
    /// Leads `error` by the line.
    pub fn blame(&self, error: Error) -> Error {
        error.within(&self.place)
    }
}

/// A file's text, in which the TOML parser's spans count.
struct Reader<'a> {
    name: &'a str,
    text: &'a str,
}

impl Reader<'_> {
    fn read<T, U>(&self, own: &Spanned<T>, read: impl Fn(&T) -> Result<U>) -> Result<Stated<U>> {
        let line_at = |end| self.text.bytes().take(end).filter(|&byte| byte == b'\n').count();
        let (first, last) = (line_at(own.span().start), line_at(own.span().end));
        let words = self.text.lines().take(last + 1).skip(first).flat_map(str::split_whitespace);
        let quote = Vec::from_iter(words).join(" ").replace(char::is_control, "?");
        let place = format!("{}, line {}: `{quote:.LONGEST_QUOTE$}`", self.name, first + 1);
        let value = read(own.get_ref()).map_err(|error| error.within(&place))?;
        Ok(Stated { value, line: first + 1, place })
    }

    /// Names are read in any letter case, as all keys are.
    fn table<U>(
        &self,
        table: &BTreeMap<String, Spanned<Value>>,
        read: impl Fn(&str, &Value) -> Result<U>,
    ) -> Result<BTreeMap<String, Stated<U>>> {
        let mut all = BTreeMap::new();
        for (name, value) in table {
            let name = name.to_ascii_lowercase();
            let stated = self.read(value, |value| match is_name(&name) && !all.contains_key(&name) {
                true => read(&name, value),
                false => Err(Error::input(
                    "give it a name of letters, digits and `_` that differs from the others in more than case",
                )),
            })?;
            all.insert(name, stated);
        }
        Ok(all)
    }
}

fn expression(value: &Value) -> Result<Expression> {
    match value {
        Value::Integer(number) => Ok(Expression::Number(*number)),
        Value::String(text) => Expression::parse(text),
        _ => Err(Error::input("give a whole number, or an expression in quotes")),
    }
}

fn dimensions(value: &Value) -> Result<Vec<Expression>> {
    match value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
        all @ ([_] | [_, _] | [_, _, _]) => all.iter().map(expression).collect(),
        _ => Err(Error::input("give one to three numbers or expressions")),
    }
}

fn size(name: &str, value: &Value) -> Result<Expression> {
    match INDICES.contains(&name) {
        true => Err(Error::input(format!("`{name}` is an index; give the size another name"))),
        false => expression(value),
    }
}

fn element(_: &str, value: &Value) -> Result<u64> {
    let bytes = value.as_integer().and_then(|bytes| u64::try_from(bytes).ok());
    bytes.filter(|bytes| limits::ELEMENTS.contains(bytes)).ok_or_else(|| {
        Error::input("an array's number is the bytes in an element; give 1, 2, 4, 8 or 16")
    })
}

fn access(text: &str, arrays: &BTreeMap<String, Stated<u64>>) -> Result<Access> {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    let parts = text.strip_suffix(']').and_then(|rest| {
        let (head, index) = rest.split_once('[')?;
        Some((head.trim_end().rsplit_once(' ')?, index))
    });
    let Some(((written, array), index)) = parts else {
        return Err(Error::input(
            "an access is an operation, an array and an index; write one like \"load from[y * ld + x]\"",
        ));
    };
    let operation = written.parse::<OperationName>().ok();
    let Some(operation) = operation.filter(|own| matches!(own.kind, Kind::Load | Kind::Store))
    else {
        return Err(Error::input(format!(
            "`{}` is no load or store; use load, a variant such as l2 or glc+slc, or store with any bits, as in store+slc",
            written.escape_debug()
        )));
    };
    let array = array.to_ascii_lowercase();
    let bytes = arrays.get(&array).map(|own| own.value).ok_or_else(|| {
        Error::input(format!(
            "unknown array `{}`; list it under [arrays], with the bytes in an element",
            array.escape_debug()
        ))
    })?;
    let (takes_bits, index) = (written.eq_ignore_ascii_case("load"), Expression::parse(index)?);
    Ok(Access { text, array, takes_bits, operation, bytes, index })
}

impl KernelFile {
    /// `text` is what [`text::read`] gives.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        if text.len() as u64 > limits::KERNEL_FILE {
            let limit = Bytes(limits::KERNEL_FILE);
            return Err(Error::input(format!(
                "{name} is over the limit of {limit} for a kernel file; check that it is the right file"
            )));
        }
        let plain = text::plain_toml(text);
        let keys: Keys = text::parse_plain_toml(&plain).map_err(|error| error.within(name))?;
        let reader = Reader { name, text: &plain };
        reader.read(&keys.accesses, |all| match all.len() {
            1..=limits::KERNEL_ACCESSES => Ok(()),
            _ => Err(Error::input(format!(
                "give from one access to the limit of {}; `steps` repeats them",
                limits::KERNEL_ACCESSES
            ))),
        })?;
        let arrays = reader.table(&keys.arrays, element)?;
        let accesses = keys.accesses.get_ref().iter();
        let accesses = accesses.map(|own| reader.read(own, |text| access(text, &arrays)));
        let steps = keys.steps.map(|own| reader.read(&own, |own| Ok(vec![expression(own)?])));
        let vary = keys.vary.map(|own| reader.read(&own, |own| Ok(own.trim().to_lowercase())));
        Ok(Self {
            name: name.to_owned(),
            text: text.trim_end().to_owned(),
            block: reader.read(&keys.block, dimensions)?,
            grid: reader.read(&keys.grid, dimensions)?,
            steps: steps.transpose()?,
            vary: vary.transpose()?,
            accesses: accesses.collect::<Result<_>>()?,
            sizes: reader.table(&keys.sizes, size)?,
        })
    }
}
