//! Grading what `levels` makes of a planted hierarchy.

use std::borrow::Borrow;
use std::path::Path;

use serde_json::Value;

pub use super::hierarchy::Hierarchy;
use super::hierarchy::Level;
use super::{Grade, PAGE, Planted};

/// A latency may be off by this share, and levels that differ by less may be taken for one.
const TOLERANCE: f64 = 0.03;
/// No clock can tell how many ways old lines keep under these, so a least size is the whole answer.
const UNBOUNDED: [&str; 2] = ["mru", "lfu"];

impl Borrow<Planted> for Hierarchy {
    fn borrow(&self) -> &Planted {
        &self.l2
    }
}

impl Hierarchy {
    pub fn levels(&self, folder: &Path) -> Grade {
        let max = self.max.to_string();
        let reply = self.l2.run(folder, &["levels", "--max", &max, "--variant", self.variant]);
        let truths =
            [Some(self.levels.clone()), self.merged(&reply["device"])].into_iter().flatten();
        let grades = truths.map(|levels| self.grade(&levels, &reply));
        let mut grade = grades.min_by_key(|grade| (grade.wrong.len(), grade.open.len())).unwrap();

        let [pages, cost] = ["tlb.pages", "latency.tlb_miss"].map(|key| self.figure(key).unwrap());
        let (tlb, reach) = (&reply["tlb"], pages as u64 * PAGE);
        let claim = format!("TLB of {reach} B at {cost} cycles: {tlb}");
        if tlb["status"] != "measured" {
            grade.open.extend((cost > 0.0).then_some(claim));
        } else if cost == 0.0 || tlb["value"] != reach {
            grade.wrong.push(claim);
        }
        grade
    }

    /// Its levels without one in front of L2 that is as good as the next, if it has such a one.
    fn merged(&self, device: &Value) -> Option<Vec<Level>> {
        let is_alike = |pair: &[Level]| {
            ["l0", "l1"].contains(&pair[0].name)
                && self.latency(&pair[1], device).0 <= (1.0 + TOLERANCE) * pair[0].latency
        };
        let mut levels = self.levels.clone();
        levels.remove(self.levels.windows(2).position(is_alike)?);
        levels.iter_mut().filter(|level| level.name == "l0").for_each(|level| level.name = "l1");
        Some(levels)
    }

    fn grade(&self, levels: &[Level], reply: &Value) -> Grade {
        let (all, mut grade) = (reply["levels"].as_array().unwrap(), Grade::default());
        let measured = Vec::from_iter(all.iter().filter(|found| found["status"] == "measured"));
        for found in &measured {
            match levels.iter().find(|level| found["name"] == level.name) {
                Some(level) => self.grade_level(level, found, &reply["device"], &mut grade),
                None => grade.wrong.push(format!("invented {found}")),
            }
        }
        let finding = reply["finding"].to_string();
        if measured.len() < levels.len() {
            let open = all.iter().filter(|found| found["status"] != "measured");
            let reasons = Value::from_iter(open.map(|found| found["reason"].clone()));
            grade.open.push(format!("{finding} {reasons} {}", reply["warnings"]));
        }
        if finding.contains("no working set") && levels.iter().any(|level| level.name == "l3") {
            grade.wrong.push(finding);
        }
        grade
    }

    fn grade_level(&self, level: &Level, found: &Value, device: &Value, grade: &mut Grade) {
        let (least, most) = self.latency(level, device);
        let latency = (1.0 - TOLERANCE) * least..=(1.0 + TOLERANCE) * most;
        let claim = format!(
            "{level:?} at {latency:.1?}: {found}, --max {} --variant {}",
            self.max, self.variant
        );
        let (low, high) = (found["size"]["low"].as_u64(), found["size"]["high"].as_u64());
        let holds = low.is_some() == level.size.is_some()
            && low <= level.size
            && (high.is_none() || high >= level.size);
        let is_bounded =
            level.name != "l2" || !UNBOUNDED.contains(&self.l2.policy) && self.l2.ways > 1;
        if !holds || !latency.contains(&found["latency"].as_f64().unwrap()) {
            grade.wrong.push(claim);
        } else if let Some(low) = low
            && high.map_or(is_bounded, |high| level.is_sharp && 2 * high > 3 * low)
        {
            grade.open.push(claim);
        }
    }

    /// The least and the most latency that `level` has while it drifts, from the units that were timed.
    fn latency(&self, level: &Level, device: &Value) -> (f64, f64) {
        let (mut least, mut most) = (level.latency, level.latency);
        if !["l0", "l1"].contains(&level.name) {
            let [pinned, units] =
                ["compute_unit", "compute_units"].map(|key| device[key].as_u64().unwrap());
            let ignores_pin = self.l2.troubles.iter().any(|line| line == "ignore_pin = true");
            let detour = self.detour(if ignores_pin { 0..=units - 1 } else { pinned..=pinned });
            let [hit, miss] =
                ["drift.hit", "drift.miss"].map(|key| self.figure(key).unwrap_or(1.0));
            let l2 = self.figure("latency.l2").unwrap();
            let drifted = hit * l2 + miss * (level.latency - l2);
            let slow_miss = self.figure(&format!("operators.'{}'.slow_miss", self.variant));
            let more = detour + slow_miss.filter(|_| level.name != "l2").unwrap_or(0.0);
            (least, most) = (least.min(drifted) + more, most.max(drifted) + more);
            // Under a coarse interleave a ring leaves banks idle, and its misses do pay for waking them.
            if level.name == "memory" && self.l2.interleave >= 4096 {
                most += self.figure("latency.cold_miss").unwrap_or(0.0);
            }
        }
        (least, most)
    }
}
