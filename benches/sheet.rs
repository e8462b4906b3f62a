//! `cargo bench --profile release --bench sheet -- [PROCESSES]`: where the time of `probe --all` goes, without a
//! profiler, and whether its processes agree. `SETCLASH_DEVICE` chooses the device, `SETCLASH_BINARY` another
//! binary, and `SETCLASH_BASELINE` one of another release, which runs in turn with its first three.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;

/// The answers that every release gives.
const ANSWERS: [&str; 7] = [
    "/probe/ways",
    "/probe/line",
    "/probe/policy",
    "/probe/sets",
    "/probe/banks",
    "/map/interleave",
    "/operators/protected_ways",
];
/// Those of a sheet with L1, groups and writes. Latencies and sizes vary, and are left out.
const FURTHER_ANSWERS: [&str; 11] = [
    "/probe/mirrored",
    "/probe/l1/ways",
    "/probe/l1/line",
    "/probe/l1/sets",
    "/probe/l1/policy",
    "/operators/writes/allocates",
    "/operators/writes/sector",
    "/levels/tlb",
    "/pad/rules/0",
    "/pad/rules/1/value/multiple_of",
    "/pad/rules/1/value/pad",
];
/// The stages that serve those alone.
const FURTHER_STAGES: [&str; 5] =
    ["finding the groups", "probing L1", "finding the homes", "trying stores", "timing stores"];
const BASELINE_PROCESSES: usize = 3;
const COLUMNS: [&str; 7] = ["whole", "kernels", "launches", "copies", "builds", "host", "floor"];
/// That of a simulated card.
const USUAL_MHZ: f64 = 1000.0;

struct Sheet {
    /// Of its process.
    seconds: f64,
    run: Value,
}

impl Sheet {
    fn measure(binary: &str, flags: &[&str], seed: usize) -> Self {
        let (out, mut command) = (tempfile::tempdir().unwrap(), Command::new(binary));
        let device = std::env::var("SETCLASH_DEVICE").unwrap_or("auto".to_owned());
        command
            .args(["probe", "--all", "--device", &device, &format!("--seed={seed}")])
            .args(flags);
        let start = Instant::now();
        let status = command.arg("--out").arg(out.path()).stdout(Stdio::null()).status().unwrap();
        let seconds = start.elapsed().as_secs_f64();
        let run = std::fs::read(out.path().join("run.json"));
        let run = run.unwrap_or_else(|_| panic!("{binary} left no run: {status}"));
        Self { seconds, run: serde_json::from_slice(&run).unwrap() }
    }

    /// Each stage with the name of its part.
    fn costs(&self) -> impl Iterator<Item = (&str, &Value)> {
        items(&self.run["parts"]).iter().flat_map(|part| {
            items(&part["costs"]).iter().map(|cost| (part["name"].as_str().unwrap(), cost))
        })
    }

    /// The [`COLUMNS`] of one stage. Its floor is the time of the kernels that fill the card, and an L2
    /// hit for each load that must wait for the one before.
    fn columns(&self, cost: &Value) -> [f64; 7] {
        let figure = |name: &str| cost[name].as_f64().unwrap();
        let shortest = self.costs().filter_map(|(_, cost)| cost["shortest_seconds"].as_f64());
        let launches = figure("dispatches") * shortest.fold(f64::MAX, f64::min);
        let control = |name: &str| self.run["controls"]["levels"][name].as_f64().unwrap();
        let mhz = self.run["device"]["clock_mhz"].as_f64().unwrap_or(USUAL_MHZ);
        let hit = (control("must_hit") - control("empty")) / (1e6 * mhz);
        let floor = figure("streaming_seconds") + figure("round_trips") * hit;
        let [whole, device, copies, builds] =
            ["seconds", "device_seconds", "copy_seconds", "build_seconds"].map(figure);
        // A simulated card's time passes only in its model.
        let waited = if self.run["device"]["simulated"] == true { 0.0 } else { device };
        let host = whole - waited - copies - builds;
        [whole, device - launches, launches, copies, builds, host, floor]
    }

    fn print_table(&self) {
        let print = |name: &str, seconds: &[f64], counts: [u64; 2]| {
            let seconds = String::from_iter(seconds.iter().map(|own| format!("{own:9.2}")));
            println!("{name:44}{seconds}{:11}{:12}", counts[0], counts[1]);
        };
        let titles = String::from_iter(COLUMNS.map(|title| format!("{title:>9}")));
        println!("{:44}{titles} dispatches       loads", "seconds");
        let (mut all, mut all_counts) = ([0.0; 7], [0; 2]);
        for (part, cost) in self.costs() {
            let columns = self.columns(cost);
            let counts = ["dispatches", "loads"].map(|name| cost[name].as_u64().unwrap());
            print(&format!("{part}: {}", cost["stage"].as_str().unwrap()), &columns, counts);
            all.iter_mut().zip(columns).for_each(|(sum, seconds)| *sum += seconds);
            all_counts.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        print("all stages", &all, all_counts);
        println!("{:44}{:9.2}", "start-up, saving and the page", self.seconds - all[0]);
        let further = self
            .costs()
            .filter(|(_, own)| FURTHER_STAGES.iter().any(|stage| own["stage"] == *stage));
        let further: f64 = further.map(|(_, cost)| self.columns(cost)[0]).sum();
        println!("{:44}{:9.2}", "the process less groups, L1 and stores", self.seconds - further);
        if self.run["device"]["simulated"] == true {
            println!(
                "Simulated: kernels, launches and floor are the model's, and copies is the time to run it."
            );
        }
    }

    /// Each of `paths` with its value.
    fn answers(&self, paths: &[&str]) -> Vec<(String, String)> {
        let value = |path| {
            let own = self.run.pointer(path)?;
            Some(own.get("value").unwrap_or(own).to_string())
        };
        Vec::from_iter(paths.iter().map(|path| (path.to_string(), value(path).unwrap_or_default())))
    }

    /// What each operation leaves a line to outlive.
    fn operators(&self) -> Vec<(String, String)> {
        let outlives =
            |own: &Value| (format!("{} outlives", own["op"]), own["outlives"].to_string());
        items(&self.run["operators"]["operators"]).iter().map(outlives).collect()
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn print_times(name: &str, sheets: &mut [Sheet]) {
    sheets.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let (fastest, median) = (&sheets[0], &sheets[sheets.len() / 2]);
    let part = |part: &Value| format!("{} {}", part["name"].as_str().unwrap(), part["seconds"]);
    println!(
        "{name} on {}: {:.2} to {:.2} s, and {:.2} s in the median process ({})",
        median.run["device"]["name"],
        fastest.seconds,
        sheets[sheets.len() - 1].seconds,
        median.seconds,
        Vec::from_iter(items(&median.run["parts"]).iter().map(part)).join(", ")
    );
}

fn main() {
    let count = std::env::args().skip(1).find_map(|word| word.parse().ok()).unwrap_or(1).max(1);
    let binary =
        std::env::var("SETCLASH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_setclash").to_owned());
    let baseline = std::env::var("SETCLASH_BASELINE").ok();
    let (mut own, mut others) = (Vec::new(), Vec::new());
    for seed in 1..=count {
        own.push(Sheet::measure(&binary, &["--counters=off"], seed));
        let baseline = baseline.iter().filter(|_| seed <= BASELINE_PROCESSES);
        others.extend(baseline.map(|baseline| Sheet::measure(baseline, &[], seed)));
    }
    print_times("this release", &mut own);
    if !others.is_empty() {
        print_times("the baseline", &mut others);
    }
    own[own.len() / 2].print_table();

    let shared = own.iter().chain(&others).flat_map(|own| [own.answers(&ANSWERS), own.operators()]);
    let further = own.iter().map(|own| own.answers(&FURTHER_ANSWERS));
    let mut answers = BTreeMap::<String, BTreeMap<String, usize>>::new();
    for (name, value) in shared.chain(further).flatten() {
        *answers.entry(name).or_default().entry(value).or_default() += 1;
    }
    for (name, values) in answers {
        let verdict = if values.len() == 1 { "" } else { "THEY DIFFER: " };
        let values = values.iter().map(|(value, count)| format!("{count} give {value}"));
        println!("{name}: {verdict}{}", Vec::from_iter(values).join(" and "));
    }
}
