//! Sizes and lists, as they are typed and printed.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

use crate::error::{Error, Result};
use crate::limits;

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

/// A size. Every suffix is binary: `4K`, `4KiB` and `4 kB` are all 4,096 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

impl FromStr for Bytes {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_size(&text.trim().to_ascii_lowercase()).map(Self).ok_or_else(|| {
            Error::input(format!(
                "`{}` is not a size; write whole bytes like 4096, 0x1000, 4K or 4KiB",
                text.trim()
            ))
        })
    }
}

fn parse_size(text: &str) -> Option<u64> {
    if let Some(hex) = text.strip_prefix("0x") {
        return u64::from_str_radix(hex, 16).ok();
    }
    let number_end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (number, suffix) = text.split_at(number_end);
    let unit = match suffix.trim_start() {
        "" | "b" => 1,
        "k" | "kb" | "kib" => KIB,
        "m" | "mb" | "mib" => MIB,
        "g" | "gb" | "gib" => GIB,
        _ => return None,
    };
    let Some((whole, fraction)) = number.split_once('.') else {
        return number.parse::<u64>().ok()?.checked_mul(unit);
    };
    // "4.000" is four thousand to half the world.
    if unit == 1 || fraction == "000" {
        return None;
    }
    let scale = 10u64.checked_pow(u32::try_from(fraction.len()).ok()?)?;
    let scaled = format!("{whole}{fraction}").parse::<u64>().ok()?.checked_mul(unit)?;
    scaled.is_multiple_of(scale).then_some(scaled / scale)
}

impl Bytes {
    /// To three digits, for a size that was measured.
    pub fn roughly(self) -> String {
        let units = [(GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")];
        let Some((unit, suffix)) = units.into_iter().find(|unit| self.0 >= unit.0) else {
            return self.to_string();
        };
        let value = self.0 as f64 / unit as f64;
        let scale = 10f64.powi(2 - value.log10().min(2.0) as i32);
        format!("{} {suffix}", (value * scale).round() / scale)
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, suffix) = [(GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")]
            .into_iter()
            .find(|&(unit, _)| self.0 >= unit && self.0.is_multiple_of(unit))
            .unwrap_or((1, "B"));
        f.pad(&format!("{} {suffix}", self.0 / unit))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Typed::deserialize(deserializer)?.0.parse().map_err(de::Error::custom)
    }
}

/// A config value as it would be typed after a flag: an array becomes a list with commas.
#[derive(Clone, Debug)]
pub struct Typed(pub String);

impl<'de> Deserialize<'de> for Typed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        fn flatten(value: &toml::Value) -> Option<String> {
            match value {
                toml::Value::String(text) => Some(text.clone()),
                toml::Value::Integer(number) => Some(number.to_string()),
                toml::Value::Boolean(switch) => Some(switch.to_string()),
                toml::Value::Array(items) => {
                    Some(items.iter().map(flatten).collect::<Option<Vec<_>>>()?.join(","))
                }
                _ => None,
            }
        }
        flatten(&toml::Value::deserialize(deserializer)?).map(Self).ok_or_else(|| {
            de::Error::custom("expected text in quotes, a whole number, or an array of those")
        })
    }
}

/// The value of an enum that `text` names, in any letter case.
pub fn parse_word<T: strum::VariantArray + fmt::Display + Copy>(text: &str) -> Result<T> {
    let named = T::VARIANTS.iter().find(|word| word.to_string().eq_ignore_ascii_case(text.trim()));
    named.copied().ok_or_else(|| {
        let words: Vec<String> = T::VARIANTS.iter().map(T::to_string).collect();
        Error::input(format!("`{text}` is unknown; use one of {}", words.join(", ")))
    })
}

/// An environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name)
        .map(|value| value.to_string_lossy().into_owned())
        .filter(|value| !value.trim().is_empty())
}

/// The time limit that an environment variable gives in seconds, if it is set.
pub fn time_limit(name: &str) -> Result<Option<Duration>> {
    variable(name).map(|text| parse_seconds(&text).map_err(|error| error.within(name))).transpose()
}

/// Parses a time limit, such as `90` for seconds, `20m` or `1:30:00`: above 0, and at most a year.
pub fn parse_seconds(text: &str) -> Result<Duration> {
    let spelled = || text.trim().to_ascii_lowercase().parse::<jiff::SignedDuration>().ok();
    match text.trim().parse().ok().or_else(|| Some(spelled()?.as_secs_f64())) {
        Some(seconds) if seconds > 0.0 && seconds <= 365.0 * 86_400.0 => {
            Ok(Duration::from_secs_f64(seconds))
        }
        _ => Err(Error::input(format!(
            "`{text}` is not a time; give seconds above 0, such as 30, or a time such as 20m or 1h30m"
        ))),
    }
}

/// The items of a list with commas. An empty list is an error.
pub fn items(list: &str) -> Result<Vec<&str>> {
    let items: Vec<&str> = list.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
    if items.is_empty() {
        return Err(Error::input("the list is empty; give at least one value"));
    }
    Ok(items)
}

/// Parses counts such as `1,2,4` and `1..32`, each from 1 to `limit`; sorted and distinct.
pub fn parse_counts(list: &str, limit: u32) -> Result<Vec<u32>> {
    let count = |text: &str| match text.trim().parse() {
        Ok(count) if (1..=u64::from(limit)).contains(&count) => Ok(count),
        _ => Err(Error::input(format!(
            "`{text}` is not a count from 1 to the limit of {limit}; write a list like 1,2,4 or 1..32"
        ))),
    };
    Ok(expand(list, count, |count| count + 1)?.into_iter().map(|count| count as u32).collect())
}

/// Parses sizes such as `4K,64K`, each from 1 byte to `limit`; a range doubles. Sorted and distinct.
pub fn parse_sizes(list: &str, limit: u64) -> Result<Vec<u64>> {
    let size = |text: &str| match text.parse()? {
        Bytes(size) if (1..=limit).contains(&size) => Ok(size),
        _ => Err(Error::input(format!(
            "`{text}` is out of range; give a size above 0, up to the limit of {}",
            Bytes(limit)
        ))),
    };
    expand(list, size, |size| size * 2)
}

fn expand(
    list: &str,
    parse: impl Fn(&str) -> Result<u64>,
    next: fn(u64) -> u64,
) -> Result<Vec<u64>> {
    let mut ranges = Vec::new();
    for item in items(list)? {
        let (first, last) = item.split_once("..").unwrap_or((item, item));
        let (first, last) = (parse(first)?, parse(last.trim_start_matches('='))?);
        if first > last {
            return Err(Error::input(format!(
                "the range `{item}` runs backwards; put the smaller value first"
            )));
        }
        ranges.push((first, last));
    }
    // With the furthest end first, all that follows a known value is known too.
    ranges.sort_by_key(|&(_, last)| std::cmp::Reverse(last));
    let mut values = std::collections::BTreeSet::new();
    for (mut value, last) in ranges {
        while value <= last && values.insert(value) {
            value = next(value);
        }
        if values.len() > limits::POINTS {
            return Err(Error::input(format!(
                "the list is over the limit of {} values; shorten it",
                limits::POINTS
            )));
        }
    }
    Ok(values.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_time_may_have_units() {
        for text in ["5400", "5400s", "90m", "90 min", "1.5H", "1h30m", " 1h 30m ", "01:30:00"] {
            assert_eq!(parse_seconds(text).unwrap().as_secs(), 5400, "{text}");
        }
        assert!(
            ["0", "0s", "-5m", "soon", "20:00", "NaN"]
                .iter()
                .all(|text| parse_seconds(text).is_err())
        );
    }

    #[test]
    fn every_spelling_of_a_size_is_binary() {
        for text in ["4096", "0x1000", "4K", "4KiB", "4 kB", " 4k ", "4096 B", "0.00390625M"] {
            assert_eq!(text.parse::<Bytes>().unwrap(), Bytes(4096), "{text}");
        }
    }

    #[test]
    fn bad_sizes_are_named() {
        for text in ["", "K", "-4", "4Q", "1.5", "4.096", "4.000K", "0.3K", "99999999999G", "0x"] {
            assert!(text.parse::<Bytes>().unwrap_err().to_string().contains(&format!("`{text}`")));
        }
    }

    #[test]
    fn ranges_are_inclusive_and_sizes_double() {
        assert_eq!(parse_counts("8, 1..3,2", 10).unwrap(), [1, 2, 3, 8]);
        assert_eq!(parse_sizes("1K..5K", GIB).unwrap(), [1024, 2048, 4096]);
        assert_eq!(parse_sizes("2..4,1..2,3..12,2..16", GIB).unwrap(), [1, 2, 3, 4, 6, 8, 12, 16]);
        for bad in ["0", "3..1", "1..11", ",", "1..", "1 2"] {
            assert!(parse_counts(bad, 10).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_repeated_range_is_walked_once() {
        thread_local!(static STEPS: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
        let next = |value| {
            STEPS.set(STEPS.get() + 1);
            value + 1
        };
        let values = expand(&"1..50,7..90,".repeat(99), |text| Ok(text.parse().unwrap()), next);
        assert_eq!((values.unwrap(), STEPS.get()), (Vec::from_iter(1..=90), 90));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn a_printed_size_parses_back(size: u32, shift in 0..32u32) {
            let size = Bytes(u64::from(size) << shift);
            prop_assert_eq!(size.to_string().parse::<Bytes>().unwrap(), size);
        }

        #[test]
        fn a_list_is_refused_or_sorted_within_its_limit(list in "[0-9kKxM., =-]{0,16}") {
            if let Ok(sizes) = parse_sizes(&list, MIB) {
                prop_assert!(sizes.is_sorted() && sizes.iter().all(|size| (1..=MIB).contains(size)));
            }
            if let Ok(counts) = parse_counts(&list, 99) {
                prop_assert!(counts.is_sorted() && counts.iter().all(|count| (1..=99).contains(count)));
            }
        }
    }
}
