//! Grading a probe.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};

use super::{Grade, PAGE, Planted, parities, rank};

impl Planted {
    pub fn probe(&self, folder: &Path, flags: &[&str]) -> Grade {
        let probe = self.run(folder, &[&["probe"], flags].concat());
        let mut grade = Grade::default();
        for name in ["ways", "line", "sets", "policy", "mapping"] {
            let (answer, value) = (&probe[name], &probe[name]["value"]);
            let right = || match name {
                "ways" => *value == self.ways,
                "line" => *value == self.line,
                "sets" => {
                    *value == self.sets_reached(probe["evidence"]["buffer"].as_u64().unwrap())
                }
                "policy" => value.as_array().unwrap().contains(&json!(self.policy)),
                _ => self.is_mapped_by(&value["masks"]),
            };
            if answer["status"] == "measured" && !right() {
                grade.wrong.push(format!("{name}: {answer}"));
            } else if answer["status"] != "measured"
                || value.as_array().is_some_and(|names| names.len() > 1)
            {
                grade.open.push(format!("{name}: {answer}"));
            }
        }
        let (banks, buffer) = (&probe["banks"], probe["evidence"]["buffer"].as_u64().unwrap_or(0));
        // A single bank cannot be told from a limit that all banks share.
        match self.banks_reached(buffer) {
            reached if banks["status"] == "measured" && banks["value"] != reached => {
                grade.wrong.push(format!("banks: {banks}"))
            }
            2.. if banks["status"] != "measured" => grade.open.push(format!("banks: {banks}")),
            _ => {}
        }
        if probe["fetch"].as_u64().is_some_and(|fetch| fetch != self.fetch) {
            grade.wrong.push(format!("fetch: {}", probe["fetch"]));
        }
        grade
    }

    /// Unless its pages are scattered, a buffer never changes the address bits above it.
    fn sets_reached(&self, buffer: u64) -> u64 {
        match &self.masks {
            Some(masks) if !self.scatter_pages => 1 << rank(masks.iter().map(|mask| mask % buffer)),
            _ => self.sets,
        }
    }

    fn banks_reached(&self, buffer: u64) -> u64 {
        match &self.masks {
            Some(masks) if !self.scatter_pages => {
                1 << rank(
                    masks[..self.banks.ilog2() as usize].iter().map(|mask| mask % buffer.max(1)),
                )
            }
            _ => self.banks,
        }
    }

    /// Whether, in each of several pages, two lines share a set exactly when their parities agree.
    fn is_mapped_by(&self, masks: &Value) -> bool {
        let masks: Vec<u64> = serde_json::from_value(masks.clone()).unwrap();
        [0, 1, 2, 7, 100].into_iter().all(|page| {
            let (mut by_set, mut by_parities) = (HashMap::new(), HashMap::new());
            (0..PAGE).step_by(self.line as usize).all(|offset| {
                let (set, claimed) = (self.set_of(page * PAGE + offset), parities(offset, &masks));
                *by_set.entry(set).or_insert(claimed) == claimed
                    && *by_parities.entry(claimed).or_insert(set) == set
            })
        })
    }
}
