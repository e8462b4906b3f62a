//! The nearest figure that a simulator can take.

use super::card::Level;
use super::graded::Graded;
use crate::report::wording::figure;

/// The power of two nearest to `numerator / denominator`; the lower, where two are as near.
pub fn power_of_two(numerator: u64, denominator: u64) -> u64 {
    let below = 1 << (numerator / denominator).max(1).ilog2();
    if numerator > below * denominator * 3 / 2 { 2 * below } else { below }
}

/// One stage of a simulated load, and the cycles that the whole load then takes.
pub struct Stage {
    pub option: Graded<u64>,
    pub total: u64,
}

/// The stage that brings a load to `level`'s latency, where `others` take so many cycles. `sum` is
/// what the source says of them.
pub fn stage(level: &Level, others: u64, sum: &str) -> Stage {
    let wanted = level.latency.value.round() as u64;
    let cycles = wanted.saturating_sub(others).max(1);
    let (total, card) = (others + cycles, figure(level.latency.value));
    let reason = match total > wanted {
        true => format!("the least; a load still takes {total} cycles, and the card's {card}"),
        false => format!("the card's {card} cycles, less {others} {sum}"),
    };
    Stage { option: level.latency.approximated(cycles, reason), total }
}
