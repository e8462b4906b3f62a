//! ncu's pages, terminal output, and files that hold no pair of hits and misses.

use super::*;

pub const NCU_TERMINAL: &str = include_str!("ncu_terminal.txt");

pub const V2_TERMINAL: &str = "\
ROCProfilerV2: Collecting the following counters:
step 1 Dispatch_ID(4), GPU_ID(2), Process_ID(9), Kernel_Name(\"k<(int)1>(a, b)\"), TCC_HIT_sum(30.000000), TCC_MISS_sum(10.000000)
done (exit 0)
";

pub const PASTED: &str = "\
Section: Memory Workload Analysis
L1/TEX Hit Rate                        %        7.25
L2 Hit Rate                            %       33.50
Section: Command line profiler metrics
lts__t_sectors_lookup_hit.sum     sector       1,000
lts__t_sectors_lookup_miss.sum    sector       3,000
Section: Memory Workload Analysis
L2 Hit Rate                            %  (!) 104.75
";

pub const DETAILS: &str = r#""ID","Host Name","Kernel Name","Body Item Label","Metric Name","Metric Unit","Metric Value","Rule Name","Rule Description"
"0","h","walk","","L1/TEX Hit Rate","%","7.25",
"0","h","walk","","","","","Advice","Too slow, by ""far"".
See the guide."
    The system has no NVLink.
"GPU ID","GPU Name","CPU Affinity"
"0","A card","0-15"
"0","h","walk","","L2 Hit Rate","%","55.68",
"0","h","walk","Chart","lts__t_sector_hit_rate.pct","%","55.68",
"#;

/// Each dispatch as `kernel percentage metrics`.
fn rates(text: impl AsRef<[u8]>) -> Vec<String> {
    let metrics = |one: &Dispatch| one.metrics().join(" ").replace("lts__t_", "");
    let all = percentages(&text).into_iter().zip(parse(text).unwrap().dispatches);
    all.map(|(rate, one)| format!("{rate} {}", metrics(&one))).collect()
}

/// A raw page of one kernel. Names are given without `lts__t_`.
fn raw(values: &[(&str, &str)]) -> String {
    let (names, values): (String, String) = values
        .iter()
        .map(|(name, value)| (format!(",lts__t_{name}"), format!(",\"{value}\"")))
        .unzip();
    format!("ID,Host Name,Kernel Name{names}\n0,h,k{values}\n")
}

#[test]
fn details_are_read_past_rules_and_other_tables() {
    assert_eq!(rates(DETAILS), ["walk 55.68 sector_hit_rate.pct"]);
    assert_eq!(parse(DETAILS).unwrap().notes, [""; 0]);
    assert_refused(DETAILS.replace("\"7.25\"", "7,25"), &["line 2", "without quotes"]);
    assert_refused(DETAILS.replace(",\"%\",\"7.25\",", ""), &["line 2", "cut short"]);
}

#[test]
fn terminal_output_gives_what_the_tables_do() {
    let expected = [
        "walk(int *, int) 55.68 sector_hit_rate.pct",
        "old(float*) 25.00 sectors_lookup_hit.sum sectors_lookup_miss.sum",
    ];
    let german: String = NCU_TERMINAL
        .replace("1,000", "1.000")
        .replace("3,000", "3.000")
        .replace(".68", ",68")
        .replace(".43", ",43")
        .replace(".50", ",50");
    for text in [NCU_TERMINAL, &german, &NCU_TERMINAL.replace(",000", " 000")] {
        assert_eq!(rates(text), expected);
    }
    assert_eq!(parse(NCU_TERMINAL).unwrap().dispatches[0].place.agent, "1");
    assert_eq!(rates(V2_TERMINAL), ["k<(int)1>(a, b) 75.00 TCC_HIT_sum TCC_MISS_sum"]);
    assert_refused(V2_TERMINAL.replace("10.000000)", "1"), &["line 2", "cut short"]);
}

#[test]
fn pasted_tables_are_a_dispatch_until_a_section_or_a_metric_comes_again() {
    assert_eq!(percentages(PASTED), ["(unnamed) 25.00", "(unnamed) 104.75"]);
    let named = format!("k (1, 1, 1)x(1, 1, 1), Context 1, Stream 7\n{PASTED}");
    assert_eq!(percentages(named), ["k 25.00", "(unnamed) 104.75"]);
    assert_eq!(percentages("L2 Hit Rate % 5\n".repeat(2)), ["(unnamed) 5.00"; 2]);
    let apart = "Section: A\nlts__t_sectors_lookup_hit.sum sector 1\nSection: A\nlts__t_sectors_lookup_miss.sum sector 2\n";
    assert_eq!(counts(&parse(apart).unwrap()), ["(unnamed) 1/-", "(unnamed) -/2"]);
    let summary =
        "L2 Hit Rate  %  10  30  20\nlts__t_sectors_lookup_hit.sum  sector  100  300  200\n";
    assert_eq!(percentages(summary), ["(unnamed) 20.00"]);
    assert_eq!(counts(&parse(summary).unwrap()), ["(unnamed) -/-"]);
}

#[test]
fn a_summary_of_several_launches_gives_only_the_mean_rate() {
    let table = |launches| {
        format!(
            "Host Name,Kernel Name,Invocations,Metric Name,Metric Unit,Minimum,Maximum,Average
h,k,{launches},L2 Hit Rate,%,10,30,20\nh,k,{launches},lts__t_sectors_lookup_hit.sum,sector,1,1,1
h,k,{launches},lts__t_sectors_lookup_miss.sum,sector,3,3,3\nh,other,1,L2 Hit Rate,%,5,5,5\n"
        )
    };
    let printed = |launches| {
        format!("k (1, 1, 1)x(1, 1, 1), Device 0, CC 9.0, Invocations {launches}
L2 Hit Rate % 10 30 20\nlts__t_sectors_lookup_hit.sum sector 1 1 1\nlts__t_sectors_lookup_miss.sum sector 3 3 3
other (1, 1, 1)x(1, 1, 1), Device 0, CC 9.0, Invocations 1\nL2 Hit Rate % 5 5 5\n")
    };
    for page in [table, printed] {
        assert_eq!(
            rates(page(2)),
            ["k 20.00 sector_hit_rate.pct", "other 5.00 sector_hit_rate.pct"]
        );
        assert!(rates(page(1))[0].starts_with("k 25.00 sectors_lookup_hit"));
    }
}

#[test]
fn counts_beat_a_rate_and_loads_beat_stores() {
    let rate = ("sector_hit_rate.pct", "90");
    let (reads, read_hits) =
        (("sectors_op_read.sum", "200,000"), ("sectors_op_read_lookup_hit.sum", "10,000"));
    let [write_hits, write_misses] =
        ["sectors_op_write_lookup_hit.sum", "sectors_op_write_lookup_miss.sum"]
            .map(|name| (name, "5"));
    for (values, expected) in [
        (
            &[rate, reads, read_hits, write_hits, write_misses][..],
            "5.00 sectors_op_read_lookup_hit.sum sectors_op_read.sum",
        ),
        (
            &[reads, ("sectors_op_read_lookup_miss.sum", "50,000")],
            "75.00 sectors_op_read_lookup_miss.sum",
        ),
        (&[reads, ("sectors_op_read_lookup_miss.sum", "200,001")], "- "),
        (&[("sectors.sum", "40"), read_hits], "- sectors_op_read_lookup_hit.sum"),
        (
            &[rate, read_hits, ("sectors_op_read_lookup_miss.sum", "n/a")],
            "90.00 sector_hit_rate.pct",
        ),
        (&[("sector_op_read_hit_rate.pct", "1"), rate], "90.00"),
        (&[("request_hit_rate.ratio", "0,25")], "25.00"),
        (&[("sector_hit_rate.pct", "37,500")], "37.50"),
        (&[("sector_hit_rate.pct", "(!) nan")], "- "),
    ] {
        let found = rates(raw(values)).remove(0);
        assert!(found.starts_with(&format!("k {expected}")), "{found}");
    }
    let amd =
        "Index,KernelName,L2CacheHit,TCC_REQ_sum,TCC_HIT_sum\n0,k,37.5,8,2\n1,k,37.5,4.19E+06,2\n";
    assert_eq!(rates(amd), ["k 25.00 TCC_HIT_sum TCC_REQ_sum", "k 37.50 L2CacheHit"]);
}

#[test]
fn rows_of_dies_add_up_in_any_order_and_a_second_run_does_not() {
    let rows = "Dispatch_ID,Kernel_Name,XCC_Index,TCC_HIT_sum,TCC_MISS_sum,L2CacheHit
0,k,1,0,3,0\n1,k,0,7,7,50\n0,k,0,\"9,000\",100,90\n0,k,0,1,1,50\n";
    assert_eq!(counts(&parse(rows).unwrap()), ["k 9000/103", "k 7/7", "k 1/1"]);
    assert_eq!(rates(rows.replace("TCC_", "SQ_"))[0], "k - ");
    assert_refused(rows.replace(",100,", ",,"), &["line 4", "absent for this die"]);
}

#[test]
fn a_spreadsheets_separators_words_and_added_column_change_nothing() {
    let retyped = "ID;Host Name;Kernel Name;Lts T Sectors Lookup Hit.Sum;Lts T Sectors.Sum\n0;h;k;1,000;4,000\n";
    assert!(rates(retyped)[0].starts_with("k 25.00"));
    assert_eq!(rates("Index\tKernel Name\tL2Cache Hit\n0\tk\t7,5 %\n"), ["k 7.50 L2CacheHit"]);
    let annotated =
        "ID,Kernel Name,Metric Name,Metric Value,Rule Name,Mine\n0,k,L2 Hit Rate,5,,good\n";
    assert_eq!(rates(annotated), ["k 5.00 sector_hit_rate.pct"]);
}

#[test]
fn a_profilers_own_error_is_passed_on() {
    let error = "==ERROR== ERR_NVGPUCTRPERM - not for this user\n";
    assert_refused(
        error,
        &["line 1", "not for this user", "NVreg_RestrictProfilingToAdminUsers=0"],
    );
    assert_refused("Input metrics out of HW limit\n", &["fewer counters"]);
    let late = parse(format!("{}==ERROR== LaunchFailed\n", tables::NCU)).unwrap();
    assert!(late.dispatches.len() == 1 && late.notes[0].contains("LaunchFailed"));
}

#[test]
fn values_are_refused_as_they_pass_the_limit() {
    let read = |text: &str, room| {
        read_from(text.as_bytes(), None, Builder::new(&[], crate::limits::COUNTER_VALUES - room))
    };
    let rows: String = (0..1000).map(|id| format!("{id},k,1,2\n")).collect();
    let text = format!("Index,KernelName,TCC_HIT_sum,TCC_MISS_sum\n{rows}");
    assert!(read(&text, 6100).is_ok());
    let refusal = read(&text, 620).unwrap_err().to_string();
    assert!(refusal.starts_with("line 10") && refusal.contains("limit of 32000000"), "{refusal}");
    for text in [PASTED, analyses::COMPARISON, analyses::BY_KERNEL, simulations::LOG] {
        let needed = parse(text).unwrap().kept;
        assert!(read(text, needed).is_ok());
        assert!(read(text, needed - 1).unwrap_err().to_string().contains("limit of 32000000"));
    }
}
