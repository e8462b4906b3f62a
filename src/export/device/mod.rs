//! A card as a device file for setclash's own simulator.

mod accesses;
mod keys;
mod placement;
mod speeds;

use std::path::Path;

use serde::Serialize;

use super::card::{Cache, Card};
use super::graded::Graded;
use super::needs;
use crate::cache::Policy;
use crate::device;
use crate::error::Result;
use crate::record::{LevelName, Run};
use crate::report::wording::{printable, series};
use keys::Keys;

pub const FILE: &str = "device.toml";
const USE: &str =
    "Whatever runs on this file is simulated. A key that is not here has the simulator's default.";

#[derive(Serialize)]
pub struct DeviceFile {
    options: Keys,
    #[serde(skip)]
    pub text: String,
}

impl DeviceFile {
    /// `map` is the folder of the run's `map.csv`, if it has one.
    pub fn new(run: &Run, map: Option<&Path>) -> Result<Self> {
        let card = Card::with_shape(run)?;
        let with = |placement: Keys| {
            let mut options = shape(&card);
            for more in [placement, near_caches(&card), speeds::keys(&card), accesses::keys(&card)]
            {
                options.append(more);
            }
            let heading = card.heading("A device file").into_iter().chain([USE.to_owned()]);
            let heading =
                String::from_iter(heading.map(|line| format!("# {}\n", printable(&line))));
            let text = heading + &options.text();
            device::check_device_file(&text, map.unwrap_or(Path::new("")))
                .map(|()| Self { options, text })
        };
        let lack = match map.map(|_| with(placement::by_map(&card))) {
            Some(Ok(file)) => return Ok(file),
            // Such as a map whose span lacks some sets.
            Some(Err(_)) => "the simulator cannot take the run's map.csv",
            None => "the run has no map.csv",
        };
        with(placement::by_form(&card, lack))
            .map_err(|error| needs::refusal(&format!("the simulator cannot be that card: {error}")))
    }
}

fn shape(card: &Card) -> Keys {
    let (mut keys, device) = (Keys::default(), &card.run.device);
    let reported = |value| Graded::assumed(value, "as the driver reports it");
    keys.add_word("target", &Graded::assumed(card.target.name, "as the driver reports it"));
    keys.add("reported_size", &reported(device.l2.size.value));
    let groups = card.run.probe.as_ref().and_then(|probe| probe.groups.as_ref()?.known());
    match groups {
        Some(groups) => keys.add("compute_units", &card.groups.map(|_| groups.concat().len())),
        None => keys.add("compute_units", &reported(device.compute_units_or(card.target).into())),
    }
    add_cache(&mut keys, "l2", &card.l2);
    keys.add("l2.fetch", &card.l2.fetch);
    match groups.filter(|groups| groups.len() > 1) {
        Some(groups) => keys.add("l2.groups", &card.groups.map(|_| format!("{groups:?}"))),
        None => keys.add("l2.groups", &card.groups),
    }
    keys.add("l2.mirrored", &card.mirrored);
    keys
}

fn add_cache(keys: &mut Keys, table: &str, cache: &Cache) {
    keys.add(&format!("{table}.size"), &cache.size);
    keys.add(&format!("{table}.ways"), &cache.ways);
    keys.add(&format!("{table}.line"), &cache.line);
    let policy: Graded<Policy> = match cache.policies.value[..] {
        [only] => cache.policies.map(|_| only),
        ref all => cache
            .policies
            .approximated(all[0], format!("no sequence told {} apart", series(all, "and"))),
    };
    keys.add_word(&format!("{table}.policy"), &policy);
}

/// L1, and the levels that have only a size.
fn near_caches(card: &Card) -> Keys {
    let (mut keys, l1, run) = (Keys::default(), &card.l1, card.run);
    let range = |name| Some((card.level(name)?, run.level_named(name)?.size?));
    // A toy L2 may be smaller than the L1 that is assumed.
    if l1.size.value <= card.l2.size.value {
        add_cache(&mut keys, "l1", l1);
        keys.append(placement::of_l1(card));
    }
    if let Some((level, size)) = range(LevelName::L1) {
        if card.level(LevelName::L0).is_some() {
            let bytes = size.low.max(1).next_power_of_two().min(card.l2.size.value);
            keys.add("gl1.size", &level.latency.approximated(bytes, "its least size, rounded up"));
        } else if run.device.shared_memory.is_some()
            && (l1.line.value..l1.size.value).contains(&size.low)
        {
            let reason = "L1's least size; shared memory takes the rest";
            keys.add(
                "l1.most_lines",
                &level.latency.approximated(size.low / l1.line.value, reason),
            );
        }
    }
    if let Some(l3) = &run.device.l3 {
        keys.add("l3.size", &Graded::assumed(l3.value, &l3.source));
    }
    keys
}
