//! Grading first runs on `sim:mi100-fitted`, against what its file plants.

use std::borrow::Borrow;
use std::path::Path;

use serde_json::Value;

use super::draw::CARDS;
use super::{Grade, Planted, run_on};

const FILE: &str = include_str!("../../../src/device/sim/mi100-fitted.toml");
const L1_CYCLES: f64 = 136.0;
/// Over all compute units.
const L2_CYCLES: f64 = 270.0;
/// What a miss adds.
const MISS_CYCLES: f64 = 270.0;

/// One process on that card.
pub struct Fitted {
    cache: Planted,
    ignores_pin: bool,
}

impl Borrow<Planted> for Fitted {
    fn borrow(&self) -> &Planted {
        &self.cache
    }
}

impl Fitted {
    pub fn new(seed: u64, ignores_pin: bool) -> Self {
        let cache = Planted {
            seed,
            card: &CARDS[0],
            line: 64,
            fetch: 64,
            ways: 16,
            sets: 8192,
            banks: 32,
            interleave: 256,
            masks: None,
            table: None,
            is_random: [true, false],
            scatter_pages: true,
            policy: "lru",
            reported_size: 8 << 20,
            jitter: 2,
            troubles: Vec::new(),
        };
        Self { cache, ignores_pin }
    }

    fn run(&self, folder: &Path, line: &str) -> Value {
        let folder = tempfile::tempdir_in(folder).unwrap();
        std::fs::write(folder.path().join("d.toml"), format!("ignore_pin = true\n{FILE}")).unwrap();
        let device = if self.ignores_pin { "sim:d.toml" } else { "sim:mi100-fitted" };
        run_on(device, self.cache.seed, folder.path(), &Vec::from_iter(line.split(' ')))
    }

    /// The controls must pass, and the found ring name the ways, with no warning on the way.
    pub fn sweep(&self, folder: &Path) -> Grade {
        let run = self.run(folder, "sweep --addresses found --variants l2 --counters off");
        let mut grade = Grade::default();
        grade.expect(&run, "ways", self.cache.ways);
        for point in run["points"].as_array().unwrap() {
            if point["timed_miss_rate"].is_null() {
                grade.open.push(format!("{} is unclear", point["id"]));
            } else if point["conflict"] != (point["lines"].as_u64() > Some(self.cache.ways)) {
                grade.wrong.push(format!("{}: conflict is {}", point["id"], point["conflict"]));
            }
        }
        grade.open.extend(run["warnings"].as_array().unwrap().iter().map(Value::to_string));
        grade
    }

    pub fn probe(&self, folder: &Path) -> Grade {
        let (probe, mut grade) = (self.run(folder, "probe"), Grade::default());
        let Planted { ways, line, sets, banks, .. } = self.cache;
        for (name, value) in [("ways", ways), ("line", line), ("sets", sets), ("banks", banks)] {
            grade.expect(&probe, name, value);
        }
        grade.expect(&probe, "policy", ["lru"]);
        let mapping = &probe["mapping"];
        grade
            .wrong
            .extend((mapping["status"] == "measured").then(|| format!("mapping: {mapping}")));
        grade
    }

    /// A pinned unit's mean in L2 is that of a ring over every bank, timed as a whole in another process.
    pub fn levels(&self, folder: &Path, largest: &str) -> Grade {
        let (reply, mut grade) =
            (self.run(folder, &format!("levels --max {largest}")), Grade::default());
        let ring =
            "sweep --addresses stride --strides 256 --lines 1024 --variants l2 --counters off";
        let ring = self.run(folder, &format!("{ring} --cu {}", reply["device"]["compute_unit"]));
        let of_unit = ring["points"][0]["latency"]["median"].as_f64().unwrap();
        let l2 = if self.ignores_pin { L2_CYCLES } else { of_unit };
        let planted = [
            ("l1", L1_CYCLES, Some(16 << 10)),
            ("l2", l2, Some(8 << 20)),
            ("memory", l2 + MISS_CYCLES, None),
        ];
        let found = reply["levels"].as_array().unwrap().iter();
        let found = Vec::from_iter(found.filter(|level| level["status"] == "measured"));
        for level in &found {
            let [low, high] = ["low", "high"].map(|end| level["size"][end].as_u64());
            let is_right = |&(name, cycles, size): &(&str, f64, Option<u64>)| {
                let off = level["latency"].as_f64().unwrap() / cycles - 1.0;
                level["name"] == name && off.abs() <= 0.03 && low <= size && size <= high
            };
            grade.wrong.extend(
                (!planted.iter().any(is_right)).then(|| format!("{level}, not {planted:?}")),
            );
        }
        grade.open.extend((found.len() < planted.len()).then(|| reply["finding"].to_string()));
        grade
    }
}

impl Grade {
    fn expect(&mut self, reply: &Value, name: &str, planted: impl Into<Value>) {
        let answer = &reply[name];
        if answer["status"] != "measured" {
            self.open.push(format!("{name}: {answer} {}", reply["error"]));
        } else if answer["value"] != planted.into() {
            self.wrong.push(format!("{name}: {answer}"));
        }
    }
}
