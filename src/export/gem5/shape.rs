//! The nearest caches that gem5 can hold, with the card's ways and line.
//!
//! It picks banks and sets by address bits. Of a count that is no power of two it silently uses the
//! next lower one, and it stops on a cache of one set.

use crate::export::card::Card;
use crate::export::fit;
use crate::export::graded::Graded;
use crate::export::setting::Setting;
use crate::units::Bytes;

/// `GPU_VIPER.py` deals 256 array banks to the TCCs, and each needs one.
const MOST_TCCS: u64 = 256;
/// It silently enlarges a TCC that has less in a way.
const LEAST_WAY_BYTES: u64 = 128;
/// It leaves L1's index at bit 6, whatever the line.
const L1_INDEX_BYTES: u64 = 64;

/// Of L2.
pub struct Shape {
    pub size: Graded<u64>,
    pub ways: Graded<u64>,
    pub banks: Graded<u64>,
    pub line: Graded<u64>,
}

impl Shape {
    pub fn new(Card { l2, banks, .. }: &Card) -> Self {
        let (ways, line) = (l2.ways.value, l2.line.value);
        let least_sets = (LEAST_WAY_BYTES / line).max(2);
        let sets = fit::power_of_two(l2.sets.value, 1).max(least_sets);
        let tccs = fit::power_of_two(banks.value, 1).min(MOST_TCCS).min(sets / least_sets);
        let size_reason = format!(
            "gem5's sets are a power of two, at least {least_sets}, so {sets} stand for the {} of {}",
            l2.sets.value,
            Bytes(l2.size.value)
        );
        let banks_reason = format!(
            "gem5's TCCs are a power of two, up to {MOST_TCCS}, of {least_sets} sets or more, so this stands for the {} banks",
            banks.value
        );
        Self {
            size: l2.size.fitted(sets * ways * line, size_reason),
            banks: banks.fitted(tccs, banks_reason),
            ways: l2.ways.clone(),
            line: l2.line.clone(),
        }
    }

    pub fn l2_options(&self) -> [Setting; 4] {
        [
            size_option("--tcc-size", &self.size),
            Setting::new("--tcc-assoc", &self.ways),
            Setting::new("--num-tccs", &self.banks),
            Setting::new("--cacheline_size", &self.line),
        ]
    }

    /// L1 has L2's line.
    pub fn l1_options(&self, Card { l1, .. }: &Card) -> [Setting; 2] {
        let (line, stated) = (self.line.value, Bytes(l1.size.value));
        let row = l1.ways.value * line;
        // Index bits that lie within the line are always zero, so only one set in so many is used.
        let spacing = (line / L1_INDEX_BYTES).max(1);
        let sets = (fit::power_of_two(l1.size.value, row) * spacing).max(2);
        let size = match spacing {
            1 => l1.size.fitted(
                sets * row,
                format!("gem5's sets are a power of two, at least 2, so {sets} stand for {stated}"),
            ),
            _ => l1.size.approximated(
                sets * row,
                format!(
                    "by its source, gem5 uses one set in {spacing} of an L1 with {line} B lines, so this holds {} for the card's {stated}",
                    Bytes(sets / spacing * row)
                ),
            ),
        };
        [size_option("--tcp-size", &size), Setting::new("--tcp-assoc", &l1.ways)]
    }

    pub fn limits(&self, Card { l2, l1, interleave, .. }: &Card) -> Vec<String> {
        let (line, mut limits) = (self.line.value, Vec::new());
        if l2.fetch.value < line {
            let fetch = Bytes(l2.fetch.value);
            limits
                .push(format!("A miss fetches {fetch} of a line here; gem5 fetches whole lines."));
        }
        if self.banks.value > 1 && interleave.value != line {
            limits.push(format!(
                "gem5 changes TCC with every line, and this device's figures say every {}, so lines have other banks and sets there.",
                Bytes(interleave.value)
            ));
        }
        limits.push(match l1.line.found().filter(|&&own| own != line) {
            Some(own) => format!("--cacheline_size applies to L1 too, whose line is {own} B here."),
            None => "--cacheline_size applies to every cache in gem5, not to the TCC alone.".into(),
        });
        limits
    }
}

fn size_option(name: &'static str, size: &Graded<u64>) -> Setting {
    Setting::new(name, &size.map(|&bytes| Bytes(bytes).to_string().replace(' ', "")))
}
