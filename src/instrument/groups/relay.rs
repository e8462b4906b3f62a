//! One compute unit loads some lines, and another times them beside lines that neither has loaded.
//! All of it is one dispatch, since nothing need survive in L2 from one to the next.

use rand::Rng;
use rand::seq::{SliceRandom, index};
use rand_pcg::Pcg64Mcg;

use super::sorting::Paired;
use crate::cache::PAGE;
use crate::error::{Error, Result};
use crate::instrument::oracle::LEAST_PENALTY;
use crate::instrument::search::LINE_BOUND;
use crate::instrument::{Oracle, stats};
use crate::pattern::{GRANULE, Program, Turn};

/// Several, lest a whole page have one home.
const PAGES: usize = 8;
/// In each: lines that the first unit loads, and as many that it does not.
const LINES: usize = 6;
const TRIES: usize = 8;
const CONTROLS: usize = 4;
/// Lines in one dispatch, in the order of trying. Under some policies two of one set cannot both stay.
const AT_ONCE: [usize; 3] = [2 * LINES * PAGES, 16, 4];
/// Of its own lines, a compute unit should hit on the first share, and must on the second.
const KEPT: [f64; 2] = [0.98, 0.9];
/// Loads that are this share of a hit slower than a reload are not taken to have hit the same L2.
const NEGLIGIBLE: f64 = 0.02;

/// A line's first load and two more. All figures are times.
#[derive(Clone, Copy)]
pub struct Reloaded([f64; 3]);

impl Reloaded {
    /// A disturbance only adds time, so the faster reload is the line's hit.
    pub fn hit(self, margin: f64) -> bool {
        self.0[0] - self.0[1].min(self.0[2]) <= margin
    }
}

/// What a first load must take more than a reload to have missed. The controls' floods may never have
/// met the cheapest miss, which is to another group, and within one dispatch nothing wanders.
pub fn margin(oracle: &Oracle) -> f64 {
    let times = oracle.times();
    times.margin.min((LEAST_PENALTY * times.must_hit).max(times.noise_band()))
}

/// The offsets that time each of `lines` thrice, after a load that refills the TLB.
fn thrice(lines: &[u64], refill: impl Fn(u64) -> u64) -> Vec<u64> {
    lines.iter().flat_map(|&line| [refill(line), line, line, line]).collect()
}

fn reloaded(times: &[f64]) -> Vec<Reloaded> {
    times.chunks(4).map(|own| Reloaded([own[1], own[2], own[3]])).collect()
}

/// The first of `units` loads `loaded`, and the second times `timed`.
pub fn run(
    oracle: &mut Oracle,
    [first, second]: [u32; 2],
    loaded: &[u64],
    timed: &[u64],
) -> Result<Vec<Reloaded>> {
    let offsets = thrice(timed, |line| oracle.tlb.neighbour(line));
    let turns = [Turn { unit: first, offsets: loaded.into() }, Turn { unit: second, offsets }];
    let variant = oracle.subject().variant;
    Ok(reloaded(&oracle.rig().time(&Program::Pair(turns), variant)?))
}

/// Hits and loads.
type Share = (u64, u64);

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub loaded: Share,
    pub unloaded: Share,
    /// Over the loaded lines: what the first load took more than the second, and its square.
    delay: [f64; 2],
}

impl Totals {
    pub fn percent((hits, loads): Share) -> String {
        format!("{:.0}%", 100.0 * hits as f64 / loads.max(1) as f64)
    }

    /// The interval of the share of lines that hit only for having been loaded.
    pub fn gain(&self) -> (f64, f64) {
        let [loaded, unloaded] = [self.loaded, self.unloaded]
            .map(|(hits, loads)| stats::share_interval(hits, loads, 0.001));
        (loaded.0 - unloaded.1, loaded.1 - unloaded.0)
    }

    fn add(&mut self, loads: &[Reloaded], is_loaded: &[bool], margin: f64) {
        for (load, &is_loaded) in loads.iter().zip(is_loaded) {
            let share = if is_loaded { &mut self.loaded } else { &mut self.unloaded };
            *share = (share.0 + u64::from(load.hit(margin)), share.1 + 1);
            let is_hit = is_loaded && load.hit(margin);
            let delay = if is_hit { (load.0[0] - load.0[1]).clamp(-margin, margin) } else { 0.0 };
            self.delay = [self.delay[0] + delay, self.delay[1] + delay * delay];
        }
    }
}

fn rate((hits, loads): Share) -> f64 {
    hits as f64 / loads as f64
}

/// Lines from all over the buffer in a random order, and for each whether the first unit loads it.
struct Draw {
    timed: Vec<u64>,
    is_loaded: Vec<bool>,
}

impl Draw {
    fn new(oracle: &mut Oracle) -> Self {
        // A line and its refill lie in one block.
        const BLOCK: u64 = 8 * LINE_BOUND;
        let (pages, random) = ((oracle.buffer() / PAGE) as usize, &mut oracle.random);
        let mut lines = Vec::new();
        for page in index::sample(random, pages, PAGES.min(pages)) {
            let blocks =
                index::sample(random, (PAGE / BLOCK) as usize, 2 * LINES * PAGES.div_ceil(pages));
            for (nth, block) in blocks.into_iter().enumerate() {
                let within = GRANULE * random.random_range(0..BLOCK / GRANULE);
                lines.push((page as u64 * PAGE + block as u64 * BLOCK + within, nth % 2 == 0));
            }
        }
        lines.shuffle(random);
        let (timed, is_loaded) = lines.into_iter().unzip();
        Self { timed, is_loaded }
    }

    /// Has `time` load and time `at_once` lines at a time.
    fn run(
        &self,
        at_once: usize,
        mut time: impl FnMut(&[u64], &[u64]) -> Result<Vec<Reloaded>>,
    ) -> Result<Vec<Reloaded>> {
        let mut loads = Vec::new();
        for (timed, is_loaded) in self.timed.chunks(at_once).zip(self.is_loaded.chunks(at_once)) {
            let loaded = timed.iter().zip(is_loaded).filter(|line| *line.1).map(|line| *line.0);
            // The first load is there so that no turn is empty.
            loads.extend(time(&Vec::from_iter([0].into_iter().chain(loaded)), timed)?);
        }
        Ok(loads)
    }
}

pub struct Relay<'a> {
    oracle: &'a mut Oracle,
    at_once: usize,
    /// Of the tests that found two units to share an L2, and not to.
    pub within: Totals,
    pub across: Totals,
}

impl<'a> Relay<'a> {
    /// The control: one compute unit takes both turns. If it loses the lines, so would any two.
    pub fn new(oracle: &'a mut Oracle) -> Result<Self> {
        let (mut alone, variant) = (Totals::default(), oracle.subject().variant);
        for at_once in AT_ONCE {
            alone = Totals::default();
            for _ in 0..CONTROLS {
                let draw = Draw::new(oracle);
                let loads = draw.run(at_once, |loaded, timed| {
                    let timed = thrice(timed, |line| oracle.tlb.neighbour(line));
                    Ok(reloaded(
                        &oracle.rig().time(&Program::trace(loaded.into(), timed), variant)?,
                    ))
                })?;
                alone.add(&loads, &draw.is_loaded, margin(oracle));
            }
            if rate(alone.loaded) >= KEPT[usize::from(AT_ONCE.last() == Some(&at_once))] {
                let (within, across) = Default::default();
                return Ok(Self { oracle, at_once, within, across });
            }
        }
        Err(Error::inconclusive(format!(
            "a compute unit hits on only {} of the lines that it has just loaded itself",
            Totals::percent(alone.loaded)
        )))
    }

    /// Another L2 that answers nearly as soon as a unit's own would pass for that.
    pub fn check_delay(&mut self) -> Result<()> {
        let (loads, [sum, squares]) = (self.within.loaded.1.max(1) as f64, self.within.delay);
        let (delay, error) = (sum / loads, squares.sqrt() / loads);
        if delay < (4.0 * error).max(NEGLIGIBLE * self.oracle.times().must_hit) {
            return Ok(());
        }
        Err(Error::inconclusive(format!(
            "a line that another compute unit has loaded takes {delay:.0} {} longer than a reload on average, which is too little for a miss and too much for one L2",
            self.oracle.rig().describe().unit
        )))
    }
}

impl Paired for Relay<'_> {
    fn share(&mut self, first: u32, second: u32) -> Result<bool> {
        for _ in 0..TRIES {
            let (draw, margin) = (Draw::new(self.oracle), margin(self.oracle));
            let loads = draw.run(self.at_once, |loaded, timed| {
                run(self.oracle, [first, second], loaded, timed)
            })?;
            let mut seen = Totals::default();
            seen.add(&loads, &draw.is_loaded, margin);
            // Of two mirrored groups, each is the home of half the lines.
            let (shares, totals) = match (rate(seen.loaded), rate(seen.unloaded)) {
                (0.88.., ..0.25) => (true, &mut self.within),
                (..0.72, _) => (false, &mut self.across),
                _ => continue,
            };
            totals.add(&loads, &draw.is_loaded, margin);
            return Ok(shares);
        }
        Err(Error::inconclusive(format!(
            "{TRIES} tests left open whether compute units {first} and {second} share an L2; {}",
            self.oracle.rig().remedy_for_noise()
        )))
    }

    fn random(&mut self) -> &mut Pcg64Mcg {
        &mut self.oracle.random
    }
}
