//! Grading a sweep: its ways, each of its points, and the words of its finding.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::Value;

use super::draw::pick;
use super::{Grade, PAGE, Planted};

/// A ring that must miss this often may not be said to fit.
const PLAIN_CONFLICT: f64 = 0.05;
/// Under these, a set that is not overfull does not miss in the steady state. The others can keep
/// lines of earlier work, and then a short ring's lines do evict each other.
const FORGETFUL: [&str; 6] = ["lru", "fifo", "second-chance", "nru", "rrip", "bit-plru"];

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

/// The number that stands before `word`, if one does.
fn number_before(text: &str, word: &str) -> Option<u64> {
    text.match_indices(word).find_map(|(place, _)| text[..place].rsplit(' ').next()?.parse().ok())
}

impl Planted {
    /// Flags for a sweep over axes that follow from the seed.
    pub fn random_axes(&self) -> String {
        let random = &mut Pcg64Mcg::seed_from_u64(!self.seed);
        let (way, ways) = (self.line * self.sets, self.ways);
        let strides =
            [way / 4, way / 2, way, 2 * way, 3 * way, way + 128, 4096, PAGE, PAGE + 128, 12 << 10];
        let strides = [0; 3].map(|_| pick(random, &strides).next_multiple_of(128).to_string());
        let lines = match random.random_range(0..5) {
            0 => String::new(),
            1 => format!("--lines 1..{}", 2 * ways + 2),
            2 => format!("--lines {ways},{},{},{}", ways + 1, 2 * ways, 2 * ways + 1),
            3 => "--lines 8,33,64,96,128".to_owned(),
            _ => format!(
                "--lines {},{},300",
                random.random_range(1..20),
                random.random_range(20..100)
            ),
        };
        let addresses = pick(
            random,
            &["stride", "stride", "computed", "found", "stride,found", "stride,computed,found"],
        );
        let other = pick(random, self.card.past_l1);
        let variants = match random.random_range(0..6) {
            0 => String::new(),
            1 => "--variants plain".to_owned(),
            2 => format!("--variants {other}"),
            3 => format!("--variants l2,{other}"),
            _ => "--variants l2".to_owned(),
        };
        let counters = pick(random, &["auto", "off", "off"]);
        format!(
            "--addresses {addresses} --strides {} {lines} {variants} --counters {counters}",
            strides.join(",")
        )
    }

    pub fn sweep(&self, folder: &Path, flags: &str) -> Grade {
        let run = self
            .run(folder, &Vec::from_iter(["sweep"].into_iter().chain(flags.split_whitespace())));
        let (mut grade, finding) = (Grade::default(), run["finding"].as_str().unwrap());
        let measured = (run["ways"]["status"] == "measured").then(|| number(&run["ways"]["value"]));
        let claimed = number_before(finding, " way");
        if measured.is_some_and(|ways| ways != self.ways) || claimed != measured {
            grade.wrong.push(format!("ways: {}: {finding}", run["ways"]));
        }
        let points = run["points"].as_array().unwrap();
        let is_asked =
            flags.contains("found") || points.iter().any(|point| point["conflict"] == true);
        let cause = run["controls"]["diagnosis"].as_str().unwrap_or_default();
        if (measured.is_none() && is_asked || points.is_empty()) && !self.has_trap(cause) {
            grade.open.push(format!("ways: {} {cause}", run["ways"]["reason"]));
        }
        let is_calm =
            finding.starts_with("No conflict seen") || finding.contains("L1 served every");
        let calm_up_to = number_before(finding, " line").unwrap_or(u64::MAX);
        for point in points {
            // Loads that leave no line in L2 cannot evict each other's.
            let is_uncached = ["skips_l2", "on_miss = 'no-allocate'", "on_hit = 'drop'"]
                .iter()
                .any(|what| self.plants(point, what));
            let (least_missing, may_overflow) =
                if is_uncached { (0.0, false) } else { self.bounds(&run, point) };
            let (is_conflict, is_unclear) =
                (point["conflict"] == true, point["timed_miss_rate"].is_null());
            let is_leading = run["trends"]
                .as_array()
                .unwrap()
                .iter()
                .any(|trend| trend["leading"] == true && trend["variant"] == point["variant"]);
            let is_denied = is_calm && is_leading && number(&point["lines"]) <= calm_up_to;
            let fault = if is_conflict && !may_overflow && FORGETFUL.contains(&self.policy) {
                "no set is overfull"
            } else if least_missing > PLAIN_CONFLICT && (is_denied || !is_conflict && !is_unclear) {
                "its lines do conflict"
            } else if is_unclear && (point["verdict"] != "unchecked" || !finding.contains("clear"))
            {
                "it is unclear, which is not said"
            } else {
                grade.open.extend(is_unclear.then(|| format!("{} is unclear", point["id"])));
                continue;
            };
            let rates = (&point["timed_miss_rate"], &point["unclear_rate"], &point["served_by"]);
            grade.wrong.push(format!(
                "{}: {fault}; {} {} {}: {finding}",
                point["id"], rates.0, rates.1, rates.2
            ));
        }
        grade
    }

    /// Where no load can hit L2, or another job delays them all, the right diagnosis is the whole answer.
    fn has_trap(&self, diagnosis: &str) -> bool {
        [
            ("uncached", "memory = 'uncached'"),
            ("served-by-l1", "ignore_cache_bits = true"),
            ("noisy", "other_job = true"),
        ]
        .iter()
        .any(|&(name, line)| name == diagnosis && self.troubles.iter().any(|own| own == line))
    }

    /// Whether the device file says `what` of a point's variant.
    fn plants(&self, point: &Value, what: &str) -> bool {
        let line = format!("operators.'{}'.{what}", point["variant"].as_str().unwrap());
        self.troubles.iter().any(|trouble| trouble.contains(&line))
    }

    /// The least share of a ring's loads that must miss L2, and whether any set may be overfull.
    fn bounds(&self, run: &Value, point: &Value) -> (f64, bool) {
        let lines = number(&point["lines"]);
        let nominal = |name| number(&run["config"]["geometry"][name]);
        let offset = |nth: u64| match point["addresses"].as_str().unwrap() {
            "stride" => nth * number(&point["stride"]),
            "found" => number(&run["sets"][0]["offsets"][nth as usize]),
            _ => {
                let (banks, interleave) = (nominal("banks"), nominal("interleave"));
                let local = nth * nominal("size") / nominal("ways") / banks;
                local / interleave * interleave * banks + local % interleave
            }
        };
        let mut offsets: Vec<u64> = (0..lines).map(offset).collect();
        if !self.card.past_l1.contains(&point["variant"].as_str().unwrap()) {
            let l1_set = |offset: &u64| offset / self.card.l1_line % self.card.l1_sets;
            let sharing = |own: &u64, all: &[u64]| {
                all.iter().filter(|other| l1_set(other) == l1_set(own)).count()
            };
            offsets = offsets.iter().copied().filter(|own| sharing(own, &offsets) > 64).collect();
        }
        // Where pages lie is the simulator's secret, so scattered ones are known only from within.
        let is_found = point["addresses"] == "found";
        let place = |offset: u64| match (self.scatter_pages, is_found) {
            (false, _) => (0, self.set_of(offset)),
            (true, true) => (0, 0),
            (true, false) if self.is_random.contains(&true) => (offset / self.line, 0),
            (true, false) => (offset / PAGE, self.set_of(offset % PAGE)),
        };
        let mut sets: BTreeMap<(u64, u64), BTreeSet<u64>> = BTreeMap::new();
        for &offset in &offsets {
            sets.entry(place(offset)).or_default().insert(offset / self.line);
        }
        let distinct: u64 = sets.values().map(|set| set.len() as u64).sum();
        // LRU misses every line of an overfull set each lap; no policy misses fewer than the surplus.
        let all_miss = self.policy == "lru"
            && !self.plants(point, "on_miss")
            && distinct == offsets.len() as u64;
        let overfull = sets.values().map(|set| set.len() as u64).filter(|&held| held > self.ways);
        let missing: u64 =
            overfull.map(|held| if all_miss { held } else { held - self.ways }).sum();
        (missing as f64 / lines as f64, missing > 0 || self.scatter_pages && distinct > self.ways)
    }
}
