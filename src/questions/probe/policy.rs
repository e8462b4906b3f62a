//! The replacement policy: run sequences on which the candidates part, then confirm the best on fresh ones.

use rand::Rng;
use rand_pcg::Pcg64Mcg;

use crate::cache::{OneSet, Policy};
use crate::error::{Result, or_reason};
use crate::instrument::evidence::Lookup;
use crate::instrument::{Search, sequences};
use crate::pattern::{self, Program, Reset};
use crate::record::{Agreement, Answer, Evidence, FoundSet};

const DRAFTS: usize = 120;
const CHOSEN: usize = 24;
const FRESH: usize = 40;
/// The share of fresh accesses that a policy must predict.
const CONFIRMED: f64 = 0.99;
/// The share of them that must be clear, or those left out could hide what a policy gets wrong.
const LEAST_CLEAR: f64 = 0.8;
/// BIP is LIP but for 3% of its insertions, so LIP must predict nearly every access.
const LIP_CONFIRMED: f64 = 0.999;
/// A rival is refuted by at least this many accesses on which it parts from the best, and loses nine in ten.
const LEAST_REFUTING: usize = 20;

struct Candidate {
    policy: Policy,
    /// The set as the reset prefix leaves it.
    start: OneSet,
}

/// A sequence, by lines of the grown set, with each candidate's hits.
struct Trial {
    lines: Vec<usize>,
    predicted: Vec<Vec<bool>>,
}

impl Trial {
    fn random(ways: u32, candidates: &[Candidate], random: &mut Pcg64Mcg) -> Self {
        let ways = ways as usize;
        // Lines that the prefix left in the set take part, beside new ones.
        let first = pattern::reset_lines(ways as u32) - random.random_range(0..=ways);
        let pool = first..first + ways + random.random_range(1..=ways.div_ceil(2));
        let (repeating, sweeping) = (random.random_range(0.0..0.5), random.random_range(0.0..0.8));
        let mut lines = vec![pool.start];
        while lines.len() < (12 * ways).clamp(96, 1024) {
            lines.push(if random.random_bool(repeating) {
                lines[lines.len() - 1 - random.random_range(0..lines.len().min(ways))]
            } else if random.random_bool(sweeping) {
                pool.start + (lines[lines.len() - 1] + 1 - pool.start) % pool.len()
            } else {
                random.random_range(pool.clone())
            });
        }
        let predicted = candidates
            .iter()
            .map(|candidate| candidate.start.clone().run(lines.iter().copied()))
            .collect();
        Self { lines, predicted }
    }

    /// For each pair of candidates, the accesses on which they part.
    fn separations(&self) -> Vec<usize> {
        let parting =
            |a: &Vec<bool>, b: &Vec<bool>| a.iter().zip(b).filter(|(a, b)| a != b).count();
        self.predicted
            .iter()
            .enumerate()
            .flat_map(|(nth, a)| self.predicted[..nth].iter().map(move |b| parting(a, b)))
            .collect()
    }
}

/// Picks drafts one by one, each doing most for the pairs that are least apart so far.
fn choose(drafts: Vec<Trial>) -> Vec<Trial> {
    let mut drafts: Vec<(Vec<usize>, Trial)> =
        drafts.into_iter().map(|draft| (draft.separations(), draft)).collect();
    let mut apart = vec![0; drafts[0].0.len()];
    let mut chosen = Vec::new();
    while chosen.len() < CHOSEN {
        let worth = |place: &usize| {
            drafts[*place]
                .0
                .iter()
                .zip(&apart)
                .map(|(more, so_far)| -1.0 / (1 + more + so_far) as f64)
                .sum::<f64>()
        };
        let best = (0..drafts.len()).max_by(|a, b| worth(a).total_cmp(&worth(b))).unwrap_or(0);
        let (separations, trial) = drafts.swap_remove(best);
        apart.iter_mut().zip(separations).for_each(|(so_far, more)| *so_far += more);
        chosen.push(trial);
    }
    chosen
}

/// For each clear access, which candidates predicted it.
struct Scores(Vec<Vec<bool>>);

impl Scores {
    fn measure(search: &mut Search, set: &FoundSet, trials: &[Trial]) -> Result<Self> {
        let mut scores = Vec::new();
        for trial in trials {
            let timed = trial.lines.iter().map(|&line| set.offsets[line]).collect();
            let seen = search
                .oracle
                .observe(&Program::trace(sequences::prefix(set, Reset::Full), timed))?;
            let right = |(place, seen): (usize, Lookup)| {
                let missed = seen.missed().known()?;
                Some(trial.predicted.iter().map(|hits| hits[place] != missed).collect())
            };
            scores.extend(seen.into_iter().enumerate().filter_map(right));
        }
        Ok(Self(scores))
    }

    fn agreement(&self, candidate: usize, policy: Policy) -> Agreement {
        let right = self.0.iter().filter(|access| access[candidate]).count();
        Agreement {
            policy,
            share: right as f64 / self.0.len().max(1) as f64,
            accesses: self.0.len() as u64,
        }
    }

    fn refutes(&self, rival: usize, best: usize) -> bool {
        let parting: Vec<bool> = self
            .0
            .iter()
            .filter(|access| access[rival] != access[best])
            .map(|access| access[best])
            .collect();
        parting.len() >= LEAST_REFUTING
            && 10 * parting.iter().filter(|&&won| won).count() >= 9 * parting.len()
    }
}

pub fn infer(
    search: &mut Search,
    set: &mut FoundSet,
    evidence: &mut Evidence,
) -> Result<Answer<Vec<Policy>>> {
    search.oracle.begin("finding the policy", 0);
    let ways = set.ways;
    if let Err(reason) =
        or_reason(sequences::make_room(search, set, (ways + ways.div_ceil(2)) as usize))?
    {
        return Ok(Answer::inconclusive(reason));
    }
    let possible = Policy::ALL.into_iter().filter(|policy| policy.check_ways(ways).is_ok());
    let candidates: Vec<Candidate> = possible
        .map(|policy| Candidate { policy, start: sequences::reset_set(ways, policy, 0) })
        .collect();
    let drafts = |count: usize, search: &mut Search| {
        (0..count)
            .map(|_| Trial::random(ways, &candidates, &mut search.oracle.random))
            .collect::<Vec<_>>()
    };

    let chosen = choose(drafts(DRAFTS, search));
    let mut scores = Scores::measure(search, set, &chosen)?;
    let mut ranking: Vec<(usize, Agreement)> = candidates
        .iter()
        .enumerate()
        .map(|(nth, candidate)| (nth, scores.agreement(nth, candidate.policy)))
        .collect();
    // Where a randomised policy's draw ties with a deterministic one, it has added nothing.
    ranking.sort_by(|a, b| {
        b.1.share
            .total_cmp(&a.1.share)
            .then(b.1.policy.is_deterministic().cmp(&a.1.policy.is_deterministic()))
    });
    evidence.policies = ranking.iter().map(|ranked| ranked.1).collect();
    let (best, policy) = (ranking[0].0, ranking[0].1.policy);

    let fresh = drafts(FRESH, search);
    let accesses: usize = fresh.iter().map(|trial| trial.lines.len()).sum();
    let fresh = Scores::measure(search, set, &fresh)?;
    let confirmation = *evidence.confirmation.insert(fresh.agreement(best, policy));
    let figure = format!(
        "{:.2}% of {} accesses of fresh sequences",
        100.0 * confirmation.share,
        confirmation.accesses
    );
    if (fresh.0.len() as f64) < LEAST_CLEAR * accesses as f64 {
        return Ok(Answer::inconclusive(format!(
            "only {} of {accesses} accesses were clearly a hit or a miss; {}",
            fresh.0.len(),
            search.oracle.rig().remedy_for_noise()
        )));
    }
    if confirmation.share < if policy == Policy::Lip { LIP_CONFIRMED } else { CONFIRMED } {
        return Ok(Answer::inconclusive(format!(
            "no known policy fits: the best, {policy}, predicts {figure}; the policy may be randomised, or the timings noisy"
        )));
    }
    if search.oracle.is_substituted {
        let variant = search.oracle.subject().variant;
        return Ok(Answer::inconclusive(format!(
            "only `{variant}` loads could be used, and their bits may change the replacement; for them {policy} predicts {figure}, which `probe --variant {variant}` states"
        )));
    }
    scores.0.extend(fresh.0);
    let standing =
        ranking.iter().filter(|ranked| ranked.0 == best || !scores.refutes(ranked.0, best));
    Ok(Answer::measured(
        standing.map(|ranked| ranked.1.policy).collect(),
        format!("{policy} predicts {figure}"),
    ))
}
