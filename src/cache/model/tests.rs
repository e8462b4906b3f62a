//! Each policy against a reference that keeps its state in another form.

use std::collections::VecDeque;

use proptest::prelude::*;

use super::{Cache, Class, OneSet, Policy, State, Treatment};

/// LRU, FIFO, MRU, second chance and the classroom policies as a queue, oldest first.
fn queue(policy: Policy, ways: usize, lines: &[usize]) -> Vec<bool> {
    let mut queue: VecDeque<(usize, bool)> = VecDeque::new();
    let access = |&line: &usize| {
        let place = queue.iter().position(|entry| entry.0 == line);
        match (place, policy) {
            (Some(_), Policy::Fifo) => return true,
            (Some(place), Policy::SecondChance | Policy::SecondChanceClassroom) => {
                queue[place].1 = true;
                return true;
            }
            (Some(place), _) => drop(queue.remove(place)),
            (None, _) if queue.len() < ways => {}
            (None, Policy::Mru) => drop(queue.pop_back()),
            (None, Policy::SecondChanceClassroom) => {
                let unflagged = queue.iter_mut().position(|entry| !std::mem::take(&mut entry.1));
                queue.remove(unflagged.unwrap_or(0));
            }
            (None, _) => {
                while let Some((spared, true)) = queue.pop_front() {
                    queue.push_back((spared, false));
                }
            }
        }
        match (place, policy) {
            (None, Policy::LipClassroom) => queue.push_front((line, false)),
            _ => queue.push_back((line, false)),
        }
        place.is_some()
    };
    lines.iter().map(access).collect()
}

/// Segmented LRU as two queues, oldest first, and the list of all hits.
fn segmented(expires: bool, ways: usize, lines: &[usize]) -> Vec<bool> {
    let (mut on_trial, mut protected, mut hits) = (Vec::new(), Vec::new(), Vec::new());
    let access = |&line: &usize| {
        if !on_trial.contains(&line) && !protected.contains(&line) {
            if on_trial.len() + protected.len() == ways {
                on_trial.remove(0);
            }
            on_trial.push(line);
            return false;
        }
        [&mut on_trial, &mut protected].into_iter().for_each(|all| all.retain(|&own| own != line));
        protected.push(line);
        hits.push(line);
        let is_recent = hits.iter().rev().take(ways / 2).any(|&hit| hit == protected[0]);
        if protected.len() > ways / 2 || expires && !is_recent {
            on_trial.push(protected.remove(0));
        }
        true
    };
    lines.iter().map(access).collect()
}

/// An H200's L1, in which a capital is a load that missed.
#[test]
fn expiring_protection_predicts_a_real_l1_and_the_textbooks_does_not() {
    let seen = "BDdAdFCBffdEeAeCdBbbFdbCAECAEbFfffbCEDdCAdECAddddBcFAfacaBDFadEaeaBebaFDfEaCeaefccDeAdFAeC";
    let hits = Vec::from_iter(seen.chars().map(char::is_lowercase));
    let predicted =
        |policy| OneSet::new(4, policy, 0).run(seen.to_lowercase().bytes().map(usize::from));
    assert_eq!(predicted(Policy::SlruExpiring), hits);
    assert_ne!(predicted(Policy::Slru), hits);
}

/// The other policies as rules over the whole history of `(way, hit)`.
fn by_history(
    victim: impl Fn(&[(usize, bool)]) -> usize,
    ways: usize,
    lines: &[usize],
) -> Vec<bool> {
    let (mut held, mut history) = (Vec::new(), Vec::new());
    for &line in lines {
        let found = held.iter().position(|&other| other == line);
        let way =
            found.unwrap_or_else(|| if held.len() < ways { held.len() } else { victim(&history) });
        held.resize(held.len().max(way + 1), line);
        held[way] = line;
        history.push((way, found.is_some()));
    }
    history.into_iter().map(|(_, hit)| hit).collect()
}

fn hits_since_fill(history: &[(usize, bool)], way: usize) -> usize {
    history.iter().rev().filter(|event| event.0 == way).take_while(|event| event.1).count()
}

fn last_use(history: &[(usize, bool)], ways: std::ops::Range<usize>) -> Option<usize> {
    history.iter().rposition(|event| ways.contains(&event.0))
}

fn aged_victim(history: &[(usize, bool)], ways: usize, inserted: u8, oldest: u8) -> usize {
    let age_until_one_is_oldest = |ages: &mut Vec<u8>| {
        while !ages.contains(&oldest) {
            ages.iter_mut().for_each(|age| *age += 1);
        }
    };
    let mut ages = Vec::new();
    for &(way, hit) in history {
        if hit {
            ages[way] = u8::saturating_sub(ages[way], 1);
        } else if ages.len() < ways {
            ages.push(inserted);
        } else {
            age_until_one_is_oldest(&mut ages);
            ages[way] = inserted;
        }
    }
    age_until_one_is_oldest(&mut ages);
    ages.iter().position(|&age| age == oldest).unwrap()
}

fn reference(policy: Policy, ways: usize, lines: &[usize]) -> Vec<bool> {
    let victim = |history: &[(usize, bool)]| match policy {
        Policy::Lfu => (0..ways).min_by_key(|&way| hits_since_fill(history, way)).unwrap(),
        Policy::Lip => (0..ways)
            .find(|&way| hits_since_fill(history, way) == 0)
            .or((0..ways).min_by_key(|&way| last_use(history, way..way + 1)))
            .unwrap(),
        Policy::Nru => aged_victim(history, ways, 0, 1),
        Policy::Rrip => aged_victim(history, ways, 2, 3),
        Policy::TreePlru => {
            let (mut start, mut half) = (0, ways / 2);
            while half > 0 {
                if last_use(history, start..start + half)
                    > last_use(history, start + half..start + 2 * half)
                {
                    start += half;
                }
                half /= 2;
            }
            start
        }
        _ => {
            let mark = |marks: u32, event: &(usize, bool)| match marks | 1 << event.0 {
                all if all.count_ones() as usize == ways => 1 << event.0,
                some => some,
            };
            history.iter().fold(0, mark).trailing_ones() as usize % ways
        }
    };
    match policy {
        Policy::Lru
        | Policy::Fifo
        | Policy::Mru
        | Policy::SecondChance
        | Policy::LipClassroom
        | Policy::SecondChanceClassroom => queue(policy, ways, lines),
        Policy::Slru | Policy::SlruExpiring => {
            segmented(policy == Policy::SlruExpiring, ways, lines)
        }
        _ => by_history(victim, ways, lines),
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(200))]

    #[test]
    fn deterministic_policies_match_their_references(ways in 1..=8u32, picks in prop::collection::vec(0..1000usize, 0..150)) {
        let lines: Vec<usize> = picks.iter().map(|pick| pick % (ways as usize + 3)).collect();
        for policy in Policy::ALL.into_iter().filter(|p| p.is_deterministic() && p.check_ways(ways).is_ok()) {
            let outcomes = OneSet::new(ways, policy, 0).run(lines.iter().copied());
            prop_assert_eq!(outcomes, reference(policy, ways as usize, &lines), "{}", policy);
        }
    }

    #[test]
    fn lru_by_order_takes_the_slots_that_lru_by_stamps_does(ways in 1..=34u32, steps in prop::collection::vec((0..3u64, 0..1000u64, 0..400usize), 800)) {
        let mut ordered = Cache::new(3, ways, Policy::Lru, 0);
        ordered.protected_ways = 2;
        let mut stamped = Cache { state: State::Words(vec![0; 3 * ways as usize].into()), ..ordered.clone() };
        for (set, pick, step) in steps {
            let line = (pick % (3 * u64::from(ways) / 2 + 2)).pow(5);
            let outcomes = [&mut ordered, &mut stamped].map(|cache| {
                match step {
                    0..36 => return cache.treat(set, line, Treatment { on_miss: Class::ON_MISS[step / 6], on_hit: Class::ON_HIT[step % 6] }),
                    36..70 => cache.clear_marks(),
                    70 => cache.empty(set),
                    _ => {}
                }
                cache.treat(set, line, Treatment::NORMAL)
            });
            prop_assert_eq!(outcomes[0], outcomes[1]);
        }
    }
}

/// The share of seeds under which the last access of `lines` hits.
fn last_hit_share(policy: Policy, ways: u32, lines: &[usize]) -> f64 {
    let hits = (0..20_000).filter(|&seed| {
        OneSet::new(ways, policy, seed).run(lines.iter().copied())[lines.len() - 1]
    });
    hits.count() as f64 / 20_000.0
}

/// As an H200's sequences show.
#[test]
fn a_stronger_mark_outlasts_evict_first_and_the_oldest_marked_line_goes() {
    let marking = |class| Treatment { on_miss: class, on_hit: class };
    for (earlier, stays) in
        [(Class::EvictLast, true), (Class::Deferred, true), (Class::Normal, false)]
    {
        let mut set = OneSet::new(4, Policy::Lru, 0).protecting(1);
        set.run(0..3);
        set.treat(3, marking(earlier));
        set.treat(3, marking(Class::EvictFirst));
        assert_eq!(set.run([4, 3])[1], stays, "{earlier}");
    }
    let mut set = OneSet::new(4, Policy::Lru, 0);
    set.run(0..4);
    [2, 1].into_iter().for_each(|line| _ = set.treat(line, marking(Class::EvictFirst)));
    assert_eq!(set.run([4, 1, 0, 3, 2]), [false, true, true, true, false]);
}

#[test]
fn randomised_policies_keep_their_odds() {
    // Line 2 replaces line 0, and outlives line 1 only if it was inserted with priority.
    let bip = last_hit_share(Policy::Bip, 2, &[0, 1, 1, 0, 2, 3, 2]);
    assert!((bip - 0.03).abs() < 0.005, "{bip}");
    let brrip = last_hit_share(Policy::Brrip, 2, &[0, 1, 2, 0]);
    assert!((brrip - 0.03 * 0.97).abs() < 0.005, "{brrip}");
    let random = last_hit_share(Policy::Random, 4, &[0, 1, 2, 3, 4, 2]);
    assert!((random - 0.75).abs() < 0.015, "{random}");
}

/// Four ways, of which one can be protected. A step is a line, with a class for both a miss and a hit.
fn outcomes(policy: Policy, steps: &[(usize, Class)]) -> String {
    let mut set = OneSet::new(4, policy, 0).protecting(1);
    set.run(100..104);
    let outcome = |&(line, class): &(usize, Class)| {
        let on = |possible: &[Class]| if possible.contains(&class) { class } else { Class::Normal };
        let treatment = Treatment { on_miss: on(&Class::ON_MISS), on_hit: on(&Class::ON_HIT) };
        if set.treat(line, treatment) { 'H' } else { 'M' }
    };
    steps.iter().map(outcome).collect()
}

#[test]
fn each_class_does_what_it_says() {
    use Class::*;
    let plain = |lines: std::ops::Range<usize>| Vec::from_iter(lines.map(|line| (line, Normal)));
    for (steps, expected) in [
        (vec![(0, EvictFirst), (1, Normal), (0, Normal), (102, Normal)], "MMMH"),
        (vec![(0, EvictFirst), (0, Normal), (1, Normal), (0, Normal)], "MHMH"),
        (vec![(0, NoAllocate), (100, Normal), (0, Normal)], "MHM"),
        (vec![(100, Unchanged), (0, Normal), (100, Normal)], "HMM"),
        (vec![(103, Drop), (0, Normal), (100, Normal), (103, Normal)], "HMHM"),
        (
            [vec![(0, EvictLast), (1, EvictLast)], plain(2..8), vec![(1, Normal), (0, Normal)]]
                .concat(),
            "MMMMMMMMHM",
        ),
    ] {
        assert_eq!(outcomes(Policy::Lru, &steps), expected, "{steps:?}");
    }
    let flooded = [vec![(0, EvictLast)], plain(1..200), vec![(0, Normal)]].concat();
    for policy in Policy::ALL {
        assert!(outcomes(policy, &flooded).ends_with("MH"), "{policy}");
    }
}
