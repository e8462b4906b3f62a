//! Random simulated caches, and the grading of what setclash says of them against what was planted.
//! The `planted` benchmark and the tests share this. It uses none of setclash's own code.

pub mod asked;
mod draw;
pub mod fitted;
mod hierarchy;
pub mod levels;
mod map;
mod operators;
pub mod pad;
mod probe;
pub mod round_trip;
mod sweep;
pub mod tune;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// The policies that a probe must name.
pub const NAMEABLE: [&str; 7] =
    ["lru", "fifo", "tree-plru", "bit-plru", "nru", "rrip", "second-chance"];
/// Those under which it may be inconclusive.
pub const AWKWARD: [&str; 6] = ["mru", "lfu", "lip", "bip", "brrip", "random"];
const ON_MISS: [&str; 4] = ["normal", "evict-first", "evict-last", "no-allocate"];
const ON_HIT: [&str; 5] = ["normal", "evict-first", "evict-last", "unchanged", "drop"];
const PAGE: u64 = 2 << 20;

#[derive(Clone, Debug)]
pub struct Planted {
    pub seed: u64,
    pub card: &'static Card,
    pub line: u64,
    pub fetch: u64,
    pub ways: u64,
    pub sets: u64,
    pub banks: u64,
    pub interleave: u64,
    /// Without them the mapping is the textbook's.
    pub masks: Option<Vec<u64>>,
    /// The set of each line, in place of any formula.
    pub table: Option<Vec<u64>>,
    /// Whether a hash gives the set within a bank, and whether one gives the bank.
    pub is_random: [bool; 2],
    pub scatter_pages: bool,
    pub policy: &'static str,
    pub reported_size: u64,
    pub jitter: u32,
    /// Further lines of the device file, each with a dotted key. They change no cache's structure.
    pub troubles: Vec<String>,
}

/// What the grading has to know of a target.
#[derive(Debug)]
pub struct Card {
    name: &'static str,
    /// Its L1 is 64-way LRU.
    l1_sets: u64,
    l1_line: u64,
    /// The variants that pass L1 by, `l2` first.
    past_l1: &'static [&'static str],
}

/// What one command said that was not right.
#[derive(Debug, Default)]
pub struct Grade {
    /// Stated as fact, and false.
    pub wrong: Vec<String>,
    /// Left open.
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

fn parities(address: u64, masks: &[u64]) -> u64 {
    masks.iter().fold(0, |index, mask| index << 1 | u64::from((address & mask).count_ones() % 2))
}

impl Planted {
    pub fn size(&self) -> u64 {
        self.line * self.ways * self.sets
    }

    /// The set of a physical address, by the formula in `docs/formats.md` or the simulator's hash.
    fn set_of(&self, address: u64) -> u64 {
        let Self { line, sets, banks, interleave, .. } = *self;
        let local = address / (interleave * banks) * interleave + address % interleave;
        let hashed = |number: u64, seed: u64, count: u64| {
            let bits = (number ^ seed.rotate_left(40)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            ((u128::from(bits ^ bits >> 31) * u128::from(count)) >> 64) as u64
        };
        let set = match self.is_random[0] {
            true => hashed(address / line, self.seed, sets / banks),
            false => local / line % (sets / banks),
        };
        let bank = match self.is_random[1] {
            true => hashed(address / interleave, !self.seed, banks),
            false => address / interleave % banks,
        };
        match (&self.table, &self.masks) {
            (Some(table), _) => table[(address / line) as usize % table.len()],
            (_, Some(masks)) => parities(address, masks),
            _ => set * banks + bank,
        }
    }

    fn bank_of(&self, address: u64) -> u64 {
        match &self.masks {
            Some(masks) => parities(address, &masks[..self.banks.ilog2() as usize]),
            None => self.set_of(address) % self.banks,
        }
    }

    pub fn device_file(&self) -> String {
        let Self {
            seed,
            line,
            fetch,
            ways,
            banks,
            interleave,
            scatter_pages,
            policy,
            reported_size,
            jitter,
            ..
        } = self;
        let (target, size) = (self.card.name, self.size());
        let masks = self.masks.as_ref().map(|masks| format!("l2.xor_masks = {masks:?}\n"));
        let masks = masks.or(self.table.as_ref().map(|_| "l2.map = 'map.csv'\n".to_owned()));
        let [index, bank_index] = self.is_random.map(|is| if is { "random" } else { "textbook" });
        format!(
            "target = '{target}'\nseed = {seed}\nreported_size = {reported_size}\n\
             l2.size = {size}\nl2.line = {line}\nl2.fetch = {fetch}\nl2.ways = {ways}\nl2.banks = {banks}\n\
             l2.interleave = {interleave}\nl2.policy = '{policy}'\nl2.scatter_pages = {scatter_pages}\n\
             l2.index = '{index}'\nl2.bank_index = '{bank_index}'\nlatency.jitter = {jitter}\n{}{}\n",
            masks.unwrap_or_default(),
            self.troubles.join("\n")
        )
    }

    /// Runs the real binary on it, in a folder of its own under `folder`.
    fn run(&self, folder: &Path, words: &[&str]) -> Value {
        self.run_in(folder, words).0
    }

    fn run_in(&self, folder: &Path, words: &[&str]) -> (Value, tempfile::TempDir) {
        let folder = tempfile::tempdir_in(folder).unwrap();
        std::fs::write(folder.path().join("d.toml"), self.device_file()).unwrap();
        self.table_file()
            .inspect(|text| std::fs::write(folder.path().join("map.csv"), text).unwrap());
        (run_on("sim:d.toml", self.seed, folder.path(), words), folder)
    }
}

/// The JSON of the real binary, run in `folder`. It may answer or be inconclusive, but not fail.
fn run_on(device: &str, seed: u64, folder: &Path, words: &[&str]) -> Value {
    let output = Command::new(env!("CARGO_BIN_EXE_setclash"))
        .current_dir(folder)
        .args(words)
        .args(["--json", "--device", device, "--out", "run", "--seed", &seed.to_string()])
        .output()
        .unwrap();
    assert!(
        matches!(output.status.code(), Some(0 | 3)),
        "{words:?} on {device}\n{}{}",
        std::fs::read_to_string(folder.join("d.toml")).unwrap_or_default(),
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}
