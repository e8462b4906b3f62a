//! Which pitches the rule races. Rows crowd a few banks where the pitch has a factor in common with
//! the number of banks, so each prime is tried, and not only 2.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::instrument::oracle::Oracle;
use crate::instrument::race::{self, CLEAR, MOST_DOUBTS, Outcome, Race};
use crate::instrument::stats;
use crate::pattern::PIECE;
use crate::questions::pad::matrix::Matrix;
use crate::units::KIB;

/// Of the powers of two.
pub const LARGEST_PITCH: u64 = 64 * KIB;
/// Other pitches straddle lines. They are tried only as long as all their multiples are slow.
pub const LEAST_ALIGNMENT: u64 = PIECE;
const SMALLEST_FACTOR: u64 = 32;
/// The primes are tried times a power of two up to this.
const LARGEST_STEP: u64 = KIB;
const LARGEST_PRIME: u64 = 127;
/// In one shape. A card with more spends nearly all of a rule's time on warming up.
const MOST_SLOW_SPELLS: usize = 8;
const PADS: [u64; 7] = [0, 16, 32, 64, 128, 256, 512];

/// A pitch that is an odd multiple of `factor`, with each of its pads.
pub struct Tried {
    pub factor: u64,
    pub pitch: u64,
    pub race: Race<u64>,
    pub outcome: Outcome<u64>,
}

impl Tried {
    pub fn run(oracle: &mut Oracle, matrix: &Matrix, factor: u64, pitch: u64) -> Result<Self> {
        let (pads, arms) = matrix.arms(oracle, pitch, &pads(matrix));
        let race = Race::briefly(oracle, pads, arms)?;
        let outcome = race.winner(oracle, &race.pads[1..], 0)?;
        Ok(Self { factor, pitch, race, outcome })
    }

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

fn pads(matrix: &Matrix) -> BTreeSet<u64> {
    let units = [matrix.pad_unit, matrix.element];
    let pads = units.into_iter().flat_map(|unit| PADS.map(|pad| pad.next_multiple_of(unit)));
    pads.chain([matrix.element]).collect()
}

/// The longest pitch that the buffer holds with its pads.
pub fn longest(oracle: &Oracle, matrix: &Matrix) -> u64 {
    let longest = oracle.buffer() / u64::from(matrix.shape.rows);
    longest.saturating_sub(pads(matrix).last().copied().unwrap_or(0))
}

pub fn run(oracle: &mut Oracle, matrix: &Matrix) -> Result<Vec<Tried>> {
    let (longest, slow_spells) = (longest(oracle, matrix), oracle.rig().slow_spells());
    let mut search = Search { oracle, matrix, longest, slow_spells, all: Vec::new() };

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
    Ok(search.all)
}

struct Search<'a> {
    oracle: &'a mut Oracle,
    matrix: &'a Matrix,
    longest: u64,
    /// The rig's count before the search.
    slow_spells: usize,
    all: Vec<Tried>,
}

impl Search<'_> {
    /// The first odd multiple of `factor` that holds a row, and one about twice as long.
    fn pitches(&self, factor: u64) -> [u64; 2] {
        let first = self.matrix.shape.width.div_ceil(factor) | 1;
        [first, 2 * first + 1].map(|odd| odd * factor)
    }

    fn check_clock(&mut self) -> Result<()> {
        match self.oracle.rig().slow_spells() - self.slow_spells {
            ..MOST_SLOW_SPELLS => Ok(()),
            spells => Err(Error::inconclusive(format!(
                "the card stayed below its clock after {spells} pauses of the host, so the many races of a rule would take long and not compare; ask about your own pitch with --pitch"
            ))),
        }
    }

    /// Races odd multiples of `factor`, and says whether all are slow.
    fn multiples(&mut self, factor: u64, most: u64) -> Result<bool> {
        let most = self.longest.min(most.max(3 * self.matrix.shape.width));
        for pitch in self.pitches(factor).into_iter().filter(|&pitch| pitch <= most) {
            if self.all.iter().all(|tried| tried.pitch != pitch) {
                self.check_clock()?;
                self.all.push(Tried::run(self.oracle, self.matrix, factor, pitch)?);
            }
        }
        let pitches = self.pitches(factor);
        let mut own = self.all.iter().filter(|tried| pitches.contains(&tried.pitch));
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
        race::screen(self.oracle, &mut arms)?;
        let rates = Vec::from_iter(arms.iter().map(|arm| arm.rate().median));
        let usual = stats::median(&rates);
        let suspects = primes.into_iter().zip(rates).filter(|(_, rate)| CLEAR * rate < usual);
        Ok(suspects.map(|(prime, _)| prime).collect())
    }
}
