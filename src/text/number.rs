//! Numbers as profilers and spreadsheets write them, with either decimal mark.

/// Beyond this a double, which every profiler uses somewhere, no longer holds each whole number.
const MAX_COUNT: f64 = (1u64 << 53) as f64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Point,
    Comma,
}

/// A cell's value under each decimal mark that it can be read with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub with_point: Option<f64>,
    pub with_comma: Option<f64>,
    /// Written like `4.19E+06`, with too few digits to reach the units.
    pub rounded: bool,
}

impl Number {
    pub fn exact(value: f64) -> Self {
        Self { with_point: Some(value), with_comma: Some(value), rounded: false }
    }

    pub fn parse(text: &str) -> Option<Self> {
        // A leading apostrophe is a spreadsheet's mark for text.
        let text = text.strip_prefix('\'').unwrap_or(text);
        if let Ok(whole) = text.parse::<u64>() {
            return Some(Self::exact(whole as f64));
        }
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent: i16 = exponent.parse().ok()?;
        let (with_point, with_comma) =
            (read(mantissa, exponent, '.'), read(mantissa, exponent, ','));
        let decimals = mantissa.rsplit_once(['.', ',']).map_or(0, |(_, decimals)| decimals.len());
        let rounded = with_point.or(with_comma)? != 0.0 && i64::from(exponent) > decimals as i64;
        Some(Self { with_point, with_comma, rounded })
    }

    /// The decimal mark, if this number can be read with one only.
    pub fn proves(self) -> Option<Mark> {
        match (self.with_point, self.with_comma) {
            (Some(_), None) => Some(Mark::Point),
            (None, Some(_)) => Some(Mark::Comma),
            _ => None,
        }
    }

    /// The values under a decimal point and a decimal comma. One stands in for the other.
    pub fn readings(self) -> Option<(f64, f64)> {
        self.with_point.or(self.with_comma).zip(self.with_comma.or(self.with_point))
    }

    /// The value, unless it depends on the decimal mark and that is unknown.
    pub fn value(self, mark: Option<Mark>) -> Option<f64> {
        match self.proves().or(mark) {
            Some(Mark::Point) => self.with_point,
            Some(Mark::Comma) => self.with_comma,
            None => self.with_point.filter(|_| self.with_point == self.with_comma),
        }
    }
}

fn read(mantissa: &str, exponent: i16, decimal: char) -> Option<f64> {
    let (sign, unsigned) = mantissa.split_at(usize::from(mantissa.starts_with(['-', '+'])));
    let (whole, fraction) = unsigned.split_once(decimal).unwrap_or((unsigned, ""));
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    if !is_digits(fraction) {
        return None;
    }
    let digits = match whole.chars().find(|c| !c.is_ascii_digit()) {
        None => whole.to_owned(),
        // U+FFFD is what becomes of Windows-1252's no-break space.
        Some(separator @ ('.' | ',' | ' ' | '\'' | '\u{2019}' | '\u{2009}' | '\u{fffd}'))
            if exponent == 0 =>
        {
            let groups: Vec<&str> = whole.split(separator).collect();
            let [first, middle @ .., last] = &groups[..] else { return None };
            // India groups all but the last three digits in twos.
            let all_of =
                |size| first.len() <= size && middle.iter().all(|group| group.len() == size);
            let grouped = !first.is_empty()
                && !first.starts_with('0')
                && last.len() == 3
                && (all_of(3) || all_of(2));
            Some(groups.concat()).filter(|digits| grouped && is_digits(digits))?
        }
        Some(_) => return None,
    };
    format!("{sign}{digits}.{fraction}e{exponent}")
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
}

pub fn is_count(value: f64) -> bool {
    (0.0..=MAX_COUNT).contains(&value) && value.fract() == 0.0
}

/// An id is whole and has no decimals to speak of, so `1,000` and `1.000` are both a thousand.
pub fn whole(text: &str) -> Option<u64> {
    let (one, other) = Number::parse(text)?.readings()?;
    [one, other].into_iter().filter(|&id| is_count(id)).map(|id| id as u64).max()
}

/// Whether a cell says that there is no value.
pub fn is_absent(text: &str) -> bool {
    ["", "-", "n/a", "na", "#n/a", "nan", "null", "none"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(text))
}
