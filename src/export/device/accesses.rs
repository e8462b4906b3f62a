//! What stores and each other operation do to a line.

use super::keys::Keys;
use crate::cache::Class;
use crate::export::card::Card;
use crate::export::graded::Graded;
use crate::pattern::{Kind, Operation};
use crate::record::{Behaviour, Distance, Level, Operator, WritePolicy};

pub fn keys(card: &Card) -> Keys {
    let all = card.run.operators.iter().flat_map(|own| &own.operators);
    let all = Vec::from_iter(
        all.filter_map(|own| Some((Operation::find(&own.op, card.target).ok()?, own))),
    );
    let mut keys = of_writes(card, &all);
    let found = card.found((), "the operators");
    if let Some(ways) = card.run.operators.as_ref().and_then(|own| own.protected_ways.known()) {
        keys.add("l2.protected_ways", &found.map(|()| ways));
    }
    for (operation, operator) in all {
        add_operator(&mut keys, &found, operation, operator);
        let is_past_l1 = operator.served_by.is_some_and(|level| level != Level::L1);
        if is_past_l1 && !operation.variant.bypasses_l1(card.target) {
            keys.add(&format!("operators.\"{operation}\".skips_l1"), &found.map(|()| true));
        }
    }
    keys
}

fn of_writes(card: &Card, all: &[(Operation, &Operator)]) -> Keys {
    let (mut keys, writes) = (Keys::default(), &card.writes);
    // The simulator applies these keys to every store, and they were measured on plain ones.
    let stores =
        all.iter().filter(|own| own.0.kind == Kind::Store).flat_map(|own| &own.1.behaviours);
    let on_miss = Vec::from_iter(stores.filter_map(|own| own.on_miss.first()));
    let others = "some stores differ, so their tables below say it";
    let allocates =
        writes.allocates.value || on_miss.iter().any(|&&class| class != Class::NoAllocate);
    let fetch = on_miss.iter().any(|class| !matches!(class, Class::Partial | Class::NoAllocate));
    let is_whole = writes.sector.value == card.l2.line.value;
    keys.add_word("l2.write", &writes.policy);
    keys.add("l2.write_allocate", &writes.allocates.fitted(allocates, others));
    keys.add(
        "l2.sector",
        &writes.sector.fitted(if fetch && is_whole { 0 } else { writes.sector.value }, others),
    );
    if writes.policy.value == WritePolicy::Back {
        keys.add("l2.dirty_ways", &writes.dirty_ways);
    }
    if writes.sector.value > 0 && card.target.gcn().is_none() {
        keys.add("l2.fetches_victim", &Graded::assumed(true, "as an H200's sequences suggest"));
    }
    let stored = card.run.operators.as_ref().and_then(|own| own.writes.as_ref());
    if let Some(stored) =
        stored.filter(|_| (1..card.l2.ways.value).contains(&writes.dirty_ways.value))
    {
        keys.add("l2.cleaned_stays", &writes.dirty_ways.map(|_| !stored.cap_evicts));
    }
    keys
}

fn add_operator(keys: &mut Keys, found: &Graded<()>, operation: Operation, operator: &Operator) {
    let table = format!("operators.\"{operation}\"");
    let mut kinds = Vec::from_iter(&operator.behaviours);
    kinds.sort_by_key(|own| own.lines);
    // An L2 that is not mirrored has no far lines but in the simulator, which takes a random half.
    let is_placed =
        |own: &Behaviour| kinds.iter().filter(|other| other.lines == own.lines).count() == 1;
    let near = kinds.first().filter(|own| own.lines != Some(Distance::Far));
    // Without keys of its own, a far atomic would be served at its home.
    let far = kinds.last().filter(|_| kinds.len() > 1 || operation.kind == Kind::Atomic);
    let usual = operation.kind.usual_treatment();
    for (prefix, kind) in [("", near), ("far_", far)] {
        for (event, classes, usual) in [
            ("on_miss", kind.map(|own| &own.on_miss), usual.on_miss),
            ("on_hit", kind.map(|own| &own.on_hit), usual.on_hit),
        ] {
            let classes = classes.map_or(&[][..], Vec::as_slice);
            let class = match *classes {
                [] | [Class::Other] if prefix.is_empty() => {
                    Graded::assumed(usual, "no class of the model was found")
                }
                [] | [Class::Other] => continue,
                [first, ..] if !kind.is_some_and(|own| is_placed(own)) => {
                    found.approximated(first, "some lines behave so, and it is not known which")
                }
                [only] => found.map(|()| only),
                [first, ..] => found
                    .approximated(first, "the first of the classes that the policy makes alike"),
            };
            keys.add_word(&format!("{table}.{prefix}{event}"), &class);
        }
    }
}
