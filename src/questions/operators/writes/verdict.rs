//! From what the clock and the counters saw of stores to the answers. No device is in here.

use crate::instrument::stores::Written;
use crate::pattern::ACCESS_ALIGNMENT;
use crate::record::{Answer, WritePolicy, Writes};

/// Of what a ring that overflows its set writes to memory: a ring that writes less than the first
/// share keeps its lines dirty, and one that writes more than the second does not.
const NO_WRITES: f64 = 0.05;
const WRITES: f64 = 0.25;
/// Of loads after stores: the share of misses under which they hit, and over which they miss. A set
/// that resists floods keeps half of the lines.
const NO_MISSES: f64 = 0.2;
const MISSES: f64 = 0.4;

/// By the clock.
#[derive(Clone)]
pub struct Seen {
    pub ways: u32,
    /// What the counters can check, each with whether its load hit.
    pub checks: Vec<(Written, bool)>,
    pub allocates: Answer<bool>,
    pub sector: Answer<u64>,
    /// A set was seen to evict a line when it had more dirty ones than this.
    pub cap: Option<u32>,
    /// Stores within L2 were this many times as fast as any access beyond it, which is clearly more.
    pub outrunning: Option<f64>,
}

/// What counters can check of these answers. The first writes nothing, and shows that misses are counted.
pub fn to_check(allocates: &Answer<bool>, sector: &Answer<u64>, line: u64) -> Vec<Written> {
    let (word, last) = (ACCESS_ALIGNMENT, line - ACCESS_ALIGNMENT);
    let loads = match (allocates.known(), sector.known()) {
        (Some(false), _) => vec![(0, 0), (word, 0)],
        (_, Some(0)) => vec![(0, 0), (word, word)],
        // A longer one leaves the table room for too few lines to count.
        (_, Some(&sector @ ..=256)) if sector < line => vec![(0, 0), (sector, 0), (sector, last)],
        (_, Some(&sector @ ..=256)) => vec![(0, 0), (sector, 0)],
        _ => Vec::new(),
    };
    loads.into_iter().map(|(bytes, place)| Written { bytes, place }).collect()
}

impl Seen {
    /// The clock can show that L2 writes back, and never that it writes through: stores that are no
    /// faster than memory may be held up by L2 itself. `lack` says why no count decides.
    pub fn answers(&self, lack: &str) -> Writes {
        let evicts = self.cap.map(|cap| {
            (cap, format!("a full set loses a line for each one over {cap} that is stored to"))
        });
        let policy = match (self.outrunning, &evicts) {
            (Some(gain), _) => Answer::measured(
                WritePolicy::Back,
                format!(
                    "stores within L2 are {gain:.1} times as fast as stores or loads beyond it"
                ),
            ),
            (_, Some((_, seen))) => {
                Answer::measured(WritePolicy::Back, format!("{seen}, so such lines are dirty"))
            }
            _ => Answer::inconclusive(format!(
                "stores are not seen to outrun memory, which either policy may cause, and {lack}"
            )),
        };
        let dirty_ways = match evicts {
            Some((cap, seen)) => Answer::measured(cap, seen),
            None => Answer::inconclusive(format!(
                "no cap is seen to evict a line, but one might write lines back and keep them, and {lack}"
            )),
        };
        Writes {
            allocates: self.allocates.clone(),
            sector: self.sector.clone(),
            policy,
            dirty_ways,
            cap_evicts: self.cap.is_some(),
            counted: Vec::new(),
        }
    }

    /// `shares` are the writes to memory of rings of 1, 2 and more lines, and `miss_rates` those of the checks.
    pub fn with_counts(
        &self,
        source: &str,
        shares: Result<Vec<f64>, String>,
        miss_rates: &[f64],
    ) -> Writes {
        let shares = match shares {
            Ok(shares) if shares.len() == self.ways as usize => shares,
            Ok(_) => return self.answers("the profiled process found a set of other ways"),
            Err(lack) => return self.answers(&lack),
        };
        let mut writes =
            self.answers(&format!("the writes that {source} counts show no clear step"));
        let counted = match shares[0] {
            ..NO_WRITES => Some((
                WritePolicy::Back,
                "no writes to memory for stores to one line, over and over",
            )),
            _ if shares.iter().all(|&share| share > WRITES) => {
                Some((WritePolicy::Through, "a write to memory for each store to one line"))
            }
            _ => None,
        };
        if let Some((policy, seen)) = counted {
            writes.policy = agreed(writes.policy, policy, format!("{source} counts {seen}"));
        }
        if writes.policy.known().is_none() {
            writes.dirty_ways =
                Answer::inconclusive("needs the write policy, which is inconclusive");
        } else if let Some(dirty) = self.dirty_lines(&shares) {
            let seen = match dirty {
                0 => "writes to memory however few lines are stored to".to_owned(),
                _ if dirty == self.ways => {
                    format!("no writes to memory for stores to all {dirty} lines of a set in turn")
                }
                _ => format!(
                    "writes to memory once stores go to more than {dirty} lines of a set in turn"
                ),
            };
            writes.dirty_ways = agreed(writes.dirty_ways, dirty, format!("{source} counts {seen}"));
        }
        writes.counted = shares;
        self.hold_against(&mut writes, source, miss_rates);
        writes
    }

    /// The most lines of a set that take stores with no writes to memory.
    fn dirty_lines(&self, shares: &[f64]) -> Option<u32> {
        let dirty = shares.iter().take_while(|&&share| share < NO_WRITES).count();
        // A full set may also lose a line to another that it shelters.
        let may_be_crowded = dirty + 1 == shares.len() && self.cap.is_none();
        (!may_be_crowded && shares[dirty..].iter().all(|&share| share > WRITES))
            .then_some(dirty as u32)
    }

    /// The checks are a load of an unwritten line, one of a written line, and perhaps one beyond what was written.
    fn hold_against(&self, writes: &mut Writes, source: &str, miss_rates: &[f64]) {
        let is_counted = miss_rates.first().is_some_and(|&unwritten| unwritten > MISSES);
        let check = |nth: usize| {
            let (&(Written { bytes, place }, hits), &rate) =
                self.checks.get(nth).zip(miss_rates.get(nth))?;
            let is_clear = is_counted && !(NO_MISSES..=MISSES).contains(&rate);
            let seen = format!(
                "after {bytes} B are written, it counts {rate:.2} misses for a load at byte {place}"
            );
            Some((is_clear.then_some(hits == (rate < NO_MISSES)), seen))
        };
        let note = |agrees: Option<bool>| {
            let verb = if agrees == Some(true) { "agree" } else { "leave that open" };
            format!("; the misses that {source} counts {verb}")
        };
        match check(1) {
            None => return,
            Some((Some(false), seen)) => {
                let reason = format!(
                    "the clock and {source} disagree: {seen}; by the clock, {}",
                    self.allocates.reason
                );
                writes.allocates = Answer::inconclusive(&reason);
                return writes.sector = Answer::inconclusive(reason);
            }
            Some((agrees, _)) => writes.allocates.reason += &note(agrees),
        }
        // ncu's requests hit wherever their line has a way, even if they then wait for memory.
        match check(2) {
            Some((Some(false), seen)) => {
                writes.sector.reason += &format!(
                    "; {source} does not bear that out, and may count any load whose line has a way as a hit: {seen}"
                );
            }
            Some((agrees, _)) => writes.sector.reason += &note(agrees),
            None => {}
        }
    }
}

/// The counters' answer, unless the clock's contradicts it.
fn agreed<T: PartialEq>(by_clock: Answer<T>, counted: T, seen: String) -> Answer<T> {
    match by_clock.known() {
        None => Answer::measured(counted, seen),
        Some(own) if *own == counted => {
            Answer::measured(counted, format!("{seen}, and {}", by_clock.reason))
        }
        Some(_) => Answer::inconclusive(format!(
            "the clock and the counters disagree: {seen}, but {}",
            by_clock.reason
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(cap: Option<u32>, outrunning: Option<f64>) -> Seen {
        let (allocates, sector) = (Answer::measured(true, ""), Answer::measured(32, ""));
        let checks = to_check(&allocates, &sector, 128).into_iter().zip([false, true, false]);
        Seen { ways: 4, checks: checks.collect(), allocates, sector, cap, outrunning }
    }

    fn answers(seen: Seen, shares: [f64; 4]) -> (Option<WritePolicy>, Option<u32>) {
        let writes = seen.with_counts("ncu", Ok(shares.into()), &[1.0, 0.0, 1.0]);
        (writes.policy.value, writes.dirty_ways.value)
    }

    #[test]
    fn slow_stores_alone_do_not_show_writing_through() {
        let writes = seen(None, None).answers("none was counted");
        assert_eq!((writes.policy.value, writes.dirty_ways.value), (None, None));
        assert_eq!(answers(seen(None, None), [1.0; 4]), (Some(WritePolicy::Through), Some(0)));
    }

    #[test]
    fn a_cap_that_evicts_nothing_is_counted_unless_a_sheltered_line_could_explain_it() {
        assert_eq!(
            answers(seen(None, None), [0.0, 0.0, 1.0, 1.0]),
            (Some(WritePolicy::Back), Some(2))
        );
        assert_eq!(
            answers(seen(None, Some(2.0)), [0.0, 0.0, 0.0, 0.5]),
            (Some(WritePolicy::Back), None)
        );
    }

    #[test]
    fn where_the_clock_and_the_counters_disagree_there_is_no_answer() {
        assert_eq!(answers(seen(None, Some(2.0)), [1.0; 4]), (None, None));
        assert_eq!(answers(seen(Some(1), None), [0.0; 4]), (Some(WritePolicy::Back), None));
        let writes = seen(None, None).with_counts("ncu", Ok(vec![0.0; 4]), &[1.0; 3]);
        assert!(writes.sector.known().is_none() && writes.sector.reason.contains("ncu disagree"));
    }

    /// An H100's counts.
    #[test]
    fn counters_that_see_only_tags_confirm_the_way_and_are_said_not_to_confirm_the_sector() {
        let writes = seen(None, None).with_counts("ncu", Ok(vec![0.0; 4]), &[1.0, 0.0, 0.0]);
        assert!(writes.allocates.reason.ends_with("ncu counts agree"));
        assert!(writes.sector.value == Some(32) && writes.sector.reason.contains("does not bear"));
    }

    #[test]
    fn counters_that_see_no_miss_of_an_unwritten_line_contradict_nothing() {
        let writes = seen(None, None).with_counts("ncu", Ok(vec![0.0; 4]), &[0.0; 3]);
        assert!(
            writes.sector.value == Some(32) && writes.sector.reason.contains("leave that open")
        );
    }

    #[test]
    fn writes_for_one_line_but_not_for_more_are_not_writing_through() {
        assert_eq!(answers(seen(None, None), [4.0, 0.0, 0.0, 0.0]), (None, None));
    }
}
