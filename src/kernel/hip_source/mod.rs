//! HIP source for use outside setclash: the `ldcg.h` header, and one program for a sequence.

mod standalone;

pub use standalone::Standalone;

use super::Variant;
use super::gcn::dialect::Dialect;
use super::gcn::operation::modifiers;
use super::template::fill;
use crate::cache::TARGETS;
use crate::pattern::Operation;

pub const HEADER_NAME: &str = "ldcg.h";

/// Each modifier's value in the cache-policy operand of LLVM's buffer intrinsics.
const POLICY_BITS: [(&str, u32); 4] = [("glc", 1), ("dlc", 4), ("sc1", 16), ("dev", 16)];

pub fn header() -> String {
    // Targets that spell everything alike share a branch.
    let mut branches: Vec<(Vec<String>, String)> = Vec::new();
    for target in &TARGETS {
        let Some(isa) = target.gcn() else { continue };
        let definitions = definitions(Variant::l2(target), Dialect::of(isa.generation));
        let test = format!("defined(__{}__)", target.name);
        match branches.iter_mut().find(|branch| branch.1 == definitions) {
            Some((tests, _)) => tests.push(test),
            None => branches.push((vec![test], definitions)),
        }
    }
    let branch = |(tests, definitions): &(Vec<String>, String)| {
        let rows = Vec::from_iter(tests.chunks(4).map(|row| row.join(" || ")));
        format!("#elif {}\n{definitions}", rows.join(" || \\\n    "))
    };
    fill(include_str!("ldcg.h"), &[("targets", branches.iter().map(branch).collect())])
}

fn definitions(variant: Variant, dialect: &Dialect) -> String {
    let bits = modifiers(Operation::load(variant), dialect);
    let policy: u32 = POLICY_BITS.iter().filter(|bit| variant.has(bit.0)).map(|bit| bit.1).sum();
    let Dialect { load, flat_load, loads_done, loads_and_lds_done, buffer_format, .. } = dialect;
    format!(
        r#"#define SETCLASH_LDCG_BITS "{bits}"
#define SETCLASH_LDCG_GLOBAL "{load} %0, %1, off " SETCLASH_LDCG_BITS "\n\t{loads_done}"
#define SETCLASH_LDCG_FLAT "{flat_load} %0, %1 " SETCLASH_LDCG_BITS "\n\t{loads_and_lds_done}"
#define SETCLASH_LDCG_POLICY {policy}
#define SETCLASH_LDCG_FORMAT {buffer_format:#010x}
"#
    )
}
