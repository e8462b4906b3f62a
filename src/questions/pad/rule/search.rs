//! Which pitches the rule races. Rows crowd a few banks where the pitch has a factor in common with
//! the number of banks, so each prime is tried, and not only 2.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::{stats, throughput};
use crate::pattern::PIECE;
use crate::questions::pad::matrix::Matrix;
use crate::questions::pad::race::{CLEAR, MOST_DOUBTS, Outcome, Race, SCREENING_ROUNDS};
use crate::units::KIB;

/// Of the powers of two.
pub const LARGEST_PITCH: u64 = 64 * KIB;
/// Other pitches straddle lines. They are tried only as long as all their multiples are slow.
pub const LEAST_ALIGNMENT: u64 = PIECE;
const SMALLEST_FACTOR: u64 = 32;
/// The primes are tried times a power of two up to this.
const LARGEST_STEP: u64 = KIB;
const LARGEST_PRIME: u64 = 127;
const PADS: [u64; 7] = [0, 16, 32, 64, 128, 256, 512];

/// A pitch that is an odd multiple of `factor`, with each of its pads.
pub struct Tried {
    pub factor: u64,
    pub race: Race,
    pub outcome: Outcome,
}

impl Tried {
    /// Of its best pad, if it is slow.
    pub fn gain(&self) -> Option<f64> {
        match self.outcome {
            Outcome::Won { gain, .. } => Some(gain.median),
            _ => None,
        }
    }

    /// What a pad may gain, if the noise leaves even a clear gain open.
    pub fn doubt(&self) -> Option<f64> {
        match self.outcome {
            Outcome::Unsure(most) if most > CLEAR => Some(most),
            _ => None,
        }
    }
}

pub fn run(oracle: &mut Oracle, matrix: &Matrix) -> Result<Vec<Tried>> {
    let units = [matrix.pad_unit, matrix.element];
    let pads = units.into_iter().flat_map(|unit| PADS.map(|pad| pad.next_multiple_of(unit)));
    let pads = BTreeSet::from_iter(pads.chain([matrix.element]));
    let longest = oracle.buffer() / u64::from(matrix.shape.rows);
    let longest = longest.saturating_sub(pads.last().copied().unwrap_or(0));
    let mut search = Search { oracle, matrix, pads, longest, all: Vec::new() };

    let mut step = None;
    for power in (LEAST_ALIGNMENT.ilog2()..=LARGEST_PITCH.ilog2()).rev() {
        let are_slow = search.multiples(1 << power, LARGEST_PITCH)?;
        if search.all.iter().filter_map(Tried::doubt).count() >= MOST_DOUBTS {
            return Ok(search.all);
        }
        step = step.or((!are_slow && 1 << power <= LARGEST_STEP).then_some(1 << power));
    }
    match step {
        None => search.halving(1, LEAST_ALIGNMENT / 2)?,
        Some(step) => {
            for prime in search.suspect_primes(step)? {
                search.halving(prime, step)?;
            }
        }
    }
    search.all.sort_by_key(|tried| tried.race.pitch);
    Ok(search.all)
}

struct Search<'a> {
    oracle: &'a mut Oracle,
    matrix: &'a Matrix,
    pads: BTreeSet<u64>,
    /// The longest pitch that the buffer holds with its pads.
    longest: u64,
    all: Vec<Tried>,
}

impl Search<'_> {
    /// The first odd multiple of `factor` that holds a row, and one about twice as long.
    fn pitches(&self, factor: u64) -> [u64; 2] {
        let first = self.matrix.shape.width.div_ceil(factor) | 1;
        [first, 2 * first + 1].map(|odd| odd * factor)
    }

    /// Races odd multiples of `factor`, and says whether all are slow.
    fn multiples(&mut self, factor: u64, most: u64) -> Result<bool> {
        let most = self.longest.min(most.max(3 * self.matrix.shape.width));
        for pitch in self.pitches(factor).into_iter().filter(|&pitch| pitch <= most) {
            if self.all.iter().all(|tried| tried.race.pitch != pitch) {
                let race = Race::run(self.oracle, self.matrix, pitch, &self.pads)?;
                let outcome = race.winner(self.oracle, &race.pads[1..], 0)?;
                self.all.push(Tried { factor, race, outcome });
            }
        }
        let pitches = self.pitches(factor);
        let mut own = self.all.iter().filter(|tried| pitches.contains(&tried.race.pitch));
        Ok(own.all(|tried| tried.gain().is_some()))
    }

    /// Races multiples of `odd` times `step`, and of half that for as long as they are slow.
    fn halving(&mut self, odd: u64, mut step: u64) -> Result<()> {
        while step >= SMALLEST_FACTOR && self.multiples(odd * step, u64::MAX)? {
            step /= 2;
        }
        Ok(())
    }

    /// The odd primes whose multiple of `step` is clearly slower than most. One race of all, with no
    /// pads, shows that.
    fn suspect_primes(&mut self, step: u64) -> Result<Vec<u64>> {
        let is_prime = |number: &u64| (2..*number).all(|divisor| !number.is_multiple_of(divisor));
        let pitch = |prime: u64| self.pitches(prime * step)[0];
        let primes = (3..=LARGEST_PRIME).filter(is_prime);
        let primes = Vec::from_iter(primes.filter(|&prime| pitch(prime) <= self.longest));
        let arms = primes.iter().map(|&prime| self.matrix.arm(self.oracle, pitch(prime)));
        let mut arms = Vec::from_iter(arms);
        throughput::race(self.oracle, &mut arms, SCREENING_ROUNDS)?;
        let rates = Vec::from_iter(arms.iter().map(|arm| arm.rate().median));
        let usual = stats::median(&rates);
        let suspects = primes.into_iter().zip(rates).filter(|(_, rate)| CLEAR * rate < usual);
        Ok(suspects.map(|(prime, _)| prime).collect())
    }
}
