//! Which compute units share an L2, and whether those L2s mirror each other's lines.

pub mod homes;
mod relay;
mod sorting;

use super::Oracle;
use crate::error::{Result, or_reason};
use crate::record::{Answer, Sharing};
use relay::{Relay, Totals};

/// So many tests across groups show even a sixty-fourth of the lines to hit.
const TESTS_ACROSS: usize = 48;

pub struct Groups {
    pub groups: Answer<Vec<Vec<u32>>>,
    pub mirrored: Answer<bool>,
    /// What an atomic takes more from another group than from its line's home.
    pub home_cycles: Option<f64>,
}

impl Groups {
    fn inconclusive(reason: &str) -> Self {
        let mirrored = Answer::inconclusive("needs the groups, which are inconclusive");
        Self { groups: Answer::inconclusive(reason), mirrored, home_cycles: None }
    }

    /// Both answers, or why one is lacking.
    pub fn sharing(&self) -> Result<Sharing, String> {
        match (self.groups.known(), self.mirrored.known()) {
            (Some(groups), Some(&is_mirrored)) => {
                Ok(Sharing { groups: groups.clone(), is_mirrored })
            }
            (None, _) => {
                Err(format!("needs the groups, which are inconclusive: {}", self.groups.reason))
            }
            (_, None) => {
                Err(format!("needs to know whether L2 is mirrored: {}", self.mirrored.reason))
            }
        }
    }
}

pub fn of(oracle: &mut Oracle) -> Result<Groups> {
    Ok(or_reason(measure(oracle))?.unwrap_or_else(|reason| Groups::inconclusive(&reason)))
}

/// What a run has `known` already, or else what is measured now.
pub fn sharing(oracle: &mut Oracle, known: Option<Sharing>) -> Result<Result<Sharing, String>> {
    known.map_or_else(|| of(oracle).map(|groups| groups.sharing()), |known| Ok(Ok(known)))
}

fn measure(oracle: &mut Oracle) -> Result<Groups> {
    oracle.begin("finding the groups", 0);
    let (units, stated) = (oracle.rig().units().count, oracle.rig().describe().compute_units);
    let relay = &mut Relay::new(oracle)?;
    let groups = sorting::sorted(relay, units)?;
    // What led to a guess is left out of the evidence for it.
    (relay.within, relay.across) = Default::default();
    sorting::confirm(relay, &groups, TESTS_ACROSS)?;
    relay.check_delay()?;
    let Relay { within, across, .. } = *relay;
    let mut reason = match units {
        1 => "kernels reach only one compute unit".to_owned(),
        _ => format!(
            "in fresh pairs of compute units, one hit on {} of the lines that the other had just loaded within a group",
            Totals::percent(within.loaded)
        ),
    };
    if groups.len() > 1 {
        reason += &format!(", and on {} across groups", Totals::percent(across.loaded));
    }
    if let Some(stated) = stated.filter(|&stated| stated > units) {
        reason += &format!("; kernels reach only {units} of the {stated} compute units");
    }
    let (mirrored, home_cycles) = match groups.len() {
        1 => (Answer::measured(false, "there is only one group"), None),
        _ => or_reason(mirrored(oracle, &groups, across))?
            .unwrap_or_else(|reason| (Answer::inconclusive(reason), None)),
    };
    Ok(Groups { groups: Answer::measured(groups, reason), mirrored, home_cycles })
}

/// A load from another group passes through the line's home, and so leaves each group its share of the lines.
fn mirrored(
    oracle: &mut Oracle,
    groups: &[Vec<u32>],
    across: Totals,
) -> Result<(Answer<bool>, Option<f64>)> {
    let seen = format!(
        "of the lines that another group has just loaded {} hit, and of other lines {}",
        Totals::percent(across.loaded),
        Totals::percent(across.unloaded)
    );
    let ((least, most), share) = (across.gain(), 1.0 / groups.len() as f64);
    if most < share / 2.0 {
        return Ok((Answer::measured(false, seen), None));
    } else if least <= 0.0 {
        return Ok((Answer::inconclusive(format!("{seen}, which decides nothing")), None));
    }
    let (cycles, unit) = (homes::confirm(oracle, groups)?, oracle.rig().describe().unit);
    let reason = format!(
        "{seen}; and from every compute unit an atomic takes about {cycles:.0} {unit} more unless its line's home is that unit's group"
    );
    Ok((Answer::measured(true, reason), Some(cycles)))
}
