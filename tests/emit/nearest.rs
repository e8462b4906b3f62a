//! What a refusal names as the nearest, held against the manual's table of CUDA's operators.

use crate::targets::bits_of;
use crate::tools::{emit, stderr};

const OPERATORS: &str = include_str!("../../docs/cache-operators.md");
const TARGETS: &str = include_str!("../../docs/targets.md");
const PROVISO: &str = ", on uncached memory";

/// The cells of the table whose headings start with `start`, the headings first.
fn table(page: &'static str, start: &str) -> Vec<Vec<&'static str>> {
    let lines = page.lines().skip_while(|line| !line.starts_with(start));
    let rows = lines.take_while(|line| line.starts_with('|')).filter(|row| !row.contains("---"));
    rows.map(|row| row.trim_matches('|').split('|').map(str::trim).collect()).collect()
}

/// The bits in a cell, as it spells them.
fn spelling(cell: &str) -> &str {
    cell.split('`').nth(1).unwrap_or("plain")
}

/// And as setclash prints them.
fn printed(cell: &str) -> String {
    let words = spelling(cell).trim_start_matches('.').split(' ');
    Vec::from_iter(words.map(|word| bits_of(word).unwrap_or(word.to_owned()))).join("+")
}

/// Why `target` refuses a load or a store with these bits, if it does.
fn refusal(target: &str, is_store: bool, bits: &str) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let store = format!("A:store+{}", bits.replace(' ', "+"));
    let asked = if is_store { ["--standalone", &store] } else { ["--variant", bits] };
    let outcome = emit(folder.path(), &["--target", target, asked[0], asked[1]]);
    (!outcome.get_output().status.success()).then(|| stderr(&outcome))
}

/// Any spelling in a row of the table leads to the cell of `target`.
fn check_row(row: &[&str], target: &str, cell: &str) {
    let is_store = row[1].starts_with("`__st");
    assert_eq!(refusal(target, is_store, spelling(cell)), None, "{cell} on {target}");
    let own = if is_store { format!("store+{}", printed(cell)) } else { printed(cell) };
    let proviso = if cell.ends_with(PROVISO) { PROVISO } else { "" };
    let others = row[3..].iter().filter(|cell| cell.contains('`') && !cell.ends_with(PROVISO));
    for bits in others.chain([&row[0]]).map(|cell| spelling(cell)) {
        let Some(refusal) = refusal(target, is_store, bits) else { continue };
        let advice = refusal.split_once("the nearest there is ").map_or("", |parts| parts.1);
        let advice = advice.split(", and here use").next().unwrap().trim_end();
        let right = [format!("`{own}`{proviso}"), format!("`l2` ({own}){proviso}")];
        assert!(
            right.iter().any(|right| right == advice),
            "{bits} on {target} is {cell}: {refusal}"
        );
    }
}

#[test]
fn on_every_target_the_nearest_is_the_manuals() {
    let (operators, proven) =
        (table(OPERATORS, "| PTX | CUDA"), table(TARGETS, "| Target | Cards"));
    let targets = Vec::from_iter(proven[1..].iter().flat_map(|row| row[0].split(", ")));
    assert_eq!((operators.len(), targets.len()), (1 + 6, 18));
    for (nth, row) in operators.iter().enumerate().skip(1) {
        for target in &targets {
            let serves = |heading: &&str| heading.split(", ").any(|name| target.starts_with(name));
            let column = operators[0].iter().position(serves).unwrap();
            let has_none = row[column].starts_with("none");
            check_row(row, target, operators[nth - usize::from(has_none)][column]);
        }
        // `--standalone`, the way to ask for a store here, is for AMD.
        if row[1].starts_with("`__ld") {
            check_row(row, "sm_90", row[0]);
        }
    }
}
