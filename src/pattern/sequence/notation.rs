//! From text to items: `NAME[+OFFSET][:OP][?]`, `A!`, `c0..c15`, `(A B)3` and `<invalidate-l1>`.

use super::{Item, NamedAccess};
use crate::error::{Error, Result};
use crate::limits;
use crate::pattern::{ACCESS_ALIGNMENT, Kind, OperationName};

/// No line is larger.
const LARGEST_LINE: u64 = 4096;

/// Spreadsheets add semicolons, tabs and quotes to what was typed with blanks or commas.
pub fn is_separator(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | ';' | '"')
}

pub fn is_blank(body: &str) -> bool {
    body.chars().all(is_separator)
}

/// `number` gives each name its index.
pub fn items(body: &str, number: &mut impl FnMut(String) -> usize) -> Result<Vec<Item>> {
    let (mut items, mut open) = (Vec::new(), Vec::new());
    for token in body
        .replace('(', " ( ")
        .replace(')', " )")
        .split(is_separator)
        .filter(|token| !token.is_empty())
    {
        if token == "(" {
            open.push(items.len());
        } else if let Some(times) = token.strip_prefix(')') {
            let start =
                open.pop().ok_or_else(|| Error::input("a `)` has no `(` before it; add one"))?;
            let times =
                times.parse::<usize>().ok().filter(|&times| times > 0).ok_or_else(|| {
                    Error::input(format!(
                        "`{}` gives no number of repeats; write it as in `(A B)3`",
                        token.escape_debug()
                    ))
                })?;
            let group = items.split_off(start);
            make_room(&items, group.len().saturating_mul(times))?;
            items.extend(group.repeat(times));
        } else if ["<invalidate-l1>", "<wbinvl1>"]
            .iter()
            .any(|step| step.eq_ignore_ascii_case(token))
        {
            make_room(&items, 1)?;
            items.push(Item::InvalidateL1);
        } else {
            let (names, access) = access(token)?;
            make_room(&items, names.len())?;
            items.extend(
                names
                    .into_iter()
                    .map(|name| Item::Access(NamedAccess { line: number(name), ..access })),
            );
        }
    }
    match open.is_empty() {
        true => Ok(items),
        false => Err(Error::input(
            "a `(` is never closed; end the group with its repeats, as in `(A B)3`",
        )),
    }
}

fn make_room(items: &[Item], more: usize) -> Result<()> {
    if items.len().saturating_add(more) > limits::SEQUENCE_ACCESSES {
        return Err(Error::input(format!(
            "the sequence is over the limit of {} accesses; split it",
            limits::SEQUENCE_ACCESSES
        )));
    }
    Ok(())
}

/// The names of a token, and what is done to each.
fn access(token: &str) -> Result<(Vec<String>, NamedAccess)> {
    refuse_foreign(token)?;
    let (rest, marked) = token.strip_suffix('?').map_or((token, false), |rest| (rest, true));
    let (rest, operation) = match (rest.split_once(':'), rest.strip_suffix('!')) {
        (Some((rest, operation)), _) => (rest, Some(operation.parse()?)),
        (None, Some(rest)) => (rest, Some(OperationName::plain(Kind::Discard))),
        (None, None) => (rest, None),
    };
    let (name, offset) = rest.split_once('+').unwrap_or((rest, "0"));
    let (first, last) = name.split_once("..").unwrap_or((name, name));
    if [first, last]
        .iter()
        .any(|name| name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
    {
        return Err(Error::input(format!(
            "`{}` is not a line's name; use letters, digits and `_`, with `?` straight after a name to count it, as in `A B A?`",
            token.escape_debug()
        )));
    }
    if first.len().max(last.len()) > limits::NAME {
        return Err(Error::input(format!(
            "the name `{first:.20}…` is over the limit of {} characters; shorten it",
            limits::NAME
        )));
    }
    let offset = offset.parse::<crate::units::Bytes>().ok().map(|bytes| bytes.0);
    let Some(offset) =
        offset.filter(|offset| offset.is_multiple_of(ACCESS_ALIGNMENT) && *offset < LARGEST_LINE)
    else {
        return Err(Error::input(format!(
            "`{}` has no usable offset; give bytes into the line, a multiple of {ACCESS_ALIGNMENT}, as in `A+32`; bits follow a colon, as in `A:glc`",
            token.escape_debug()
        )));
    };
    let access = NamedAccess { line: 0, offset, operation, marked };
    if marked && access.kind() != Kind::Load {
        return Err(Error::input(format!(
            "`{token}` is no load, so it has no outcome to count; leave the `?` out"
        )));
    }
    Ok((if first == last { vec![first.to_owned()] } else { range(first, last)? }, access))
}

/// `c0..c15`, upwards or downwards. `c00..c15` keeps its two digits.
fn range(first: &str, last: &str) -> Result<Vec<String>> {
    let split = |name| {
        let stem = str::trim_end_matches(name, |c: char| c.is_ascii_digit());
        Some((stem, name[stem.len()..].parse::<usize>().ok()?, name.len() - stem.len()))
    };
    let Some(((stem, from, digits), (_, to, last_digits))) =
        split(first).zip(split(last)).filter(|(a, b)| a.0 == b.0)
    else {
        return Err(Error::input(format!(
            "`{first}..{last}` is no range of names; end both in a number after the same letters, as in `c0..c15`"
        )));
    };
    make_room(&[], from.abs_diff(to).saturating_add(1))?;
    let name = |step| {
        format!(
            "{stem}{:01$}",
            if from < to { from + step } else { from - step },
            digits.min(last_digits)
        )
    };
    Ok((0..=from.abs_diff(to)).map(name).collect())
}

fn refuse_foreign(token: &str) -> Result<()> {
    let advice = if token.eq_ignore_ascii_case("<wbinvd>") {
        "is nanoBench's step that empties all caches, which no GPU has; start a new sequence instead"
    } else if token.starts_with('<') {
        "is no step; the only one is `<invalidate-l1>`, also written `<wbinvl1>`"
    } else if token.contains('@') {
        "uses CacheQuery's `@`, which fills the set; name the lines, as in `c0..c15`"
    } else if token.contains(['[', ']', '{', '}']) {
        "uses CacheQuery's brackets, which make several queries of one; write a sequence for each"
    } else {
        return Ok(());
    };
    Err(Error::input(format!("`{}` {advice}", token.escape_debug())))
}
