//! Grading what `tune` says, by racing pads and single accesses on the model.

use std::path::Path;

use serde_json::Value;

use super::super::Grade;
use super::Tuning;
use super::model::{Lap, Setting};

/// `tune` calls a gain of 3% slow and none of 5% good. Its rates are noisy, so each gets a margin.
const SLOW: f64 = 1.02;
const GOOD: f64 = 1.06;
/// One 95% interval in twenty lacks the truth, but not by this share.
const NEAR: f64 = 0.01;

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// One run's answer, with where it put the arrays.
struct Case<'a> {
    planted: &'a Tuning,
    reply: &'a Value,
    grades: [Grade; 3],
}

impl Tuning {
    /// The grades of the verdict with its pad, of the culprits and of the causes.
    pub fn tune(&self, folder: &Path) -> [Grade; 3] {
        let file = tempfile::NamedTempFile::new_in(folder).unwrap();
        std::fs::write(&file, self.kernel.file()).unwrap();
        let align = self.align.map(|align| format!("--align={align}"));
        let mut words = vec!["tune", file.path().to_str().unwrap()];
        words
            .extend(align.as_deref().into_iter().chain(self.races_bits.then_some("--variants=l2")));
        let reply = &self.model.l2.run(folder, &words);
        let mut case = Case { planted: self, reply, grades: Default::default() };
        match reply["slow"]["value"].as_bool() {
            Some(is_slow) => case.grade_verdict(is_slow),
            None => {
                let open = format!("no verdict: {}", reply["slow"]["reason"]);
                case.grades.iter_mut().for_each(|grade| grade.open.push(open.clone()));
            }
        }
        for claim in case.grades.iter_mut().flat_map(|grade| &mut grade.wrong) {
            *claim = format!("{claim}\n{:?}\n{}", &words[2..], self.kernel.file());
        }
        case.grades
    }
}

impl Case<'_> {
    fn settings(&self, pad: i64, passes_l1: bool) -> Vec<Setting> {
        let kernel = &self.planted.kernel;
        let accesses = kernel.accesses.iter().zip(items(&self.reply["accesses"]));
        let settings = accesses.map(|(access, told)| Setting {
            ld: kernel.ld + pad,
            start: told["array_offset"].as_i64().unwrap(),
            uses_l1: access.operation == "load" && !passes_l1,
        });
        settings.collect()
    }

    fn of_advice(&self, advice: &Value) -> Vec<Setting> {
        self.settings(
            advice["pad"].as_i64().unwrap_or(0),
            advice["variant"].as_str().is_some_and(|own| own != "plain"),
        )
    }

    fn lap(&self, settings: &[Setting]) -> Lap {
        self.planted.model.lap(&self.planted.kernel, settings)
    }

    /// The least cycles of any pad, and of any with the asked alignment. Whether `tune` tries them or
    /// not, these are the smallest, all multiples of 16 B to 512 B, and some larger ones.
    fn best(&self) -> [f64; 2] {
        let (Tuning { kernel, align, races_bits, .. }, element) =
            (self.planted, self.reply["element"].as_i64().unwrap());
        let unit = (align.unwrap_or(1) / element).max(1);
        let bytes = (0..=512).step_by(16).chain([1024, 2048, 4096]);
        let mut pads = Vec::from_iter(bytes.map(|bytes| bytes / element).chain([1, 2, 3]));
        pads.extend(
            pads.clone().iter().map(|pad| (kernel.ld + pad + unit - 1) / unit * unit - kernel.ld),
        );
        pads.retain(|pad| *pad <= kernel.ld);
        pads.sort_unstable();
        pads.dedup();
        let mut best = [f64::MAX; 2];
        for pad in pads {
            for passes_l1 in [false].into_iter().chain(races_bits.then_some(true)) {
                let cycles = self.lap(&self.settings(pad, passes_l1)).cycles;
                let is_aligned = pad == 0 || (kernel.ld + pad) % unit == 0;
                best =
                    [best[0].min(cycles), if is_aligned { best[1].min(cycles) } else { best[1] }];
            }
        }
        best
    }

    fn grade_verdict(&mut self, is_slow: bool) {
        let (reply, given) = (self.reply, self.settings(0, false));
        let (lap, [best, best_aligned]) = (self.lap(&given), self.best());
        let cures = [&reply["advice"], &reply["finer"]];
        let cures =
            Vec::from_iter(cures.into_iter().filter(|own| own["gain"]["low"].as_f64() > Some(1.0)));
        for cure in &cures {
            let gain = lap.cycles / self.lap(&self.of_advice(cure)).cycles;
            let [low, high] = ["low", "high"].map(|end| cure["gain"][end].as_f64().unwrap());
            if gain < SLOW || !(low * (1.0 - NEAR)..=high * (1.0 + NEAR)).contains(&gain) {
                self.grades[0].wrong.push(format!("{cure}, where the model gains {gain:.3}"));
            }
        }
        let advised = self.lap(&self.of_advice(&reply["advice"])).cycles;
        let [most, most_aligned] = [best, best_aligned].map(|best| lap.cycles / best);
        if is_slow == cures.is_empty() || !is_slow && most > GOOD {
            self.grades[0]
                .wrong
                .push(format!("slow is {is_slow}, where the model gains {most:.3}"));
        } else if reply["advice"]["gain"]["low"] == 1.0 && most_aligned > GOOD {
            self.grades[0]
                .wrong
                .push(format!("no aligned pad cures it, where the model gains {most_aligned:.3}"));
        } else if best_aligned < 0.95 * advised {
            let advice = &reply["advice"];
            self.grades[0]
                .open
                .push(format!("far from the best: {advice}, where that gains {most_aligned:.3}"));
        }
        if let Some(cure) = cures.first() {
            self.grade_culprits(&given, &self.of_advice(cure));
            self.grade_causes(lap, cure["pad"].as_i64().unwrap());
        }
    }

    /// The most that the cure gains on `group`, whether the other accesses have it or not. A group
    /// that overlaps others is given an array of its own.
    fn gain_on(&self, group: &[usize], both: [&[Setting]; 2], is_apart: bool) -> f64 {
        let (kernel, page) = (&self.planted.kernel, 2 << 20);
        // Where `tune` puts the copy matters to a hash: after the last array, with its largest pad.
        let ld = items(&self.reply["points"]).last().unwrap()["value"].as_i64().unwrap();
        let ends = kernel.accesses.iter().zip(both[0]).flat_map(|(access, setting)| {
            let last = kernel.offsets(access, ld, kernel.blocks() - 1, kernel.steps - 1);
            last.into_iter()
                .map(|offset| setting.start + offset + kernel.arrays[access.array] + 128)
        });
        let shift = if is_apart { (ends.max().unwrap() + page - 1) / page * page } else { 0 };
        let gains = both.map(|others| {
            let [without, with] = both.map(|own| {
                let mut mixed = others.to_vec();
                group.iter().for_each(|&nth| {
                    mixed[nth] = Setting { start: own[nth].start + shift, ..own[nth] }
                });
                self.lap(&mixed).cycles
            });
            without / with
        });
        gains[0].max(gains[1])
    }

    fn grade_culprits(&mut self, given: &[Setting], cured: &[Setting]) {
        let (kernel, answer) = (&self.planted.kernel, &self.reply["access"]);
        if answer["value"].is_null() {
            return self.grades[1].open.push(format!("no culprit: {}", answer["reason"]));
        }
        let named = Vec::from_iter(
            items(&answer["value"]).iter().map(|own| own.as_u64().unwrap() as usize),
        );
        let all = 0..kernel.accesses.len();
        let reach = |nth: usize, settings: &[Setting]| {
            let at =
                |block, step| kernel.offsets(&kernel.accesses[nth], settings[nth].ld, block, step);
            let last = at(kernel.blocks() - 1, kernel.steps - 1).pop().unwrap();
            settings[nth].start + at(0, 0)[0]..=settings[nth].start + last
        };
        let overlap = |a, b| {
            let [a, b] = [a, b].map(|own| reach(own, given));
            a.start() <= b.end() && b.start() <= a.end()
        };
        let are_alike = |a: usize, b: usize| {
            let [a, b] = [a, b].map(|own| &kernel.accesses[own]);
            (a.array, a.factors) == (b.array, b.factors)
        };
        let gain_on = |group: Vec<usize>| {
            let shares =
                |other| !group.contains(&other) && group.iter().any(|&own| overlap(own, other));
            self.gain_on(&group, [given, cured], all.clone().any(shares))
        };
        let mut wrong = Vec::new();
        for nth in all.clone() {
            let alike = all.clone().filter(|&other| are_alike(nth, other));
            let gain = gain_on(alike.clone().filter(|&other| overlap(nth, other)).collect());
            let is_changed =
                reach(nth, given) != reach(nth, cured) || given[nth].uses_l1 != cured[nth].uses_l1;
            let is_false = match named.contains(&nth) {
                true => !is_changed || gain < SLOW && gain_on(alike.collect()) < SLOW,
                false => is_changed && gain > GOOD,
            };
            wrong.extend(is_false.then(|| format!("{answer}, where access {nth} gains {gain:.3}")));
        }
        self.grades[1].wrong.extend(wrong);
    }

    fn grade_causes(&mut self, given: Lap, pad: i64) {
        let (answer, padded) = (&self.reply["cause"], self.lap(&self.settings(pad, false)));
        let Tuning { model, kernel, .. } = self.planted;
        let dearness = |lap: Lap| lap.memory / lap.misses.max(1.0);
        let even = model.l2.line as f64 / model.memory_rate;
        // Each must alone keep the kernel from the padded rate.
        let is_true = |cause: &Value| match cause.as_str().unwrap() {
            "banks" => given.banks > padded.cycles,
            "l1" => given.l1 > padded.cycles,
            "sets" => given.memory > padded.cycles && given.misses > SLOW * padded.misses,
            "memory" => given.memory > padded.cycles && dearness(given) > SLOW * even,
            "alignment" => {
                kernel.arrays.iter().any(|bytes| kernel.ld * bytes % model.l2.line as i64 != 0)
                    && (given.requests > padded.requests || given.misses > padded.misses)
            }
            _ => false,
        };
        if answer["value"].is_null() {
            self.grades[2].open.push(format!("no cause, with {given:.0?} and padded {padded:.0?}"));
        } else if !items(&answer["value"]).iter().all(is_true) {
            self.grades[2]
                .wrong
                .push(format!("{answer}, with {given:.0?} and for {pad} more {padded:.0?}"));
        }
    }
}
