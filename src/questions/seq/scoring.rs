//! A sequence's outcomes against its predictions and its check. No device is in here.

use crate::cache::Policy;
use crate::instrument::sequences::{self, Observed};
use crate::pattern::{Item, Sequence};
use crate::record::{Outcome, Prediction, SequenceResult};

/// How sequences are predicted.
pub struct Predictor {
    /// The first stands beside a device's outcomes, or in their place.
    pub policies: Vec<Policy>,
    pub ways: u32,
    /// Whether the set starts as the reset prefix leaves it, or empty.
    pub starts_full: bool,
    pub seed: u64,
}

fn letters(outcomes: &[Outcome]) -> String {
    outcomes.iter().map(Outcome::to_string).collect()
}

fn count(sequence: &Sequence, outcomes: &[Outcome], wanted: Outcome) -> usize {
    outcomes
        .iter()
        .zip(sequence.counted())
        .filter(|&(&outcome, counted)| counted && outcome == wanted)
        .count()
}

impl Predictor {
    fn outcomes(&self, sequence: &Sequence, policy: Policy) -> Vec<Outcome> {
        sequences::predict(sequence, self.ways, policy, self.starts_full, self.seed)
    }

    pub fn result(&self, sequence: &Sequence, observed: Option<Observed>) -> SequenceResult {
        let policy = self.policies.first().copied();
        let mut predicted = policy.map(|policy| self.outcomes(sequence, policy));
        let served_by_l1 = observed.as_ref().map_or(0, |observed| observed.served_by_l1);
        let outcomes = observed
            .map(|observed| observed.outcomes)
            .or_else(|| predicted.take())
            .unwrap_or_default();
        let differs = |&place: &usize| {
            predicted.as_ref().is_some_and(|predicted| {
                ![Outcome::Unclear, predicted[place]].contains(&outcomes[place])
            })
        };
        let prediction = |&policy| {
            let outcomes = self.outcomes(sequence, policy);
            Prediction {
                policy,
                hits: count(sequence, &outcomes, Outcome::Hit),
                outcomes: letters(&outcomes),
            }
        };
        let accesses = sequence.accesses().map(|&access| sequence.token(&Item::Access(access)));
        SequenceResult {
            text: sequence.to_string(),
            accesses: accesses.collect(),
            hits: count(sequence, &outcomes, Outcome::Hit),
            misses: count(sequence, &outcomes, Outcome::Miss),
            outcomes: letters(&outcomes),
            policy,
            differences: (0..outcomes.len()).filter(differs).collect(),
            predicted: predicted.as_deref().map(letters),
            predictions: self.policies.iter().map(prediction).collect(),
            expected_hits: sequence.check.map(|check| check.hits),
            expected_accesses: sequence.check.and_then(|check| check.accesses),
            note: self.note(sequence, served_by_l1),
            ..SequenceResult::default()
        }
    }

    fn note(&self, sequence: &Sequence, served_by_l1: usize) -> Option<String> {
        let mut notes = Vec::new();
        if !sequence.reuses_a_line() {
            notes.push(
                "no line is loaded twice, so nothing can hit; repeat a name to see a hit"
                    .to_owned(),
            );
        } else if let Some(policy) = self.policies.iter().find(|policy| !policy.is_deterministic())
        {
            notes.push(format!(
                "{policy} is randomised, so the prediction is one draw; --seed fixes it"
            ));
        }
        if served_by_l1 > 0 {
            notes.push(format!(
                "L1 served {served_by_l1} of the loads, which L2 never saw and which are left unclear; use `l2` loads, or put `<invalidate-l1>` before them"
            ));
        }
        let passes = |policy| {
            let hits = count(sequence, &self.outcomes(sequence, policy), Outcome::Hit);
            sequence.check.is_some_and(|check| check.hits == hits)
        };
        let twins = self.policies.iter().filter_map(|&policy| Some((policy, policy.twin()?)));
        notes.extend(twins.filter(|&(policy, twin)| !passes(policy) && passes(twin)).map(
            |(policy, twin)| {
                format!(
                    "the expected count is not what {policy} gives, but it is what {twin} gives"
                )
            },
        ));
        (!notes.is_empty()).then(|| notes.join("; "))
    }
}
