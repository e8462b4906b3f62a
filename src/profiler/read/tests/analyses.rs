//! The output of `rocprof-compute analyze`.

use super::*;

pub const COMPARISON: &str = include_str!("analysis.txt");

pub const BY_KERNEL: &str = "\
workload_id,workload_name,kernel_name,metric_name,metric_id,description,unit,value_name,value
1,old,\"k(int, int)\",Hit rate,16.1.0,,Percent,Avg,8.0
1,old,\"k(int, int)\",Cache Hit,17.3.7,,Percent,Min,1.0
1,old,\"k(int, int)\",Cache Hit,17.3.7,\"Hits, of
all requests.\",Percent,Avg,30.5
1,old,fill,L2 Cache Hit Rate,2.1.20,,Percent,Avg,0.0
1,old,\"k(int, int)\",L2 Cache Hit Rate,2.1.20,,Percent,Avg,30.5
2,new,\"k(int, int)\",L2 Cache Hit Rate,2.1.20,,Percent,Avg,71.0
";

#[test]
fn a_comparison_gives_each_workload_l2s_rate_once() {
    let both = ["workload 1 40.25", "workload 2 80.50"];
    assert_eq!(percentages(COMPARISON), both);
    assert_eq!(percentages(COMPARISON.repeat(2)), both.repeat(2));
    let saved = "Metric;Avg.1;Avg;Abs Diff;Unit\nL2 Cache Hit Rate;80,5 (100,0%);40,25;40,25;Pct\n";
    assert_eq!(percentages(saved), both);
}

#[test]
fn a_compared_zero_may_be_a_missing_value() {
    let text = COMPARISON.replace("80.5 (100.0%)", "0.0 (-100.0%)");
    assert_eq!(percentages(&text), ["workload 1 40.25", "workload 2 -"]);
    assert!(parse(text).unwrap().notes[0].contains("0 for a missing value"));
}

#[test]
fn a_table_without_ids_is_read_only_where_it_is_plainly_l2s() {
    let table = |rows| format!("Metric,Value,Unit\n{rows}\n");
    for rows in [
        "vL1D Cache Hit Rate,8,Pct\nL2 Cache Hit Rate,33.5,Pct",
        "Hit Rate,33.5,Pct\nL2-Fabric Read BW,700,Gb/s",
    ] {
        assert_eq!(percentages(table(rows)), ["workload 1 33.50"]);
    }
    for rows in ["Hit rate,8,Pct\nCoalescing,25,Pct", "L2 Cache Hit Rate,N/A,Pct"] {
        assert_refused(table(rows), &["rocprof-compute analyze", "pmc_perf.csv"]);
    }
    assert_refused(table("L2 Cache Hit Rate,33,5,Pct"), &["line 2", "without quotes"]);
    assert_refused(table("L2 Cache Hit Rate,3"), &["line 2", "cut short"]);
    assert_eq!(counts(&parse(table("Speed,3,GB/s") + tables::NCU).unwrap()), ["walk 1000/17"]);
}

#[test]
fn a_row_for_each_value_gives_each_kernels_mean() {
    assert_eq!(
        percentages(BY_KERNEL),
        ["old: k(int, int) 30.50", "old: fill 0.00", "new: k(int, int) 71.00"]
    );
    assert_refused(format!("{BY_KERNEL}2,new,\"k("), &["quote never closes"]);
}
