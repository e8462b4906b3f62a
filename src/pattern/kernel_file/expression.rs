//! Whole-number arithmetic as C writes it, whose value may depend on a thread's indices.

use winnow::Parser;
use winnow::ascii::multispace0;
use winnow::combinator::{Infix, Prefix, alt, delimited, expression, preceded, terminated};
use winnow::token::take_while;

use crate::error::{Error, Result};
use crate::limits;
use crate::pattern::AXES;

#[derive(Clone, Debug)]
pub enum Expression {
    Number(i64),
    /// In lower case.
    Name(String),
    Binary(Operator, Box<[Self; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

/// A constant, plus a multiple of each axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    pub constant: i64,
    pub factors: [i64; AXES],
}

pub fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| !first.is_ascii_digit()) && word.chars().all(is_of_a_word)
}

fn is_of_a_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn number_or_name(word: &str) -> Option<Expression> {
    let word = word.to_ascii_lowercase();
    if is_name(&word) {
        return Some(Expression::Name(word));
    }
    let digits = word.replace('_', "");
    let hex = digits.strip_prefix("0x").map(|hex| i64::from_str_radix(hex, 16));
    hex.unwrap_or_else(|| digits.parse()).ok().map(Expression::Number)
}

fn binary(operator: Operator, left: Expression, right: Expression) -> winnow::Result<Expression> {
    Ok(Expression::Binary(operator, Box::new([left, right])))
}

fn whole(input: &mut &str) -> winnow::Result<Expression> {
    use Operator::*;
    let word = take_while(1.., is_of_a_word).verify_map(number_or_name);
    let operand = preceded(multispace0, alt((delimited('(', whole, ')'), word)));
    let sign = '-'.value(Prefix(4, |_, own| binary(Subtract, Expression::Number(0), own)));
    let operator = alt((
        '*'.value(Infix::Left(3, |_, a, b| binary(Multiply, a, b))),
        '/'.value(Infix::Left(3, |_, a, b| binary(Divide, a, b))),
        '%'.value(Infix::Left(3, |_, a, b| binary(Remainder, a, b))),
        '+'.value(Infix::Left(2, |_, a, b| binary(Add, a, b))),
        '-'.value(Infix::Left(2, |_, a, b| binary(Subtract, a, b))),
        "<<".value(Infix::Left(1, |_, a, b| binary(ShiftLeft, a, b))),
        ">>".value(Infix::Left(1, |_, a, b| binary(ShiftRight, a, b))),
    ));
    let all = expression(operand)
        .prefix(preceded(multispace0, sign))
        .infix(preceded(multispace0, operator));
    terminated(all, multispace0).parse_next(input)
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self> {
        // This also bounds how deep the parser recurses.
        if text.len() > limits::EXPRESSION {
            return Err(Error::input(format!(
                "the expression is over the limit of {} characters; give parts of it a name under [sizes]",
                limits::EXPRESSION
            )));
        }
        whole.parse(text).map_err(|_| {
            Error::input(
                "that is no expression; use whole numbers below 2^63, names, round brackets and + - * / % << >>",
            )
        })
    }

    /// Every name in it.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Name(name) => vec![name],
            Self::Binary(_, sides) => sides.iter().flat_map(Self::names).collect(),
        }
    }

    pub fn evaluate(&self, look_up: &dyn Fn(&str) -> Result<Linear>) -> Result<Linear> {
        match self {
            Self::Number(number) => Ok(Linear::of(*number)),
            Self::Name(name) => look_up(name),
            Self::Binary(operator, sides) => {
                operator.apply(sides[0].evaluate(look_up)?, sides[1].evaluate(look_up)?)
            }
        }
    }
}

impl Operator {
    fn apply(self, left: Linear, right: Linear) -> Result<Linear> {
        let shift = |bits: i64| u32::try_from(bits).ok();
        match (self, left.as_constant(), right.as_constant()) {
            (Self::Add, ..) => left.zip(right, i64::checked_add),
            (Self::Subtract, ..) => left.zip(right, i64::checked_sub),
            (Self::Multiply, _, Some(factor)) => left.times(factor),
            (Self::Multiply, Some(factor), _) => right.times(factor),
            (Self::Divide | Self::Remainder, _, Some(0)) => Err(Error::input(
                "it divides by zero; change the divisor, or the size that gives it",
            )),
            (Self::Divide, _, Some(divisor)) if left.divides_evenly(divisor) => {
                left.map(|own| own.checked_div(divisor))
            }
            (Self::Remainder, Some(_), Some(divisor)) => left.map(|own| own.checked_rem(divisor)),
            (Self::ShiftLeft, _, Some(bits)) => {
                left.map(|own| own.checked_mul(2i64.checked_pow(shift(bits)?)?))
            }
            (Self::ShiftRight, Some(_), Some(bits)) => {
                left.map(|own| own.checked_shr(shift(bits)?))
            }
            _ => Err(Error::input(
                "the index is not linear; multiply a thread's, a block's or the step's index only by numbers and sizes, and in place of dividing one, give the block or the grid another dimension",
            )),
        }
    }
}

impl Linear {
    pub fn of(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    fn as_constant(self) -> Option<i64> {
        (self.factors == [0; AXES]).then_some(self.constant)
    }

    /// A quotient that is rounded is linear only if it is a constant.
    fn divides_evenly(self, divisor: i64) -> bool {
        let mut parts = self.factors.into_iter().chain([self.constant]);
        self.as_constant().is_some() || parts.all(|part| part.wrapping_rem(divisor) == 0)
    }

    pub fn times(self, factor: i64) -> Result<Self> {
        self.map(|own| own.checked_mul(factor))
    }

    fn map(self, change: impl Fn(i64) -> Option<i64>) -> Result<Self> {
        self.zip(self, |own, _| change(own))
    }

    fn zip(mut self, other: Self, join: impl Fn(i64, i64) -> Option<i64>) -> Result<Self> {
        let pairs = self.factors.iter_mut().zip(other.factors);
        for (own, other) in pairs.chain([(&mut self.constant, other.constant)]) {
            *own = join(*own, other).ok_or_else(|| {
                Error::input("it overflows 64 bits; use smaller numbers, and shifts of 0 to 62")
            })?;
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Result<i64> {
        Ok(Expression::parse(text)?.evaluate(&|_| Ok(Linear::of(7)))?.constant)
    }

    #[test]
    #[allow(clippy::precedence)]
    fn it_computes_as_the_compiler_does() {
        macro_rules! agree {
            ($n:ident; $($sum:expr),*) => {
                let $n = 7i64;
                $(assert_eq!(value(stringify!($sum)).unwrap(), $sum, stringify!($sum));)*
            };
        }
        agree!(n; 1 + 2 * n, 100 - n - 3, 100 / n / 2, -n / 2, -n % 4, 2 * -n, 1 << n + 1,
            (1 << n) + 1, -9 >> 1, 0x1f * 1_000, n - (3 - n) * (2 + n) % 5);
        assert_eq!(value(" ( N )\t").unwrap(), 7);
    }

    #[test]
    fn the_deepest_brackets_are_read_and_broken_ones_refused() {
        let depth = limits::EXPRESSION / 2 - 1;
        assert_eq!(value(&format!("{}n{}", "(".repeat(depth), ")".repeat(depth))).unwrap(), 7);
        let (open, signs) = ("(".repeat(limits::EXPRESSION), "-".repeat(100_000));
        for text in ["", "n +", "2 n", "(n", "1.5", "4k", "9223372036854775808", &open, &signs] {
            assert!(value(text).is_err(), "{text}");
        }
    }
}
