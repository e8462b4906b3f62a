//! Which accesses suffer. Each in turn is the only one to go without the cure, and the only one to get it.

use super::choices::{Choice, Choices};
use crate::error::Result;
use crate::instrument::Oracle;
use crate::instrument::race::{AS_GOOD, SURELY_GOOD, duel};
use crate::instrument::throughput::Arm;
use crate::pattern::{Strided, Workload};
use crate::record::Answer;
use crate::report::wording::list;

/// The kernel as it is given, and with its cure.
struct Trial<'a> {
    choices: &'a Choices,
    both: [Workload; 2],
}

/// The bytes that the experiments could use. Where one array is walked in two ways, they need a copy.
pub fn room(choices: &Choices) -> u64 {
    let accesses = Vec::from_iter(choices.layout.array_of.iter().zip(choices.given().accesses));
    let differ =
        |a: &(_, Strided)| accesses.iter().any(|b| a.0 == b.0 && a.1.strides != b.1.strides);
    choices.layout.bytes * if accesses.iter().any(differ) { 2 } else { 1 }
}

impl Trial<'_> {
    fn is_changed(&self, access: usize) -> bool {
        self.both[0].accesses[access] != self.both[1].accesses[access]
    }

    fn are_alike(&self, a: usize, b: usize) -> bool {
        let arrays = &self.choices.layout.array_of;
        arrays[a] == arrays[b]
            && self.both.iter().all(|own| own.accesses[a].strides == own.accesses[b].strides)
    }

    fn overlap(&self, a: usize, b: usize) -> bool {
        let given = &self.both[0];
        let [a, b] = [a, b].map(|own| given.accesses[own].reach(&given.counts));
        a.start < b.end && b.start < a.end
    }

    /// Whether `group` may share lines with another access.
    fn shares_lines(&self, group: &[usize]) -> bool {
        let mut others = (0..self.both[0].accesses.len()).filter(|other| !group.contains(other));
        others.any(|other| group.iter().any(|&own| self.overlap(own, other)))
    }

    /// Accesses that `belong` together, directly or by way of others. Only groups that the cure changes.
    fn groups(&self, belong: impl Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for access in 0..self.both[0].accesses.len() {
            let joined =
                groups.extract_if(.., |group| group.iter().any(|&own| belong(own, access)));
            let mut group = Vec::from_iter(joined.flatten().chain([access]));
            group.sort_unstable();
            groups.push(group);
        }
        groups.retain(|group| group.iter().any(|&own| self.is_changed(own)));
        groups.sort();
        groups
    }

    /// How many times as fast the kernel surely is with the cure on `group`, if that is worth naming.
    /// The error says why that is not known.
    fn suffering(
        &self,
        oracle: &mut Oracle,
        group: &[usize],
    ) -> Result<Result<Option<f64>, &'static str>> {
        // A pad on only some accesses would end their sharing of lines with the others, and that would
        // pass for suffering. So they share none, with the pad or without.
        let shift = if self.shares_lines(group) { self.choices.layout.bytes } else { 0 };
        if self.choices.layout.bytes + shift > oracle.buffer() {
            return Ok(Err("the buffer has no room for a copy of its array"));
        }
        let mut outcome = Ok(None);
        for others in self.both.iter().rev() {
            let [without, with] = self.both.each_ref().map(|own| {
                let mut mixed = others.clone();
                group
                    .iter()
                    .for_each(|&nth| mixed.accesses[nth] = own.accesses[nth].shifted(shift as i64));
                Arm::of_kernel(mixed)
            });
            let gain = duel(oracle, &without, &with)?;
            if gain.low > AS_GOOD {
                return Ok(Ok(Some(gain.median)));
            } else if gain.high > SURELY_GOOD {
                outcome = Err("the rates vary too much");
            }
        }
        Ok(outcome)
    }

    /// Absent if none of `groups` suffers.
    fn among(
        &self,
        oracle: &mut Oracle,
        groups: &[Vec<usize>],
    ) -> Result<Option<Answer<Vec<usize>>>> {
        let changed = |group: &[usize]| {
            Vec::from_iter(group.iter().copied().filter(|&own| self.is_changed(own)))
        };
        // Where lines are shared, the gain may come from how they are shared, and then no access suffers.
        if let [only] = groups
            && !self.shares_lines(only)
        {
            return Ok(Some(Answer::measured(changed(only), "the cure changes no other access")));
        }
        let (mut culprits, mut evidence) = (Vec::new(), Vec::new());
        for group in groups {
            let named = list(changed(group));
            match self.suffering(oracle, group)? {
                Err(reason) => {
                    return Ok(Some(Answer::inconclusive(format!("for access {named}, {reason}"))));
                }
                Ok(None) => {}
                Ok(Some(gain)) => {
                    culprits.extend(changed(group));
                    evidence.push(format!("{gain:.2} times on access {named}"));
                }
            }
        }
        culprits.sort_unstable();
        let evidence = format!("with the rest held alike, the cure gains {}", evidence.join("; "));
        Ok((!culprits.is_empty()).then(|| Answer::measured(culprits, evidence)))
    }
}

pub fn find(oracle: &mut Oracle, choices: &Choices, cure: Choice) -> Result<Answer<Vec<usize>>> {
    let trial = Trial { choices, both: [choices.given(), choices.workload(cure)] };
    // The points of a stencil share their lines, so they get the cure together.
    let single = trial.groups(|a, b| trial.are_alike(a, b) && trial.overlap(a, b));
    // Many streams may overflow a set so far that no one of them makes a difference.
    let alike = trial.groups(|a, b| trial.are_alike(a, b));
    let mut answer = trial.among(oracle, &single)?;
    if answer.is_none() && alike != single {
        answer = trial.among(oracle, &alike)?;
    }
    Ok(answer.unwrap_or_else(|| {
        Answer::inconclusive("no one access makes a difference, with the cure or without")
    }))
}
