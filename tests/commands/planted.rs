//! Random simulated caches, and the grading of a probe against what was planted in them.
//! The `planted` benchmark and the tests share this.

use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Command;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::{Value, json};

/// The policies that a probe must name.
pub const NAMEABLE: [&str; 7] =
    ["lru", "fifo", "tree-plru", "bit-plru", "nru", "rrip", "second-chance"];
/// Those under which it may be inconclusive.
pub const AWKWARD: [&str; 6] = ["mru", "lfu", "lip", "bip", "brrip", "random"];
const PAGE_BITS: u32 = 21;
const ADDRESS_BITS: u32 = 36;

#[derive(Debug)]
pub struct Planted {
    pub seed: u64,
    pub line: u64,
    pub ways: u64,
    pub policy: &'static str,
    pub masks: Vec<u64>,
    pub reported_size: u64,
    pub jitter: u32,
    pub spike_rate: f64,
    pub far_miss: u32,
    pub tlb_miss: u32,
}

/// The answers of one probe that were not right, by name.
#[derive(Debug, Default)]
pub struct Grade {
    /// Marked measured, and wrong.
    pub wrong: Vec<String>,
    /// Not measured, or a list of several policies.
    pub open: Vec<String>,
}

/// The dimension of the span over GF(2).
fn rank(vectors: impl IntoIterator<Item = u64>) -> usize {
    let mut by_top_bit = [0u64; 64];
    for mut vector in vectors {
        while vector != 0 && by_top_bit[vector.ilog2() as usize] != 0 {
            vector ^= by_top_bit[vector.ilog2() as usize];
        }
        if vector != 0 {
            by_top_bit[vector.ilog2() as usize] = vector;
        }
    }
    by_top_bit.iter().filter(|&&row| row != 0).count()
}

impl Planted {
    /// A cache of one of `sizes`, with 4 to 32 ways and lines of 32 to 256 B.
    pub fn random(seed: u64, policy: &'static str, sizes: &RangeInclusive<u64>) -> Self {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let line = 32 << random.random_range(0..4);
        let ways = match policy {
            "tree-plru" => 4 << random.random_range(0..4),
            _ => *[4, 6, 8, 11, 12, 16, 16, 20, 24, 32].choose(&mut random).unwrap(),
        };
        let fitting: Vec<u32> =
            (0..20).filter(|bits| sizes.contains(&((line * ways) << bits))).collect();
        let index_bits = *fitting.choose(&mut random).unwrap();
        let masks = loop {
            let masks: Vec<u64> = (0..index_bits)
                .map(|_| random.random_range(0..1u64 << ADDRESS_BITS) / line * line)
                .collect();
            if rank(masks.iter().copied()) == masks.len() {
                break masks;
            }
        };
        let size = (line * ways) << index_bits;
        Self {
            seed,
            line,
            ways,
            policy,
            masks,
            reported_size: *[size, size, size, size, 2 * size, 4 * size, size / 2, size / 4]
                .choose(&mut random)
                .unwrap(),
            jitter: random.random_range(2..=25),
            spike_rate: *[0.0, 0.001, 0.005, 0.02].choose(&mut random).unwrap(),
            far_miss: *[0, 120, 300].choose(&mut random).unwrap(),
            tlb_miss: *[0, 60, 200].choose(&mut random).unwrap(),
        }
    }

    pub fn size(&self) -> u64 {
        (self.line * self.ways) << self.masks.len()
    }

    fn device_file(&self) -> String {
        let Self {
            seed,
            line,
            ways,
            policy,
            masks,
            reported_size,
            jitter,
            spike_rate,
            far_miss,
            tlb_miss,
        } = self;
        format!(
            "target = 'gfx908'\nseed = {seed}\nreported_size = {reported_size}\n\
             [l2]\nsize = {}\nline = {line}\nways = {ways}\nbanks = 4\npolicy = '{policy}'\nscatter_pages = true\nxor_masks = {masks:?}\n\
             [latency]\njitter = {jitter}\nspike_rate = {spike_rate:?}\nfar_miss = {far_miss}\ntlb_miss = {tlb_miss}\n",
            self.size()
        )
    }

    /// Probes it with the real binary, in `folder`.
    pub fn probe(&self, folder: &Path, flags: &[&str]) -> Grade {
        let file = folder.join(format!("{}-{}.toml", self.policy, self.seed));
        std::fs::write(&file, self.device_file()).unwrap();
        let mut probe = Command::new(env!("CARGO_BIN_EXE_setclash"));
        probe.args([
            "probe",
            "--json",
            "--seed",
            &self.seed.to_string(),
            "--device",
            &format!("sim:{}", file.display()),
            "--out",
        ]);
        let output = probe.arg(file.with_extension("run")).args(flags).output().unwrap();
        assert!(
            matches!(output.status.code(), Some(0 | 3)),
            "{self:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        self.grade(&serde_json::from_slice(&output.stdout).unwrap())
    }

    fn grade(&self, probe: &Value) -> Grade {
        let mut grade = Grade::default();
        for name in ["ways", "line", "sets", "policy", "mapping"] {
            let (answer, value) = (&probe[name], &probe[name]["value"]);
            let right = || match name {
                "ways" => *value == self.ways,
                "line" => *value == self.line,
                "sets" => *value == 1u64 << self.masks.len(),
                "policy" => value.as_array().unwrap().contains(&json!(self.policy)),
                _ => self.spans_the_same(serde_json::from_value(value["masks"].clone()).unwrap()),
            };
            if answer["status"] == "measured" && !right() {
                grade.wrong.push(format!("{name}: {answer}"));
            } else if answer["status"] != "measured"
                || value.as_array().is_some_and(|names| names.len() > 1)
            {
                grade.open.push(format!("{name}: {answer}"));
            }
        }
        grade
    }

    fn spans_the_same(&self, found: Vec<u64>) -> bool {
        let in_page = |mask: &u64| mask & ((1 << PAGE_BITS) - self.line);
        let (planted, found) = (self.masks.iter().map(in_page), found.iter().map(in_page));
        let together = rank(planted.clone().chain(found.clone()));
        rank(planted) == together && rank(found) == together
    }
}
