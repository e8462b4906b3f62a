//! Estimates of gem5's latency options. The sums follow its source, and no run has checked them.

use crate::export::card::{Card, Level};
use crate::export::fit;
use crate::export::setting::Setting;
use crate::record::LevelName;

/// The cycles to and from L1, which only `apu_se.py` can change.
const TO_AND_FROM_L1: u64 = 100;
/// The defaults of `--mandatory_queue_latency` and `--TCC_latency`.
const QUEUE: u64 = 1;
const TCC_REPLY: u64 = 16;
/// L1 sends a miss on.
const ISSUE: u64 = 1;
/// 31 cycles of Ruby's clock, which by default is twice the GPU's.
const DIRECTORY: u64 = 16;
const SUM: &str = "that gem5's source puts elsewhere; an estimate";

pub fn options(card: &Card, limits: &mut Vec<String>) -> Vec<Setting> {
    let mut options = Vec::new();
    // Returns the cycles of a load from that level, if the run has them.
    let mut stage = |name, level: Option<&Level>, others| {
        let stage = fit::stage(level?, others, SUM);
        options.push(Setting::new(name, &stage.option));
        Some(stage.total)
    };
    let l1 = stage("--mandatory_queue_latency", card.nearest_level(), TO_AND_FROM_L1);
    let l1 = l1.unwrap_or(TO_AND_FROM_L1 + QUEUE);
    let l2 = stage("--TCC_latency", card.level(LevelName::L2), l1 + ISSUE);
    let l2 = l2.unwrap_or(l1 + ISSUE + TCC_REPLY);
    stage("--gpu-to-dir-latency", card.level(LevelName::Memory), l2 + DIRECTORY);
    if !options.is_empty() {
        limits.push(
            "The latencies leave out gem5's pipeline, TLB, network and DRAM, so its loads will be slower: time a ring there, and subtract."
                .to_owned(),
        );
    }
    limits.extend(faster_l1(card));
    options
}

/// How to get an L1 that is faster than the options of both scripts allow.
fn faster_l1(card: &Card) -> Option<String> {
    let cycles = card.nearest_level()?.latency.value.round() as u64;
    let both = Some(cycles.saturating_sub(QUEUE).max(2)).filter(|&both| both < TO_AND_FROM_L1)?;
    Some(format!(
        "An L1 hit takes at least {} cycles under runfs.py. Under apu_se.py, add --mem-req-latency={} --mem-resp-latency={}, and raise --TCC_latency by {}.",
        TO_AND_FROM_L1 + QUEUE,
        both / 2,
        both - both / 2,
        TO_AND_FROM_L1 - both
    ))
}
