//! Inferring a cache's structure from timings. An answer is measured only once fresh measurements
//! have confirmed it; a confident wrong answer is worse than none.

use super::page_scan::{self, PageScan};
use super::{mapping, policy, sets};
use crate::cache::Geometry;
use crate::error::{ErrorKind, Result, or_reason};
use crate::instrument::cpu::CpuOracle;
use crate::instrument::structure::{self, Structure, Ways};
use crate::instrument::{AnyOracle, Oracle, Search, banks, census, groups};
use crate::record::{Answer, FoundSet, Map, NOT_ASKED, Probe, UNREACHED};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Property {
    Ways,
    Line,
    Sets,
    Policy,
    Mapping,
    Banks,
    Groups,
}

/// L1 has no banks that a load could tell, and no compute unit shares its own.
pub const OF_L1: [Property; 5] =
    [Property::Ways, Property::Line, Property::Sets, Property::Policy, Property::Mapping];

/// What is known of `properties` before anything is measured.
pub fn blank(nominal: Geometry, properties: &[Property]) -> Probe {
    let mut probe = Probe {
        ways: Answer::inconclusive(UNREACHED),
        line: Answer::assumed(nominal.line, "not asked; the nominal figure"),
        sets: Answer::assumed(nominal.sets(), "not asked; from the nominal figures"),
        ..Probe::inconclusive(NOT_ASKED)
    };
    give_up(&mut probe, properties, UNREACHED);
    probe
}

/// Fills in a [`blank`] probe answer by answer, but for what [`count`] adds. So it holds what was
/// known when an error came. Returns the sets that it found.
pub fn run(
    oracle: &mut AnyOracle,
    properties: &[Property],
    probe: &mut Probe,
) -> Result<Vec<FoundSet>> {
    match oracle {
        AnyOracle::Gpu(oracle) => {
            let found = of_gpu(oracle, properties, probe)?;
            if properties.contains(&Property::Groups) {
                let own = groups::of(oracle)?;
                (probe.groups, probe.mirrored) = (Some(own.groups), Some(own.mirrored));
                probe.evidence.home_cycles = own.home_cycles;
            }
            Ok(found)
        }
        AnyOracle::Cpu(oracle) => {
            give_up(
                probe,
                properties,
                "needs single loads to be timed, which a CPU's clock cannot do",
            );
            cpu_ways(oracle, probe)
        }
    }
}

/// Gives a probe of L2 the same of L1.
pub fn add_l1(oracle: &mut Oracle, probe: &mut Probe) -> Result<()> {
    let l1 = probe.l1.insert(Probe::inconclusive(UNREACHED).into());
    l1.banks.reason = NOT_ASKED.to_owned();
    match oracle.on_l1(|oracle| of_gpu(oracle, &OF_L1, l1)) {
        // Those of L2 are others, and stand.
        Err(error) if error.kind() == ErrorKind::Controls => {
            **l1 = Probe::inconclusive(&error.to_string())
        }
        outcome => _ = outcome?,
    }
    Ok(())
}

/// Gives `probe` the banks of `map`, and its sets unless a formula has counted others.
pub fn adopt(probe: &mut Probe, map: &mut Map) {
    probe.banks = map.banks.clone();
    match (probe.sets.known(), map.sets.known()) {
        (None, None) => probe.sets.reason += &format!("; as for a census, {}", map.sets.reason),
        (None, Some(_)) => probe.sets = map.sets.clone(),
        (Some(one), Some(other)) if one != other => {
            let reason = format!("the mapping's formula gives {one} sets, and a census {other}");
            (probe.sets, map.sets) = (Answer::inconclusive(&reason), Answer::inconclusive(&reason));
        }
        (Some(_), _) => {}
    }
}

/// Counts the banks, and the sets if no formula has. With a `span` it puts that much in `map` on the way.
/// `found` are the sets that the probe found, if it ran in this allocation.
pub fn count(
    oracle: &mut Oracle,
    properties: &[Property],
    probe: &mut Probe,
    found: &[FoundSet],
    span: u64,
    map: &mut Option<Map>,
) -> Result<()> {
    let [sets, banks] = [Property::Sets, Property::Banks].map(|asked| properties.contains(&asked));
    if oracle.subject().is_l1() {
        return Ok(());
    }
    let Some(&line) = probe.line.known() else {
        if banks && probe.ways.known().is_some() {
            probe.banks = Answer::inconclusive(structure::NEEDS_LINE);
        }
        *map = (span > 0).then(|| Map::inconclusive(span, &probe.banks.reason)).or(map.take());
        return Ok(());
    };
    if span > 0 || sets && probe.sets.known().is_none() {
        let wanted = census::Wanted { span, skips_banks: !banks, further: &[] };
        let set = found.first().map_or(Vec::new(), |set| set.offsets.clone());
        let structure = Structure { ways: probe.ways.clone(), line: probe.line.clone(), set };
        let mut counted = census::of(oracle, &structure, wanted)?.map;
        adopt(probe, &mut counted);
        *map = (span > 0).then_some(counted).or(map.take());
    }
    if banks && probe.banks.known().is_none() {
        probe.banks = banks::of_lines(oracle, line)?.0;
    }
    Ok(())
}

fn of_gpu(
    oracle: &mut Oracle,
    properties: &[Property],
    probe: &mut Probe,
) -> Result<Vec<FoundSet>> {
    let asked = |property| properties.contains(&property);
    probe.evidence.histogram = oracle.histogram().into();
    probe.evidence.buffer = Some(oracle.buffer());
    if properties == [Property::Groups] {
        probe.ways = Answer::inconclusive(NOT_ASKED);
        return Ok(Vec::new());
    }
    let search = &mut Search::new(oracle);
    let Ways { answer, mut found, cliff } = structure::ways(search)?;
    (probe.ways, probe.evidence.cliff) = (answer, cliff);
    if probe.ways.known().is_none() {
        give_up(probe, properties, structure::NEEDS_WAYS);
        return Ok(found);
    }
    let placement = Vec::from_iter(
        [Property::Sets, Property::Mapping].into_iter().filter(|&property| asked(property)),
    );
    if asked(Property::Line) || asked(Property::Banks) || !placement.is_empty() {
        (probe.line, probe.fetch) = structure::line(search, &found)?;
    }
    if asked(Property::Policy) {
        probe.policy = policy::infer(search, &mut found[0], &mut probe.evidence)?;
    }
    let Some(&line) = probe.line.known().filter(|_| !placement.is_empty()) else {
        give_up(probe, &placement, structure::NEEDS_LINE);
        return Ok(found);
    };
    search.oracle.begin("fitting a mapping", 0);
    let mut scans =
        Vec::from_iter(found.iter().map(|_| PageScan::new(page_scan::shuffled_pages(search))));
    let mut mapping = probe.mapping.clone();
    for extent in [page_scan::BRIEF, page_scan::THOROUGH] {
        for (scan, set) in scans.iter_mut().zip(&found) {
            scan.extend(search, set, line, extent)?;
        }
        mapping = mapping::infer(&scans, line, search.oracle.subject().page(), &mut probe.evidence);
        if mapping.known().is_some() {
            break;
        }
    }
    if mapping.known().is_some() && !mapping::holds_across_pages(search, &found[0], line)? {
        mapping = Answer::inconclusive(
            "the pages that were scanned fit an XOR mapping, but lines of one set do not stay together when the same address bits are flipped in all",
        );
    }
    probe.mapping = mapping;
    if asked(Property::Sets) {
        probe.sets = sets::infer(search, &found[0], &scans, line, probe.mapping.known())?;
    }
    // Without a formula many pages were scanned, and whoever wants more lines need not search again.
    if probe.mapping.known().is_none() {
        scans.iter().zip(&mut found).for_each(|(scan, set)| scan.add_to(set, line));
    }
    Ok(found)
}

fn give_up(probe: &mut Probe, properties: &[Property], reason: &str) {
    for property in properties {
        match property {
            Property::Ways => {}
            Property::Line => probe.line = Answer::inconclusive(reason),
            Property::Sets => probe.sets = Answer::inconclusive(reason),
            Property::Banks => probe.banks = Answer::inconclusive(reason),
            Property::Policy => probe.policy = Answer::inconclusive(reason),
            Property::Mapping => probe.mapping = Answer::inconclusive(reason),
            Property::Groups => {
                probe.groups = Some(Answer::inconclusive(reason));
                probe.mirrored = Some(Answer::inconclusive(reason));
            }
        }
    }
}

fn cpu_ways(oracle: &mut CpuOracle, probe: &mut Probe) -> Result<Vec<FoundSet>> {
    match or_reason(oracle.find_set(|_| 0))? {
        Ok((set, curve)) => {
            let reason = format!(
                "L1d latency steps up at {} lines, at two strides; in some order {} lines fit, and in none do more",
                set.ways + 1,
                set.ways
            );
            (probe.ways, probe.evidence.cliff) = (Answer::measured(set.ways, reason), curve);
            Ok(vec![set])
        }
        Err(reason) => {
            probe.ways = Answer::inconclusive(reason);
            Ok(Vec::new())
        }
    }
}
