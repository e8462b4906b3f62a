//! One answer as every view gets it: in words to show, and as values to compare.

use std::fmt::Display;

use super::wording::{ABSENT, list};
use crate::record::{Answer, Status};

/// Latencies and rates that are closer than this share count as the same.
const CLOSE: f64 = 0.03;

#[derive(Clone, Default)]
pub struct Fact {
    /// The same in every run and section that has this answer.
    pub key: String,
    pub name: String,
    /// What the name stands for, for a reader who is new to it.
    pub meaning: &'static str,
    pub shown: String,
    /// As a sentence says that the cache has it, such as `16 ways`.
    pub phrase: Option<String>,
    pub status: Status,
    /// Empty where its section's evidence speaks for it.
    pub reason: String,
    /// What was measured of it. With none it is not determined.
    pub parts: Vec<Part>,
    pub listing: Listing,
    /// The keys of the facts from which it is worked out.
    pub rests_on: &'static [&'static str],
}

/// How a fact stands among its section's answers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Listing {
    #[default]
    OwnRow,
    /// It shares a row with those that read the same.
    Grouped,
    /// The evidence shows it. It holds for one workload, so no other is compared in it.
    Detail,
}

#[derive(Clone)]
pub struct Part {
    name: &'static str,
    /// What a comparison says of it if it differs. Empty where the words of its fact are enough.
    shown: String,
    value: Value,
}

#[derive(Clone)]
pub enum Value {
    /// The candidates that the measurements could not tell apart.
    OneOf(Vec<String>),
    AllOf(Vec<String>),
    Between(f64, f64),
    /// A letter for each step, with `U` for one that is unclear.
    Letters(String),
}

/// How one fact stands to another of the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Same,
    Differs,
    /// One of the two lacks all or a part of it.
    OnlyOne,
    /// Neither is determined, so they may or may not be the same.
    Unknown,
}

impl Value {
    pub fn exactly(value: impl Display) -> Self {
        Self::OneOf(vec![value.to_string()])
    }

    pub fn one_of(values: impl IntoIterator<Item: Display>) -> Self {
        Self::OneOf(values.into_iter().map(|value| value.to_string()).collect())
    }

    /// A latency or a rate, or its interval.
    pub fn about(low: f64, high: f64) -> Self {
        Self::Between(low, high * (1.0 + CLOSE))
    }

    fn contradicts(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::OneOf(a), Self::OneOf(b)) => !a.iter().any(|value| b.contains(value)),
            (Self::AllOf(a), Self::AllOf(b)) => a != b,
            (Self::Between(a_low, a_high), Self::Between(b_low, b_high)) => {
                a_high < b_low || b_high < a_low
            }
            (Self::Letters(a), Self::Letters(b)) => {
                a.chars().zip(b.chars()).any(|(a, b)| a != b && a != 'U' && b != 'U')
            }
            _ => true,
        }
    }
}

impl Fact {
    /// It is inconclusive until it gets a value.
    pub fn new(name: impl Into<String>, meaning: &'static str, shown: String) -> Self {
        let name = name.into();
        Self { key: name.clone(), name, meaning, shown, ..Self::default() }
    }

    /// `spell` gives the words for a value, and what to compare it by.
    pub fn of<T>(
        name: &str,
        meaning: &'static str,
        answer: &Answer<T>,
        spell: impl Fn(&T) -> (String, Value),
    ) -> Self {
        let value = answer.value.as_ref().filter(|_| answer.status != Status::Inconclusive);
        let (shown, value) = value.map(spell).unzip();
        let fact = Self::new(name, meaning, shown.unwrap_or(ABSENT.to_owned()))
            .valued(value.filter(|_| answer.status == Status::Measured));
        Self { status: answer.status, reason: answer.reason.clone(), ..fact }
    }

    /// An answer whose words are its value.
    pub fn exact<T>(
        name: &str,
        meaning: &'static str,
        answer: &Answer<T>,
        spell: impl Fn(&T) -> String,
    ) -> Self {
        Self::of(name, meaning, answer, |value| (spell(value), Value::exactly(spell(value))))
    }

    pub fn with(mut self, name: &'static str, shown: &str, value: Value) -> Self {
        self.parts.push(Part { name, shown: shown.to_owned(), value });
        Self { status: Status::Measured, ..self }
    }

    /// For one that has a single part, which its words show.
    pub fn valued(self, value: Option<Value>) -> Self {
        value.into_iter().fold(self, |fact, value| fact.with("", "", value))
    }

    pub fn listed(self, listing: Listing) -> Self {
        Self { listing, ..self }
    }

    /// `phrase` gets the words for its value.
    pub fn phrased(self, phrase: impl FnOnce(&str) -> String) -> Self {
        Self { phrase: self.is_measured().then(|| phrase(&self.shown)), ..self }
    }

    pub fn is_measured(&self) -> bool {
        self.status == Status::Measured
    }

    /// Takes its value back.
    pub(super) fn doubt(&mut self, reason: String) {
        (self.status, self.reason, self.shown) = (Status::Inconclusive, reason, ABSENT.to_owned());
        (self.parts, self.phrase) = (Vec::new(), None);
    }

    /// The record says `measured` of a simulated device too, which would mislead a reader.
    pub(super) fn status_word(&self, is_simulated: bool) -> String {
        match self.status {
            Status::Measured if is_simulated => "measured in simulation".to_owned(),
            status => status.to_string(),
        }
    }

    /// Its parts that `other` contradicts, in words. Of a list, only the items that `other` lacks.
    pub(super) fn contradicted_by(&self, other: &Self) -> Vec<String> {
        let contradicted = |own: &Part| {
            let theirs = &other.parts.iter().find(|part| part.name == own.name)?.value;
            own.value.contradicts(theirs).then(|| match (&own.value, theirs) {
                (Value::AllOf(own), Value::AllOf(theirs)) => {
                    list(own.iter().filter(|item| !theirs.contains(item)))
                }
                _ => own.shown.clone(),
            })
        };
        self.parts.iter().filter_map(contradicted).collect()
    }
}

impl Relation {
    pub fn of(first: Option<&Fact>, second: Option<&Fact>) -> Self {
        let names = |fact: Option<&Fact>| {
            Vec::from_iter(fact.iter().flat_map(|fact| &fact.parts).map(|part| part.name))
        };
        if first.zip(second).is_some_and(|(a, b)| !a.contradicted_by(b).is_empty()) {
            Self::Differs
        } else if names(first) != names(second) {
            Self::OnlyOne
        } else if names(first).is_empty() {
            Self::Unknown
        } else {
            Self::Same
        }
    }
}
