//! Latencies and bandwidths. The simulator's clock has 1 GHz, so its bytes a cycle are GB/s.

use std::collections::BTreeMap;

use super::keys::Keys;
use crate::export::card::Card;
use crate::export::graded::Graded;
use crate::instrument::stats;
use crate::pattern::Walk;
use crate::record::LevelName::{self, L0, L1, L2, L3, Memory};
use crate::record::{Form, Pad, PitchPoint};

const GIGA: f64 = 1e9;
/// Bytes in a word of one of L1's banks.
const WORD: u64 = 4;
/// Rates within this factor of the slowest are as slow.
const AS_SLOW: f64 = 1.25;
/// What the busiest of some dozen banks gets of a step's random lines, at most, against the mean.
const UNEVEN: f64 = 1.25;

pub fn keys(card: &Card) -> Keys {
    let mut keys = Keys::default();
    add_latencies(&mut keys, card);
    add_noise(&mut keys, card);
    add_rates(&mut keys, card);
    keys
}

fn add_figure(keys: &mut Keys, name: &str, figure: &Graded<f64>) {
    keys.add(name, &figure.map(|figure| format!("{:?}", (100.0 * figure).round() / 100.0)));
}

/// The level that the simulator calls `l1`.
fn nearest(card: &Card) -> LevelName {
    card.nearest_level().map_or(L1, |level| level.name)
}

fn add_latencies(keys: &mut Keys, card: &Card) {
    let ([usual_l1, usual_l2, usual_behind], level) =
        (card.target.latency, |name| card.level(name));
    let or = |name, usual| {
        let assumed = || Graded::assumed(usual, "not determined; from the target's usual figures");
        level(name).map_or_else(assumed, |level| level.latency.clone())
    };
    let l2 = or(L2, usual_l2);
    add_figure(keys, "latency.l1", &or(nearest(card), usual_l1));
    if let Some(gl1) = level(L0).and(level(L1)) {
        add_figure(keys, "latency.gl1", &gl1.latency);
    }
    add_figure(keys, "latency.l2", &l2);

    let home = card.run.home_cycles().filter(|_| card.mirrored.value);
    let of_near_lines = |all: Graded<f64>| match home.filter(|_| all.is_found()) {
        Some(home) => {
            let near = all.value - home * (1.0 - 1.0 / card.groups.value as f64);
            let reason = format!(
                "that of near lines, so that with far ones it is the {:.0} found",
                all.value
            );
            all.approximated(near.max(l2.value), reason)
        }
        None => all,
    };
    if let Some(l3) = level(L3).filter(|_| card.run.device.l3.is_some()) {
        add_figure(keys, "latency.l3", &of_near_lines(l3.latency.clone()));
    }
    let usual_memory = card.target.l3.map_or(usual_behind, |l3| l3.1);
    add_figure(
        keys,
        "latency.memory",
        &of_near_lines(or(Memory, l2.value + usual_memory - usual_l2)),
    );
    if let Some(home) = home {
        add_figure(keys, "latency.home", &card.mirrored.map(|_| home));
    }
}

fn add_noise(keys: &mut Keys, card: &Card) {
    let Some(controls) = &card.run.controls else { return };
    let found = &card.l2.ways;
    add_figure(
        keys,
        "latency.jitter",
        &found.approximated(controls.times.noise, "the controls' noise"),
    );
    let dispatches = controls.loads.iter().flat_map(|loads| &loads.must_hit);
    // Half of an even spread lies within half of its reach.
    let spread = |hits: &Vec<f64>| stats::quantile(hits, 0.75) - stats::quantile(hits, 0.25);
    let spreads = Vec::from_iter(dispatches.filter(|hits| !hits.is_empty()).map(spread));
    if !spreads.is_empty() {
        // A distance between quartiles is 1.35 standard deviations.
        let of_lines = stats::median(&spreads).powi(2) - (1.35 * controls.times.noise).powi(2);
        let reason = "how far the controls' hits differ from line to line";
        add_figure(
            keys,
            "latency.line_spread",
            &found.approximated(of_lines.max(0.0).sqrt(), reason),
        );
    }
}

fn add_rates(keys: &mut Keys, card: &Card) {
    let read = |name| Some(card.level(name)?.bandwidth.as_ref()?.map(|rate| rate / GIGA));
    let shared = |rate: Graded<f64>, among: u64, what: &str| {
        rate.approximated(
            rate.value / among as f64,
            format!("the card's {:.0} GB/s over its {what}", rate.value),
        )
    };
    let units = card.run.device.compute_units_or(card.target).max(1);
    let stores = card.run.level_named(L2).and_then(|level| level.write_bandwidth).zip(read(L2));
    let lanes = card.run.pad.as_ref().and_then(|pad| l1_banks(pad).zip(fastest_lanes(pad)));
    let rates = [
        ("l1", read(nearest(card)).map(|rate| shared(rate, units.into(), "compute units"))),
        ("l2", read(L2)),
        ("bank", read(L2).map(|rate| of_a_bank(card, shared(rate, card.banks.value, "banks")))),
        ("memory", read(Memory)),
        ("stores", stores.map(|(rate, found)| found.map(|_| rate / GIGA))),
        (
            "lanes",
            lanes.map(|(_, rate)| {
                card.l2.ways.approximated(rate / GIGA, "the fastest that pad saw")
            }),
        ),
    ];
    for (name, rate) in rates {
        rate.filter(|rate| rate.value >= 0.01)
            .inspect(|rate| add_figure(keys, &format!("throughput.{name}"), rate));
    }
    if let Some((banks, _)) = lanes {
        let reason = format!(
            "inferred: lanes are slowest at every multiple of {} B, where tiles are not slow",
            WORD * banks
        );
        keys.add("throughput.l1_banks", &card.l2.ways.approximated(banks, reason));
    }
}

/// Banks that follow no form were read unevenly, so each can do more than its `share`.
fn of_a_bank(card: &Card, share: Graded<f64>) -> Graded<f64> {
    let form =
        card.run.map.as_ref().and_then(|map| map.shape.as_ref()?.bank_form.as_ref()?.known());
    match form {
        Some(Form::Textbook { .. } | Form::Xor { .. }) => share,
        _ => share.approximated(
            UNEVEN * share.value,
            format!("{}, and a quarter more for uneven spreads", share.source),
        ),
    }
}

fn of_lanes(pad: &Pad) -> impl Iterator<Item = &PitchPoint> {
    pad.points.iter().filter(|point| point.access == Walk::Lane && point.pitch > 0)
}

fn fastest_lanes(pad: &Pad) -> Option<f64> {
    of_lanes(pad).map(|point| point.throughput.rate.median).reduce(f64::max)
}

/// All lanes of a wave want one bank if the pitch is a multiple of the bytes in all banks.
fn l1_banks(pad: &Pad) -> Option<u64> {
    let rule = |access| pad.rules.iter().find(|own| own.access == access).map(|own| &own.rule);
    let rule_of_lanes = rule(Walk::Lane)?.known()?;
    if rule(Walk::Tile)?.known().is_some_and(|own| own.multiple_of <= rule_of_lanes.multiple_of) {
        return None;
    }
    let mut by_power = BTreeMap::<u32, Vec<f64>>::new();
    for point in of_lanes(pad).filter(|point| point.shape == rule_of_lanes.shape) {
        by_power
            .entry(point.pitch.trailing_zeros())
            .or_default()
            .push(point.throughput.rate.median);
    }
    let rates =
        Vec::from_iter(by_power.into_iter().map(|(power, rates)| (power, stats::median(&rates))));
    let slowest = rates.last()?.1;
    let power = rates.iter().rev().take_while(|own| own.1 < AS_SLOW * slowest).last()?.0;
    Some((1 << power) / WORD).filter(|banks| (4..=128).contains(banks))
}
