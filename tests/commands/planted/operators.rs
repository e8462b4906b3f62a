//! Planting a random table of operators, and grading what `operators` makes of it.

use std::path::Path;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::{Value, json};

use super::draw::pick;
use super::{Grade, ON_HIT, ON_MISS, Planted};

/// An MI100's, but for `glc`, against which the others are classed.
const OPERATIONS: [&str; 11] = [
    "plain",
    "slc",
    "glc+slc",
    "store",
    "store+glc",
    "store+slc",
    "store+glc+slc",
    "atomic",
    "atomic+glc",
    "atomic+slc",
    "atomic+glc+slc",
];

struct Operator {
    op: &'static str,
    on_miss: &'static str,
    on_hit: &'static str,
    skips_l2: bool,
}

impl Operator {
    fn served_by(&self) -> Value {
        match self.op {
            "plain" | "slc" => json!("l1"),
            "glc+slc" if self.on_miss == "no-allocate" => json!("memory"),
            "glc+slc" => json!("l2"),
            _ => Value::Null,
        }
    }

    /// Whether it brings a line in, and leaves it marked when it is used twice.
    fn protects(&self) -> bool {
        self.on_miss != "no-allocate" && self.on_hit == "evict-last"
            || self.on_miss == "evict-last" && ["normal", "unchanged"].contains(&self.on_hit)
    }

    /// Under LRU; before a hit the line has aged by half the ways.
    fn outlives(&self, ways: u64) -> Value {
        let lines = |class| match class {
            "normal" => Some(ways - 1),
            "evict-first" => Some(0),
            "unchanged" => Some(ways - 1 - ways / 2),
            _ => None,
        };
        json!({ "after_miss": lines(self.on_miss), "after_hit": lines(self.on_hit) })
    }
}

impl Planted {
    /// The cache must be an MI100's.
    pub fn operators(&self, folder: &Path) -> Grade {
        let (random, mut cache) = (&mut Pcg64Mcg::seed_from_u64(!self.seed), self.clone());
        let table = OPERATIONS.map(|op| match random.random_bool(0.08) {
            true => Operator { op, on_miss: "no-allocate", on_hit: "unchanged", skips_l2: true },
            false => Operator {
                op,
                on_miss: pick(random, &ON_MISS),
                on_hit: pick(random, &ON_HIT),
                skips_l2: false,
            },
        });
        let protected = random.random_range(1..self.ways);
        cache.troubles.push(format!("l2.protected_ways = {protected}"));
        for Operator { op, on_miss, on_hit, skips_l2 } in &table {
            let classes = format!("on_miss = '{on_miss}', on_hit = '{on_hit}'");
            let (fields, slow_miss) = (
                if *skips_l2 { "skips_l2 = true" } else { &classes },
                pick(random, &[0, 0, 0, 420]),
            );
            cache
                .troubles
                .push(format!("operators.'{op}' = {{ {fields}, slow_miss = {slow_miss} }}"));
        }
        let (reply, mut grade) =
            (cache.run(folder, &["operators", "--ops", &OPERATIONS.join(",")]), Grade::default());
        let found = reply["operators"].as_array().unwrap();
        grade.open.extend(found.is_empty().then(|| reply["error"].to_string()));
        for (planted, found) in table.iter().zip(found) {
            self.grade_operator(planted, found, &mut grade);
        }
        match &reply["protected_ways"] {
            answer if answer["status"] == "measured" && answer["value"] != protected => {
                grade.wrong.push(format!("{protected} protected ways: {answer}"));
            }
            answer if answer["status"] != "measured" && table.iter().any(Operator::protects) => {
                grade.open.push(format!("protected ways: {answer}"));
            }
            _ => {}
        }
        grade
    }

    fn grade_operator(&self, planted: &Operator, found: &Value, grade: &mut Grade) {
        for (when, class) in [("on_miss", planted.on_miss), ("on_hit", planted.on_hit)] {
            let (answer, claim) =
                (&found[when], format!("{} {when} {class}: {}", planted.op, found[when]));
            match answer["value"].as_array() {
                Some(classes) if !classes.contains(&json!(class)) => grade.wrong.push(claim),
                Some(classes) if classes.len() == 1 => {}
                _ => grade.open.push(claim),
            }
        }
        let is_counted = self.policy == "lru" && found["on_miss"]["status"] == "measured";
        if found["op"] != planted.op
            || is_counted && found["outlives"] != planted.outlives(self.ways)
        {
            grade.wrong.push(format!("{} outlives {}", planted.op, found["outlives"]));
        }
        if found["served_by"] != planted.served_by() {
            let claims =
                if found["served_by"].is_null() { &mut grade.open } else { &mut grade.wrong };
            claims.push(format!("{} served by {}", planted.op, found["served_by"]));
        }
    }
}
