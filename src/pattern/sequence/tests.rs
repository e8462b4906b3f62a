use proptest::prelude::*;

use super::*;

fn written_out(text: &str) -> String {
    Sequence::parse(text).unwrap().to_string()
}

#[test]
fn marks_choose_what_counts() {
    let marked = Sequence::parse("A B, a A?  # 1 hit, surely").unwrap();
    assert_eq!(Vec::from_iter(marked.accesses().map(|access| access.line)), [0, 1, 2, 0]);
    assert_eq!(Vec::from_iter(marked.counted()), [false, false, false, true]);
    assert_eq!(marked.check, Some(Check { accesses: None, hits: 1 }));
    let unmarked = Sequence::parse("c_0;c_1\tc_0 # 3 lines").unwrap();
    assert_eq!((Vec::from_iter(unmarked.counted()), unmarked.check), (vec![true; 3], None));
}

#[test]
fn ranges_repeats_and_operations_are_written_out() {
    assert_eq!(
        written_out("c8..c10 c_2..c_1:SLC+glc? d09..d10"),
        "c8 c9 c10 c_2:glc+slc? c_1:glc+slc? d09 d10"
    );
    assert_eq!(written_out("(A(B)2)2 <WBINVL1>"), "A B B A B B <invalidate-l1>");
    assert_eq!(
        written_out("A+0x20:store+glc A+8! A:l2 A:L2::evict_first A:L1::no_allocate"),
        "A+32:store+glc A+8:discard A:l2 A:evict-first A:l1-no-allocate"
    );
}

#[test]
fn what_cannot_be_meant_is_refused_by_name() {
    for (text, named) in [
        ("A <wbinvd>", "nanoBench"),
        ("@ A?", "CacheQuery's `@`"),
        ("A [B C]", "CacheQuery's brackets"),
        ("A+2", "multiple of 4"),
        ("A+glc", "`A:glc`"),
        ("A:gcl", "unknown operation `gcl`"),
        ("A:store?", "no load"),
        ("(A B", "never closed"),
        ("A)2", "no `(`"),
        ("(A B)", "repeats"),
        ("a0..b3", "no range"),
        ("<wbinvl1>", "empty"),
        ("((A)2000)2000000000000", "limit of 2048"),
        ("c0..c99999999999", "limit of 2048"),
    ] {
        let refusal = Sequence::parse(text).unwrap_err().to_string();
        assert!(refusal.contains(named), "{text}: {refusal}");
    }
}

#[test]
fn a_count_above_a_sequence_is_its_check_however_the_file_was_saved() {
    for above in [
        "# 3 accesses, 1 hit\n",
        "\"# 3 Accesses, 1 hits\";;\n;;\n",
        "# 3 accesss\t1 hit\n# the short one\n",
    ] {
        let file = Sequences::of_file(&format!("# title\n{above}A B A\nB\n")).unwrap();
        let checks = Vec::from_iter(file.all.iter().map(|sequence| sequence.check));
        assert_eq!(
            (checks, file.warnings),
            (vec![Some(Check { accesses: Some(3), hits: 1 }), None], vec![])
        );
    }
    let stray =
        Sequences::of_file("# 2 hits\n# 1 hit\nwbinvl1 _ _\n# 0 hits").unwrap().warnings.join("\n");
    assert!(
        ["line 1", "line 4", "`<wbinvl1>`", "wildcard"].iter().all(|part| stray.contains(part)),
        "{stray}"
    );
}

#[test]
fn addresses_and_loose_bits_are_names_with_a_warning() {
    let warnings = |text| Sequences::of_line(text).unwrap().warnings.join("\n");
    for (text, start) in [
        ("0x1000 0x1004 0x1008", "`0x1000` and its like are names, not addresses"),
        ("4096 4100 4096", "`4100` and its like are names"),
        ("A:sc0 sc1 A", "`sc1` is taken for a line's name"),
        ("A:th:TH_LOAD_NT scope:SCOPE_DEV", "`scope` is taken"),
    ] {
        assert!(warnings(text).starts_with(start), "{text}: {}", warnings(text));
    }
    for text in ["7 0 1 2 0 4", "4 4", "ca cb cg", "A:.cg B:store.wt l2"] {
        assert_eq!(warnings(text), "", "{text}");
    }
}

#[test]
fn a_file_names_its_bad_line() {
    assert_eq!(Sequences::of_file("# title\n\nA A\n,,,\nB # 0 Hits\n").unwrap().all.len(), 2);
    for (text, start) in
        [("A\n\nA ? B", "line 3: `?`"), ("# 2 hits\nA A # 1 hit", "line 2: its comment")]
    {
        let message = Sequences::of_file(text).err().unwrap().to_string();
        assert!(message.starts_with(start), "{message}");
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(512))]

    #[test]
    fn what_parses_prints_back(text in "([ABc_1?, é!()28]|\\+8|:store|:glc|\\.\\.|<wbinvl1>){0,12}") {
        if let Ok(sequence) = Sequence::parse(&text) {
            prop_assert_eq!(Sequence::parse(&sequence.to_string()).unwrap(), sequence);
        }
    }
}

#[test]
fn a_file_is_limited_by_what_it_comes_to() {
    let refusal = |text: String| Sequences::of_file(&text).err().unwrap().to_string();
    assert!(Sequences::of_file(&"A\n".repeat(20_000)).is_ok());
    assert!(refusal("A\n".repeat(20_001)).starts_with("line 20001: the file is over the limit"));
    // Each line comes to just under half a MiB.
    assert!(refusal(format!("({})2048\n", "x".repeat(255)).repeat(99)).starts_with("line 9: "));
    assert!(refusal("x".repeat(257)).contains("limit of 256 characters"));
}
