//! The instructions of one operation, for the kernels and for inline assembly in HIP.

use super::dialect::Dialect;
use crate::pattern::{Kind, Operation};

/// How the text names its registers.
pub struct Operands {
    pub address: &'static str,
    pub loaded: &'static str,
    pub stored: &'static str,
    /// What an atomic adds.
    pub added: &'static str,
    /// The old value, for an atomic whose bits ask for it.
    pub returned: &'static str,
}

/// The values of gfx12's `scope:`. All others belong to `th:`.
const SCOPES: [&str; 3] = ["se", "dev", "sys"];

/// What starts `operation`, and the waits after which it is complete.
pub fn instructions(operation: Operation, dialect: &Dialect, operands: &Operands) -> [String; 2] {
    let Operands { address, loaded, stored, added, returned } = operands;
    let Dialect { load, store, atomic_add, loads_done, stores_done, .. } = dialect;
    let returns = operation.variant.bits().any(|bit| matches!(bit, "glc" | "sc0" | "return"));
    let (access, done) = match operation.kind {
        Kind::Load => (format!("{load} {loaded}, {address}, off"), loads_done),
        Kind::Store => (format!("{store} {address}, {stored}, off"), stores_done),
        Kind::Atomic if returns => {
            (format!("{atomic_add} {returned}, {address}, {added}, off"), loads_done)
        }
        Kind::Atomic => (format!("{atomic_add} {address}, {added}, off"), stores_done),
        Kind::InvalidateL1 => (dialect.invalidate_l1.to_owned(), &dialect.invalidation_done),
        kind @ (Kind::Prefetch | Kind::Discard | Kind::Release) => {
            unreachable!("no AMD target's table has {kind}")
        }
    };
    [
        format!("{access} {}", modifiers(operation, dialect)).trim_end().to_owned(),
        (*done).to_owned(),
    ]
}

/// As the assembler spells them: `glc slc`, or `th:TH_LOAD_NT scope:SCOPE_DEV`.
pub fn modifiers(Operation { kind, variant }: Operation, dialect: &Dialect) -> String {
    if !dialect.has_fields {
        return Vec::from_iter(variant.bits()).join(" ");
    }
    let (scope, hints): (Vec<_>, Vec<_>) = variant.bits().partition(|bit| SCOPES.contains(bit));
    let hint = match (&hints[..], &scope[..]) {
        // The same encoding, which LLVM takes only under this name at system scope.
        (["lu" | "wb"], ["sys"]) => "bypass".to_owned(),
        _ => hints.join("-"),
    };
    let field =
        |name: &str, value: String| format!("{name}:{}", value.replace('-', "_").to_uppercase());
    let hint = (!hint.is_empty()).then(|| field("th", format!("th-{kind}-{hint}")));
    let scope = scope.first().map(|scope| field("scope", format!("scope-{scope}")));
    Vec::from_iter(hint.into_iter().chain(scope)).join(" ")
}
