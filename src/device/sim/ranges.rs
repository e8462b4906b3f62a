//! The bounds of a device file's figures.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};

/// Refuses the first of a table's figures, each with its key, that lies outside its range.
pub fn check<const N: usize>(
    table: &str,
    figures: [(&str, f64, RangeInclusive<f64>); N],
) -> Result<()> {
    match figures.into_iter().find(|(_, value, range)| !range.contains(value)) {
        Some((key, value, range)) => Err(Error::input(format!(
            "{table}.{key} = {value} is out of range; give {} to {}",
            range.start(),
            range.end()
        ))),
        None => Ok(()),
    }
}
