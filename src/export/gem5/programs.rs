//! The `emit` command that writes programs for an exported cache.

use super::shape::Shape;
use crate::export::card::Card;

pub fn command(card: &Card, shape: &Shape, limits: &mut Vec<String>) -> String {
    let (target, variant) = target(card.target.name, limits);
    format!(
        "setclash emit --standalone --file sequences.txt --out programs --target {target} --variant {variant} --size {0} --ways {1} --banks {2} --line {3} --interleave {3}",
        shape.size.value, shape.ways.value, shape.banks.value, shape.line.value
    )
}

/// The nearest target that gem5 offers, and the bit with which its loads pass L1 by.
fn target(target: &str, limits: &mut Vec<String>) -> (&'static str, &'static str) {
    let nearest = match target {
        "gfx908" => "gfx908",
        "gfx90a" => "gfx90a",
        "gfx942" | "gfx950" => "gfx942",
        _ => "gfx900",
    };
    if nearest != target {
        limits.push(format!("gem5 has no {target}, so programs for it are built for {nearest}."));
    }
    limits.push(match nearest {
        "gfx900" => "apu_se.py runs gfx900 only with --dgpu --gfx-version=gfx900.".to_owned(),
        _ => format!("Only full-system mode runs {nearest}; apu_se.py takes gfx900 and gfx902."),
    });
    if nearest != "gfx942" {
        return (nearest, "glc");
    }
    limits.push("gem5 ignores sc1, which is the variant `l2` on gfx942, so L1 would serve those loads. Programs for it use sc0.".to_owned());
    (nearest, "sc0")
}
