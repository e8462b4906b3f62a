//! The `[operators]` tables of a device file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::cache::{Class, Target, Treatment};
use crate::error::{Error, Result};
use crate::pattern::{Kind, Operation};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OperatorTable {
    on_miss: Option<String>,
    on_hit: Option<String>,
    far_on_miss: Option<String>,
    far_on_hit: Option<String>,
    skips_l1: bool,
    skips_l2: bool,
    skips_l3: bool,
    slow_miss: u32,
}

/// How one operation behaves.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Operator {
    pub near: Treatment,
    /// Of the half of the lines whose misses cost `far_miss` more; on a mirrored L2, of a far line's copy.
    pub far: Treatment,
    /// Passes L1 by, though its bits would let it use L1.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skips_l1: bool,
    /// Served from beyond L2, even where the line is in it.
    pub skips_l2: bool,
    /// Neither served from the Infinity Cache nor kept in it.
    pub skips_l3: bool,
    /// Extra cycles on its misses.
    pub slow_miss: u32,
}

impl Operator {
    /// Of an operation that has no table.
    pub fn usual(operation: Operation, is_mirrored: bool) -> Self {
        let near = operation.kind.usual_treatment();
        Self { near, far: usual_far(operation, near, is_mirrored), ..Self::default() }
    }
}

/// An atomic is served at its line's home, which leaves a copy elsewhere stale.
fn usual_far(operation: Operation, near: Treatment, is_mirrored: bool) -> Treatment {
    if is_mirrored && operation.kind == Kind::Atomic { Treatment::DISCARD } else { near }
}

pub fn resolve(
    tables: BTreeMap<String, OperatorTable>,
    target: &'static Target,
    is_mirrored: bool,
) -> Result<BTreeMap<Operation, Operator>> {
    let mut operators = BTreeMap::new();
    for (name, table) in tables {
        let within = |error: Error| error.within(format_args!("operators.\"{name}\""));
        let operation = Operation::find(&name, target).map_err(within)?;
        let near =
            treatment(table.on_miss, table.on_hit, Operator::usual(operation, is_mirrored).near)
                .map_err(within)?;
        let far =
            treatment(table.far_on_miss, table.far_on_hit, usual_far(operation, near, is_mirrored))
                .map_err(within)?;
        let operator = Operator {
            near,
            far,
            skips_l1: table.skips_l1,
            skips_l2: table.skips_l2,
            skips_l3: table.skips_l3,
            slow_miss: table.slow_miss,
        };
        if operators.insert(operation, operator).is_some() {
            return Err(within(Error::input(format!(
                "`{operation}` has another table, under another name; keep one"
            ))));
        }
    }
    Ok(operators)
}

fn treatment(
    on_miss: Option<String>,
    on_hit: Option<String>,
    usual: Treatment,
) -> Result<Treatment> {
    let class = |given: Option<String>, usual, possible: &[Class], when| {
        let Some(given) = given else { return Ok(usual) };
        let names: Vec<String> = possible.iter().map(Class::to_string).collect();
        let spelt = given.trim().to_ascii_lowercase().replace(['_', ' '], "-");
        names.iter().position(|name| *name == spelt).map(|place| possible[place]).ok_or_else(|| {
            Error::input(format!(
                "`{given}` is nothing that happens on a {when}; use one of {}",
                names.join(", ")
            ))
        })
    };
    Ok(Treatment {
        on_miss: class(on_miss, usual.on_miss, &Class::ON_MISS, "miss")?,
        on_hit: class(on_hit, usual.on_hit, &Class::ON_HIT, "hit")?,
    })
}
