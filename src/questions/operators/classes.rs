//! From counts to classes: those under which the model gives the same counts. No device is in here.

use std::collections::BTreeMap;

use super::counts;
use super::trial::{Modelled, Trial};
use crate::cache::{Class, Policy, Treatment};
use crate::error::Result;
use crate::instrument::sequences;
use crate::pattern::Operation;
use crate::record::{Answer, Behaviour, Counts, Distance, Survival};

pub struct Model {
    pub ways: u32,
    /// Those that the device may have. Empty if that is not known, or if one cannot be reset.
    pub policies: Vec<Policy>,
    /// Every treatment with its counts, under each of them.
    expected: Vec<(Treatment, Counts)>,
}

/// One of the two things that a class says.
#[derive(Clone, Copy)]
pub enum When {
    Miss,
    Hit,
}

impl Model {
    pub fn new(ways: u32, policies: Vec<Policy>) -> Result<Self> {
        let mut model = Self { ways, policies, expected: Vec::new() };
        let treatments =
            Class::ON_MISS.map(|on_miss| Class::ON_HIT.map(|on_hit| Treatment { on_miss, on_hit }));
        for &policy in &model.policies {
            for &treatment in treatments.as_flattened() {
                let counts = counts::measure(&mut model.stage(policy, treatment, 1), None)?;
                model.expected.extend(counts.map(|counts| (treatment, counts)));
            }
        }
        Ok(model)
    }

    pub fn stage(&self, policy: Policy, treatment: Treatment, protected_ways: u32) -> Modelled {
        let start = sequences::reset_set(self.ways, policy, 0).protecting(protected_ways as usize);
        Modelled { start, ways: self.ways, treatment }
    }

    fn classes(&self, seen: Counts, when: When) -> Vec<Class> {
        let misses_alike = |counts: &Counts| {
            (counts.after_miss, counts.takes_a_way) == (seen.after_miss, seen.takes_a_way)
        };
        // Under some policies the line ages out before the hit, and then the class on a miss decides.
        let is_known_on_miss = self.expected.iter().any(|(_, counts)| misses_alike(counts));
        let fitting = self.expected.iter().filter_map(|(treatment, counts)| match when {
            When::Miss => misses_alike(counts).then_some(treatment.on_miss),
            When::Hit => (counts.after_hit == seen.after_hit
                && (misses_alike(counts) || !is_known_on_miss))
                .then_some(treatment.on_hit),
        });
        let mut classes = Vec::from_iter(fitting);
        classes.sort_unstable();
        classes.dedup();
        if classes.is_empty() && !self.policies.is_empty() { vec![Class::Other] } else { classes }
    }

    /// The distinct behaviours among `lines`, in an order that does not depend on their shares.
    pub fn behaviours(&self, lines: &[(Option<Distance>, Counts)]) -> Vec<Behaviour> {
        let mut groups = BTreeMap::new();
        lines.iter().for_each(|&line| *groups.entry(line).or_insert(0) += 1);
        let behaviour = |((distance, counts), members): (_, u32)| Behaviour {
            share: f64::from(members) / lines.len() as f64,
            lines: distance,
            on_miss: self.classes(counts, When::Miss),
            on_hit: self.classes(counts, When::Hit),
            counts,
        };
        groups.into_iter().map(behaviour).collect()
    }

    /// What all of `lines` do. Where they differ, and not by their homes, no one class fits.
    pub fn answer(
        &self,
        operation: Operation,
        lines: &[(Option<Distance>, Counts)],
        when: When,
    ) -> Answer<Vec<Class>> {
        let mut groups = BTreeMap::<_, (Counts, Vec<_>)>::new();
        for &(distance, counts) in lines {
            let words = self.words(operation, counts, when);
            groups.entry(words).or_insert((counts, Vec::new())).1.push(distance);
        }
        // The kind of line that `members` are all of.
        let kind = |members: &[Option<Distance>]| {
            let of_kind = lines.iter().filter(|own| own.0 == members[0]).count();
            members[0].filter(|_| {
                of_kind == members.len() && members.iter().all(|own| *own == members[0])
            })
        };
        let told = groups.iter().map(|(words, (_, members))| match kind(members) {
            Some(kind) => format!("on all {} {kind} lines, {words}", members.len()),
            None => format!("on {} of {} lines, {words}", members.len(), lines.len()),
        });
        let reason = Vec::from_iter(told).join("; ");
        let has_class = |(counts, members): &(Counts, Vec<_>)| {
            kind(members).is_some() && self.classes(*counts, when) != [Class::Other]
        };
        match &Vec::from_iter(groups.into_values())[..] {
            _ if self.policies.is_empty() => Answer::inconclusive(format!(
                "the policy is unknown or keeps old lines, so the counts name no class: {reason}"
            )),
            [(counts, _)] => Answer::measured(self.classes(*counts, when), reason),
            kinds if kinds.iter().all(has_class) => Answer::measured(vec![Class::ByHome], reason),
            _ => Answer::measured(vec![Class::Other], format!("lines differ: {reason}")),
        }
    }

    /// What was seen, with a sequence that shows it.
    fn words(&self, operation: Operation, counts: Counts, when: When) -> String {
        let (survival, trial): (_, fn(u32) -> Trial) = match when {
            When::Miss => (counts.after_miss, Trial::AfterMiss),
            When::Hit => (counts.after_hit, Trial::AfterHit),
        };
        let fate = match (survival, when) {
            (Survival::Absent, When::Miss) if counts.takes_a_way => {
                "it takes a way, but no load can hit the line".to_owned()
            }
            (Survival::Absent, _) => "the line is not in L2 afterwards".to_owned(),
            (Survival::Outlives(lines), _) => format!("the line outlives {lines} new ones"),
            (Survival::Kept, _) => "no number of new lines evicts the line".to_owned(),
        };
        let (new, outcome) = match counts::deciding(survival, self.ways) {
            [_, Some(gone)] => (gone, "misses"),
            [kept, None] => (kept.unwrap_or(0), "hits"),
        };
        format!("{fate} (`{}` {outcome})", trial(new).written(self.ways, operation))
    }
}
