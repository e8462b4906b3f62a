//! Replacement policies by the names of gem5's classes.

use crate::cache::Policy;
use crate::export::card::Cache;
use crate::export::graded::Graded;
use crate::export::setting::Setting;
use crate::report::wording::series;

/// How gem5 24.0 departs from a policy: its TCC touches each line that it fills.
pub fn touch_on_fill(policy: Policy) -> Option<String> {
    let effect = match policy {
        Policy::Lip => "turns LIP into LRU",
        Policy::Rrip => "makes RRIP insert at 1, not 2",
        Policy::SecondChance => "gives every new line its second chance",
        _ => return None,
    };
    Some(format!(
        "gem5 24.0's TCC touches each line that it fills, which {effect}; gem5/gem5#1564 mends that"
    ))
}

/// The policy of gem5's that is or comes nearest to `policy`, and its class.
fn nearest(policy: Policy) -> (Policy, &'static str) {
    match policy {
        Policy::Lru | Policy::Slru | Policy::SlruExpiring => (Policy::Lru, "LRURP"),
        Policy::Fifo => (Policy::Fifo, "FIFORP"),
        Policy::Mru => (Policy::Mru, "MRURP"),
        Policy::Lfu => (Policy::Lfu, "LFURP"),
        Policy::Lip | Policy::LipClassroom => (Policy::Lip, "LIPRP"),
        Policy::Bip => (Policy::Bip, "BIPRP"),
        Policy::Nru | Policy::BitPlru => (Policy::Nru, "NRURP"),
        Policy::Rrip => (Policy::Rrip, "RRIPRP"),
        Policy::Brrip => (Policy::Brrip, "BRRIPRP"),
        Policy::SecondChance | Policy::SecondChanceClassroom => {
            (Policy::SecondChance, "SecondChanceRP")
        }
        Policy::TreePlru => (Policy::TreePlru, "TreePLRURP"),
        Policy::Random => (Policy::Random, "RandomRP"),
    }
}

/// The option `name` for the `cache` at `level`. Absent where gem5's default stands.
pub fn option(
    name: &'static str,
    level: &str,
    cache: &Cache,
    limits: &mut Vec<String>,
) -> Option<Setting> {
    let Some(policies) = cache.policies.found() else {
        if !cache.ways.value.is_power_of_two() {
            let source = "not determined; the default, tree-PLRU, is for a power of two of ways";
            return Some(Setting::new(name, &Graded::assumed("LRURP", source)));
        }
        limits.push(format!(
            "{level}'s policy was not determined, so gem5's default, TreePLRURP, is assumed."
        ));
        return None;
    };
    let names = series(policies, "or");
    let exact = policies.iter().find(|&&policy| nearest(policy).0 == policy);
    let (policy, class) = nearest(*exact.or(policies.first())?);
    if exact.is_some() && policies.len() > 1 {
        limits.push(format!(
            "{level}'s policy is {names}: no sequence told them apart, and {policy} stands for them."
        ));
    }
    if matches!(policy, Policy::Bip | Policy::Brrip | Policy::Random) {
        limits.push(format!("{name} takes {class} only after gem5 24.0."));
    }
    limits.extend(touch_on_fill(policy).filter(|_| level == "L2").map(|limit| limit + "."));
    let class = match exact {
        Some(_) => cache.policies.map(|_| class),
        None => cache.policies.approximated(class, format!("gem5 has no {names}")),
    };
    Some(Setting::new(name, &class))
}
