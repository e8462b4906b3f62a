//! A planted card is measured, exported and measured again, and the two data sheets are held against each other.

use std::fs;
use std::path::Path;
use std::process::Command;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::{Value, json};

use super::asked::grouped;
use super::draw::{pick, xor_masks};
use super::{Grade, NAMEABLE, ON_HIT, ON_MISS, Planted, run_on};

const ANSWERS: [&str; 15] = [
    "/probe/ways",
    "/probe/line",
    "/probe/sets",
    "/probe/banks",
    "/probe/policy",
    "/probe/groups",
    "/probe/mirrored",
    "/probe/l1/ways",
    "/probe/l1/line",
    "/probe/l1/sets",
    "/probe/l1/policy",
    "/operators/writes/allocates",
    "/operators/writes/sector",
    "/operators/writes/policy",
    "/operators/writes/dirty_ways",
];
/// Of a latency.
const TOLERANCE: f64 = 0.03;

/// A small card that plants every key of an export.
pub fn draw(seed: u64) -> Planted {
    let random = &mut Pcg64Mcg::seed_from_u64(!seed);
    let policy = pick(random, &[&NAMEABLE[..], &["lru"; 7]].concat());
    let (ways, line) = (pick(random, &[4, 8, 8, 16]), pick(random, &[64, 128]));
    let (banks, index) = (pick(random, &[2, 4, 8]), pick(random, &["textbook", "xor", "random"]));
    let banks = if index != "xor" && random.random() { banks + 1 } else { banks };
    let sets = banks * ((32u64 << 10) / (ways * line * banks)).next_power_of_two();
    let (groups, dirty_ways) =
        (pick(random, &[1, 1, 2, 3]), random.random_range(2..=2 * ways).min(ways));
    let is_mirrored = groups > 1 && random.random();
    let (l1_ways, l1_line) = (pick(random, &[4, 8, 16]), pick(random, &[32, 64]));
    let (l1, l2) = (random.random_range(30..140), random.random_range(220..340));
    let mut troubles = vec![
        grouped(random, groups, is_mirrored).0,
        format!(
            "l1 = {{ size = '2K', ways = {l1_ways}, line = {l1_line}, policy = '{}' }}",
            pick(random, &["lru", "fifo", "tree-plru", "slru"])
        ),
        format!(
            "latency.l1 = {l1}\nlatency.l2 = {l2}\nlatency.memory = {}",
            l2 + random.random_range(280..600)
        ),
        format!(
            "l2.write = '{}'\nl2.write_allocate = {}\nl2.sector = {}\nl2.dirty_ways = {dirty_ways}\nl2.cleaned_stays = {}",
            pick(random, &["back", "back", "through"]),
            random.random_bool(0.8),
            pick(random, &[0, 0, 16, 32]),
            random.random::<bool>()
        ),
        format!("l2.protected_ways = {}", random.random_range(1..ways)),
    ];
    for name in ["slc", "glc+slc", "store+slc", "atomic+slc"] {
        let (on_miss, on_hit) = (pick(random, &ON_MISS), pick(random, &ON_HIT));
        troubles
            .push(format!("operators.'{name}' = {{ on_miss = '{on_miss}', on_hit = '{on_hit}' }}"));
    }
    Planted {
        ways,
        line,
        fetch: pick(random, &[line, line / 2]),
        sets,
        banks,
        masks: (index == "xor").then(|| xor_masks(random, sets.ilog2(), line)),
        is_random: [index == "random"; 2],
        scatter_pages: false,
        reported_size: sets * ways * line * if is_mirrored { groups as u64 } else { 1 },
        jitter: random.random_range(0..=10),
        troubles,
        ..Planted::hashed(seed, policy, &(32 << 10..=1 << 20))
    }
}

impl Planted {
    /// With every other seed, the export has no `map.csv` to go by.
    pub fn round_trip(&self, folder: &Path) -> Grade {
        let (original, folder) = self.run_in(folder, &["probe", "--all"]);
        let (model, mut grade) = (folder.path().join("model"), Grade::default());
        if self.seed % 2 == 1 {
            _ = fs::remove_file(folder.path().join("run/map.csv"));
        }
        let mut export = Command::new(env!("CARGO_BIN_EXE_setclash"));
        let output = export
            .args(["export", "device", "run", "--out", "model"])
            .current_dir(&folder)
            .output()
            .unwrap();
        if !output.status.success() {
            grade.open.push(String::from_utf8_lossy(&output.stderr).into_owned());
            return grade;
        }
        let again = run_on("sim:device.toml", self.seed + 1, &model, &["probe", "--all"]);
        for (pointer, truth) in
            ANSWERS.into_iter().zip([self.ways, self.line, self.sets, self.banks])
        {
            grade.compare(
                pointer,
                &json!({ "status": "measured", "value": truth }),
                again.pointer(pointer).unwrap_or(&Value::Null),
            );
        }
        for pointer in &ANSWERS[4..] {
            let [first, second] =
                [&original, &again].map(|run| run.pointer(pointer).unwrap_or(&Value::Null));
            // A store that takes no way has no sector.
            if !pointer.ends_with("sector")
                || original["operators"]["writes"]["allocates"]["value"] != false
            {
                grade.compare(pointer, first, second);
            }
        }
        grade.compare_operators(
            &original["operators"]["operators"],
            &again["operators"]["operators"],
        );
        grade.compare_levels(&original["levels"]["levels"], &again["levels"]["levels"]);
        grade
    }
}

fn item<'a>(list: &'a Value, key: &str, name: &Value) -> &'a Value {
    list.as_array().into_iter().flatten().find(|own| own[key] == *name).unwrap_or(&Value::Null)
}

impl Grade {
    fn compare(&mut self, name: &str, first: &Value, second: &Value) {
        let claim = format!("{name}: first {first}, then {second}");
        if first["status"] != "measured" || second["status"] != "measured" {
            self.open.push(claim);
        } else if first["value"] != second["value"] {
            self.wrong.push(claim);
        }
    }

    fn compare_operators(&mut self, first: &Value, second: &Value) {
        let all = first.as_array().map_or(&[][..], Vec::as_slice);
        self.open.extend(all.is_empty().then(|| "no operators".to_owned()));
        for (own, event) in all.iter().flat_map(|own| [(own, "on_miss"), (own, "on_hit")]) {
            // Where near and far lines differ, the classes of each are compared.
            let [first, second] = [own, item(second, "op", &own["op"])].map(|own| {
                let kinds = own["behaviours"].as_array().into_iter().flatten();
                json!({ "status": own[event]["status"], "value": Vec::from_iter(kinds.map(|kind| &kind[event])) })
            });
            self.compare(&format!("{} {event}", own["op"]), &first, &second);
        }
    }

    fn compare_levels(&mut self, first: &Value, second: &Value) {
        for name in ["l1", "l2", "memory"] {
            let [first, second] = [first, second].map(|all| item(all, "name", &json!(name)));
            let claim = format!("{name}: first {first}, then {second}");
            match first["latency"].as_f64().zip(second["latency"].as_f64()) {
                None => self.open.push(claim),
                Some((first, second)) if (second / first - 1.0).abs() > TOLERANCE => {
                    self.wrong.push(claim)
                }
                Some(_) => {}
            }
        }
    }
}
