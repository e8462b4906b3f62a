//! Grading what `pad` says, by racing every pad and shape on the model.

use std::path::Path;

use serde_json::Value;

use super::super::Grade;
use super::Reading;

/// `pad` calls a gain of 3% slow and none of 5% good. Its rates are noisy, so each gets a margin.
const SLOW: f64 = 1.02;
const GOOD: f64 = 1.06;
const MOST_OFF: f64 = 0.03;
/// One 95% interval in twenty lacks the truth, but not by this share.
const NEAR: f64 = 0.01;

fn whole(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

fn shape_of(value: &Value) -> [u64; 2] {
    ["rows", "width"].map(|name| whole(&value[name]))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Reading {
    fn cycles(&self, pitch: u64, shape: [u64; 2]) -> f64 {
        self.model.lap(pitch, 1, shape).cycles
    }

    /// Of every pad that is a multiple of `unit`, whether `pad` tries it or not: the smallest, all
    /// multiples of 16 B to 512 B, and some larger ones.
    fn best_gain(&self, pitch: u64, shape: [u64; 2], unit: u64) -> f64 {
        let pads = (0..=512).step_by(16).chain([1, 2, 4, 8, 1024, 2048, 4096]);
        // The model knows no width of loads, so a tile's pad must leave them as wide as they are.
        let unit =
            if self.model.by_lane { unit } else { unit.max(1 << (pitch | 16).trailing_zeros()) };
        let pads = pads.filter(|&pad| pad <= pitch.max(512) && pad % unit == 0);
        let least = pads.map(|pad| self.cycles(pitch + pad, shape)).fold(f64::MAX, f64::min);
        self.cycles(pitch, shape) / least
    }

    pub fn pad(&self, folder: &Path) -> Grade {
        let access = if self.model.by_lane { "lane" } else { "tile" };
        let Self { element, align, .. } = self;
        let mut command = format!("pad --access {access} --element {element} --align {align}");
        command.extend(self.pitch.map(|pitch| format!(" --pitch {pitch}")));
        command.extend(self.shape.map(|[rows, width]| format!(" --rows {rows} --width {width}")));
        let reply = self.model.l2.run(folder, &Vec::from_iter(command.split(' ')));
        let mut grade = Grade::default();
        if !reply["error"].is_null() {
            grade.open.push(reply["error"]["message"].to_string());
        }
        items(&reply["cases"]).iter().for_each(|case| self.grade_case(case, &mut grade));
        let rules = items(&reply["rules"]).iter().filter(|rule| rule["access"] == access);
        rules.for_each(|rule| self.grade_rule(rule, &mut grade));
        for claim in grade.wrong.iter_mut().chain(&mut grade.open) {
            *claim = format!("{command}: {claim}");
        }
        grade
    }

    fn grade_case(&self, case: &Value, grade: &mut Grade) {
        let (pitch, shape) = (whole(&case["pitch"]), shape_of(case));
        let Some(is_slow) = case["slow"]["value"].as_bool() else {
            let is_open = case["is_too_small"] == false;
            return grade.open.extend(is_open.then(|| format!("{shape:?}: {}", case["slow"])));
        };
        let given = self.model.lap(pitch, 1, shape);
        let cures = [&case["advice"], &case["finer"]];
        let cures = Vec::from_iter(cures.into_iter().filter(|own| own["pad"].as_u64() > Some(0)));
        let mut wrong =
            |claim: String| grade.wrong.push(format!("{shape:?}: {claim}; {given:.0?}"));
        for cure in &cures {
            let gain = given.cycles / self.cycles(pitch + whole(&cure["pad"]), shape);
            let [low, median, high] =
                ["low", "median", "high"].map(|name| cure["gain"][name].as_f64().unwrap());
            let is_held = low * (1.0 - NEAR) <= gain && gain <= high * (1.0 + NEAR);
            // A gain is told as one figure only if its interval is narrow.
            let is_figure = [median / low, high / median].iter().all(|own| *own <= 1.0 + MOST_OFF);
            if gain < SLOW || is_figure && (median / gain - 1.0).abs() > MOST_OFF || !is_held {
                wrong(format!("{cure}, where the model gains {gain:.3}"));
            }
        }
        let Some(cure) = cures.first().filter(|_| is_slow) else {
            let best = self.best_gain(pitch, shape, self.element);
            if is_slow || best > GOOD {
                wrong(format!("slow is {is_slow} with no cure, where the model gains {best:.3}"));
            }
            return;
        };
        let padded = self.model.lap(pitch + whole(&cure["pad"]), 1, shape);
        let is_true = |cause: &str| match cause {
            // Each must alone keep the pitch from the padded rate.
            "banks" => given.banks > padded.cycles,
            "sets" => given.memory > padded.cycles && given.misses > SLOW * padded.misses,
            "l1" => given.l1 > padded.cycles,
            // To the true line or to the stated one, as the longer may put more lanes on one bank of L1.
            "alignment" => [self.model.l2.line, 64, 128]
                .iter()
                .any(|&line| self.model.lap(pitch, line, shape).cycles < given.cycles),
            _ => false,
        };
        if !items(&case["cause"]["value"]).iter().all(|cause| is_true(cause.as_str().unwrap())) {
            wrong(format!("{}, for {cure} and {padded:.0?}", case["cause"]));
        }
        let best = self.best_gain(pitch, shape, self.align.max(self.element));
        let advised = case["advice"]["pad"].as_u64();
        if advised == Some(0) && best > GOOD {
            wrong(format!("no aligned pad cures it, where the model gains {best:.3}"));
        }
        let gain = given.cycles / self.cycles(pitch + advised.unwrap_or(0), shape);
        if gain < 0.95 * best {
            grade
                .open
                .push(format!("{shape:?}: {advised:?} B gain {gain:.3}, and the best {best:.3}"));
        }
    }

    fn grade_rule(&self, rule: &Value, grade: &mut Grade) {
        let (l2, shapes) =
            (&self.model.l2, Vec::from_iter(items(&rule["shapes"]).iter().map(shape_of)));
        let slow = Vec::from_iter(items(&rule["slow_pitches"]).iter().map(whole));
        let is_slow = |pitch: u64, shape: [u64; 2]| {
            let gains = |pad| self.cycles(pitch, shape) > SLOW * self.cycles(pitch + pad, shape);
            pitch >= shape[1] && [64, 16, 32, 128, 256, 512, self.element].into_iter().any(gains)
        };
        if let Some(pitch) =
            slow.iter().find(|&&own| !shapes.iter().any(|&shape| is_slow(own, shape)))
        {
            grade.wrong.push(format!("{pitch} is not slow"));
        }
        let value = &rule["value"];
        if !value.is_null() {
            let (shape, pad) = (shape_of(value), whole(&value["pad"]));
            // Under a formula, the rule must hold for multiples that it never tried.
            let is_formula = l2.masks.is_none() && l2.is_random == [false; 2];
            let numbers = items(&value["also_multiples_of"]).iter().chain([&value["multiple_of"]]);
            let numbers = Vec::from_iter(numbers.map(whole));
            let is_cured = |pitch: u64| {
                let mut padded = (1..=8).map(|times| pitch + times * pad);
                let padded = padded.find(|own| numbers.iter().all(|number| own % number != 0));
                padded.is_some_and(|own| self.cycles(pitch, shape) > self.cycles(own, shape))
            };
            for &number in numbers.iter().filter(|_| is_formula) {
                // `pad` tries the first 16 that hold a row.
                let untried =
                    [4, 9, 19, 34].map(|more| (shape[1].div_ceil(number) + more) * number);
                if let Some(pitch) = untried.into_iter().find(|&own| !is_cured(own)) {
                    grade.wrong.push(format!("{value} does nothing for {pitch}"));
                }
            }
        } else if rule["status"] == "measured" && slow.is_empty() {
            // Under the textbook's formula, these put all rows on one bank.
            for shape in shapes {
                let pitch = shape[1].next_multiple_of(l2.banks * l2.interleave);
                let gain = self.best_gain(pitch, shape, self.element);
                if gain > 1.15 {
                    grade
                        .wrong
                        .push(format!("{rule}, where {pitch} gains {gain:.3} with {shape:?}"));
                }
            }
        }
    }
}
