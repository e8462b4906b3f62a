//! A figure with how far it can be trusted, and where it comes from.

use serde::Serialize;

/// From the best to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    /// It is what was measured on hardware.
    Measured,
    /// It is what was measured on a simulated device.
    Simulated,
    /// It rests on a measurement, and is another value.
    Approximated,
    /// Nothing that was measured says so.
    Assumed,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Graded<T> {
    pub value: T,
    pub status: Standing,
    /// A clause that follows the status in brackets. It may hold text of the record.
    pub source: String,
}

impl<T> Graded<T> {
    pub fn assumed(value: T, source: impl Into<String>) -> Self {
        Self { value, status: Standing::Assumed, source: source.into() }
    }

    /// Whether the run measured this very value, on hardware or on a model.
    pub fn is_found(&self) -> bool {
        self.status <= Standing::Simulated
    }

    pub fn found(&self) -> Option<&T> {
        self.is_found().then_some(&self.value)
    }

    /// The same fact in another form.
    pub fn map<U>(&self, form: impl FnOnce(&T) -> U) -> Graded<U> {
        Graded { value: form(&self.value), status: self.status, source: self.source.clone() }
    }

    /// A `value` that stands in for this one. What was assumed stays so.
    pub fn approximated<U>(&self, value: U, reason: impl Into<String>) -> Graded<U> {
        let source = match self.status {
            Standing::Assumed => format!("{}; {}", self.source, reason.into()),
            _ => reason.into(),
        };
        Graded { value, status: self.status.max(Standing::Approximated), source }
    }
}

impl<T: Clone + PartialEq> Graded<T> {
    /// This figure if it is `value`, or else `value` as its approximation.
    pub fn fitted(&self, value: T, reason: impl Into<String>) -> Self {
        if value == self.value { self.clone() } else { self.approximated(value, reason) }
    }
}
