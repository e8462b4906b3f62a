//! The rest of the hierarchy: planting an L1, what stores do and groups of compute units, and grading each.

use std::path::Path;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::{Value, json};

use super::draw::{CARDS, pick, some_of, xor_masks};
use super::{Grade, NAMEABLE, Planted};

/// A card, and each answer that a command must give of it.
pub struct Asked {
    pub card: Planted,
    words: Vec<&'static str>,
    /// By JSON pointer. Null stands for an answer that must be inconclusive.
    truth: Vec<(&'static str, Value)>,
}

impl std::borrow::Borrow<Planted> for Asked {
    fn borrow(&self) -> &Planted {
        &self.card
    }
}

/// Hit times that differ from one compute unit to the next, and what else an AMD card's show.
fn wandering(random: &mut Pcg64Mcg, may_ignore_pin: bool) -> Vec<String> {
    let troubles = [
        (if may_ignore_pin { 0.3 } else { 0.0 }, "ignore_pin = true".to_owned()),
        (0.6, format!("latency.unit_offset = {}", pick(random, &[4, 16, 23]))),
        (0.6, format!("latency.unit_spread = {}", pick(random, &[4, 20, 27]))),
        (0.3, "latency.cold_miss = 350".to_owned()),
        (0.3, "latency.page_walk = 500".to_owned()),
        (0.2, "l2.emptied_between_dispatches = true".to_owned()),
    ];
    some_of(troubles, random)
}

/// Those of a device file that deal the compute units to `count` groups in any order, and the groups.
pub(super) fn grouped(
    random: &mut Pcg64Mcg,
    count: usize,
    is_mirrored: bool,
) -> (String, Vec<Vec<u32>>) {
    let mut units = Vec::from_iter(0..pick(random, &[16, 24, 60, 120, 132, 304]));
    if random.random() {
        units.shuffle(random);
    }
    let mut groups = vec![Vec::new(); count];
    units.iter().enumerate().for_each(|(nth, &unit)| groups[nth * count / units.len()].push(unit));
    groups.iter_mut().for_each(|group| group.sort_unstable());
    groups.sort_unstable();
    let mut lines = format!("compute_units = {}\nl2.groups = {groups:?}", units.len());
    if is_mirrored {
        let (interleave, home) =
            (pick(random, &["1K", "4K", "4K", "64K"]), pick(random, &[140, 200, 200, 400]));
        lines += &format!(
            "\nl2.mirrored = true\nl2.home_interleave = '{interleave}'\nlatency.home = {home}"
        );
    }
    (lines, groups)
}

impl Asked {
    fn on(seed: u64, policy: &'static str, random: &mut Pcg64Mcg) -> Planted {
        let card = Planted::hashed(seed, policy, &(256 << 10..=1 << 20));
        Planted { jitter: random.random_range(0..=10), reported_size: card.size(), ..card }
    }

    /// With 4 to 64 ways, and lines that may be shorter than L2's.
    pub fn l1(seed: u64) -> Self {
        let random = &mut Pcg64Mcg::seed_from_u64(!seed);
        let mut card = Self::on(seed, "lru", random);
        card.card = &CARDS[pick(random, &[0, 3, 5])];
        let policy = pick(random, &[&NAMEABLE[..], &["lru", "slru", "slru-expiring"]].concat());
        let ways: u64 = match policy {
            "tree-plru" => 4 << random.random_range(0..5),
            _ => pick(random, &[4, 4, 6, 8, 12, 16, 24, 32, 48, 64, 64]),
        };
        let line = pick(random, &[32, 64, 128]).min(card.line);
        let stated = 64 * card.card.l1_sets * card.card.l1_line;
        let about = (pick(random, &[stated / 2, stated, stated, 2 * stated]).min(card.size())
            / (ways * line))
            .max(1);
        let is_hashed = about > 1 && random.random_bool(0.4);
        let sets = if is_hashed || random.random_bool(0.8) { 1 << about.ilog2() } else { about };
        let size = sets * ways * line;
        card.troubles.extend(wandering(random, true));
        card.troubles.push(format!(
            "l1.size = {size}\nl1.ways = {ways}\nl1.line = {line}\nl1.policy = '{policy}'"
        ));
        if is_hashed {
            card.troubles
                .push(format!("l1.xor_masks = {:?}", xor_masks(random, sets.ilog2(), line)));
        }
        let truth = vec![
            ("/ways", json!(ways)),
            ("/line", json!(line)),
            ("/sets", json!(sets)),
            ("/policy", json!([policy])),
        ];
        Self { card, words: vec!["probe", "--level", "l1"], truth }
    }

    pub fn writes(seed: u64) -> Self {
        let random = &mut Pcg64Mcg::seed_from_u64(!seed);
        let policy = pick(random, &[&NAMEABLE[..], &["lru"; 5]].concat());
        let mut card = Self::on(seed, policy, random);
        let (is_back, allocates) = (random.random_bool(0.65), random.random_bool(0.75));
        let sector = pick(random, &[0, 0, 4, 16, 32, 32, card.line]);
        let dirty_ways =
            if random.random() { card.ways } else { random.random_range(1..card.ways) };
        let policy = if is_back { "back" } else { "through" };
        let count = pick(random, &[1, 1, 1, 2, 2, 4]);
        let is_mirrored = count > 1 && random.random_bool(0.7);
        card.troubles.extend(wandering(random, count == 1));
        card.troubles.push(grouped(random, count, is_mirrored).0);
        card.reported_size *= if is_mirrored { count as u64 } else { 1 };
        card.troubles.push(format!(
            "l2.write = '{policy}'\nl2.write_allocate = {allocates}\nl2.sector = {sector}\nl2.dirty_ways = {dirty_ways}\nthroughput.memory = {}\nl2.cleaned_stays = {}",
            pick(random, &[40, 100, 800]),
            random.random_bool(0.4)
        ));
        let truth = vec![
            ("/writes/allocates", json!(allocates)),
            ("/writes/sector", json!(allocates.then_some(sector))),
            ("/writes/policy", json!(policy)),
            ("/writes/dirty_ways", json!(if is_back { dirty_ways } else { 0 })),
        ];
        Self { card, words: vec!["operators", "--ops", "store"], truth }
    }

    /// With 1 to 8 groups.
    pub fn groups(seed: u64) -> Self {
        let random = &mut Pcg64Mcg::seed_from_u64(!seed);
        let policy = pick(random, &[&NAMEABLE[..], &super::AWKWARD].concat());
        let mut card = Self::on(seed, policy, random);
        let count = random.random_range(1..=8);
        let is_mirrored = count > 1 && random.random();
        let (lines, groups) = grouped(random, count, is_mirrored);
        // With several groups, a card that ignores the pin has no answer.
        let may_ignore_pin = count == 1 || random.random_bool(0.1);
        card.troubles.extend(wandering(random, may_ignore_pin));
        card.troubles.push(lines);
        card.reported_size *= if is_mirrored { count as u64 } else { 1 };
        if random.random_bool(0.3) {
            card.troubles.push(format!("l3.size = {}", 32 * card.size()));
        }
        let truth = vec![("/groups", json!(groups)), ("/mirrored", json!(is_mirrored))];
        Self { card, words: vec!["probe", "--only", "groups"], truth }
    }

    /// Each of these seeds must be answered in full.
    #[allow(dead_code, reason = "the benchmark counts instead")]
    pub fn assert_recovered(
        draw: fn(u64) -> Self,
        seeds: impl IntoIterator<Item = u64>,
        folder: &Path,
    ) {
        for seed in seeds {
            let grade = draw(seed).grade(folder);
            assert!(grade.wrong.is_empty() && grade.open.is_empty(), "seed {seed}: {grade:?}");
        }
    }

    pub fn grade(&self, folder: &Path) -> Grade {
        let (reply, mut grade) = (self.card.run(folder, &self.words), Grade::default());
        for (pointer, truth) in &self.truth {
            let answer = reply.pointer(pointer).unwrap_or(&reply["error"]);
            let claim = format!("{pointer} is {:.60}: {answer}", truth.to_string());
            // Policies that no sequence tells apart are listed together.
            let is_among = *pointer == "/policy"
                && answer["value"].as_array().is_some_and(|all| all.contains(&truth[0]));
            match answer["status"] == "measured" {
                true if answer["value"] == *truth => {}
                true if !is_among => grade.wrong.push(claim),
                _ if truth.is_null() => {}
                _ => grade.open.push(claim),
            }
        }
        grade
    }
}
