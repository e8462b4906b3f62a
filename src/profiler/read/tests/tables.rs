use super::*;

pub const V1: &str = "\
Index,KernelName,gpu-id,TCC_MISS[1],TCC_HIT_sum,TCC_MISS[0],FETCH_SIZE,TCC_MISS_sum
0,\"walk(int*, int) [clone .kd]\",2,1200,1784.0000000000,30,0.5000000000,1234.0000000000
1,__amd_rocclr_copyBuffer.kd,2,4,0.0000000000,5,0.2500000000,9.0000000000
";

pub const V3: &str = r#""Dispatch_Id","Agent_Id","Process_Id","Kernel_Name","Counter_Name","Counter_Value","End_Timestamp"
3,"Agent 2",70,"operator""_k<"a">(int, int)","GL2C_HIT_sum",0.00000000e+00,5
4,"Agent 2",70,"other","GL2C_HIT",12.000000,6
3,"Agent 2",70,"operator""_k<"a">(int, int)","GL2C_MISS_sum",16384.000000,5
"#;

pub const NCU: &str = r#"==PROF== Connected to process 5 (app)
"ID","Host Name","Kernel Name","Block Size","CC","Metric Name","Metric Unit","Metric Value"
"0","h","walk","(1, 1, 1)","9.0","lts__t_sectors_lookup_hit.sum","sector","2,000"
"0","h","walk","(1, 1, 1)","9.0","lts__t_requests_srcunit_tex_lookup_hit.sum","request","1,000"
"0","h","walk","(1, 1, 1)","9.0","lts__t_requests_srcunit_tex_lookup_miss.sum","request","17"
"0","h","walk","(1, 1, 1)","9.0","lts__t_sectors_lookup_miss.sum","sector","34"
==PROF== Disconnected from process 5
"#;

fn counts_in(text: &str) -> Vec<String> {
    counts(&parse(text).unwrap())
}

#[test]
fn wide_rows_keep_sums_and_channels_in_any_order() {
    let profile = parse(V1).unwrap();
    assert_eq!(profile.format, Format::RocprofV1);
    assert_eq!(counts(&profile), ["walk(int*, int) 1784/1234", "__amd_rocclr_copyBuffer 0/9"]);
    assert_eq!(Vec::from_iter(profile.dispatches[0].misses().channels()), [(0, 30), (1, 1200)]);
    let v2 = "Dispatch_ID,Kernel_Name,TCC_HIT[0],TCC_HIT[1],TCC_HIT_sum_1,L2CacheHit\n\n1,k (.kd),2,3,99,50.5\n";
    assert_eq!(counts_in(v2), ["k 5/-"]);
}

#[test]
fn long_rows_gather_by_dispatch_and_absent_is_not_zero() {
    assert_eq!(counts_in(V3), [r#"operator"_k<"a">(int, int) 0/16384"#, "other 12/-"]);
}

#[test]
fn rows_of_two_agents_or_processes_are_not_mixed() {
    let text = "Dispatch_Id,Agent_Id,Process_Id,Kernel_Name,Counter_Name,Counter_Value
1,1,70,k,TCC_HIT_sum,1\n1,2,70,k,TCC_MISS_sum,2\n1,1,71,k,TCC_MISS_sum,3\n";
    assert_eq!(counts_in(text), ["k 1/-", "k -/2", "k -/3"]);
}

#[test]
fn ncu_pairs_requests_with_requests_on_either_page() {
    assert_eq!(counts_in(NCU), ["walk 1000/17"]);
    let raw =
        "ID,Host Name,Kernel Name,lts__t_sectors_lookup_hit.sum,lts__t_sectors_lookup_miss.sum
,,,sector,sector\n0,h,walk,\"1,234,567\",n/a\n";
    assert_eq!(counts_in(raw), ["walk 1234567/-"]);
    assert_refused(raw.replace(",sector,", ",Msector,"), &["line 2", "--print-units base"]);
    assert_refused(NCU.replace("\"request\"", "\"Krequest\""), &["line 4", "--print-units base"]);
}

#[test]
fn spreadsheet_forms_read_alike() {
    for form in [
        "Index;KernelName;TCC_HIT_sum;TCC_MISS_sum\n0;k;1784,0000000000;1.000\n",
        "sep=;\nIndex;KernelName;TCC_HIT_sum;TCC_MISS_sum;;\n;;;;;\n0;k;1.784;1.000;;\nTotal;;1.784;1.000\n",
        "INDEX\tKERNEL NAME\ttcc_hit_sum\ttcc miss sum\n0\tk\t1\u{202f}784\t1'000\n",
        ",Index , KernelName , TCC_HIT_sum , TCC_MISS_sum\n,0.0, \"k\" , \"1,784\", \"1,000\"\n# the end\n",
        "Index,Kernel Name,Tcc Hit Sum,Tcc-Miss [0]\n\u{1b}[1;32m0,k\0\u{1b}[0m,1784,1000\n",
        "KernelName,TCC_HIT_sum,TCC_MISS_sum\nk,1.784e+03,1000.000\n",
    ] {
        assert_eq!(counts_in(form), ["k 1784/1000"], "{form}");
    }
}

#[test]
fn files_joined_end_to_end_follow_each_header() {
    let joined = "Index,KernelName,TCC_HIT_sum\n0,k,1\nIndex,KernelName,TCC_MISS_sum\n0,k,2\n";
    assert_eq!(counts_in(joined), ["k 1/-", "k -/2"]);
    assert!(parse(joined).unwrap().notes[0].contains("more than once"));
}

#[test]
fn what_is_ambiguous_or_cut_short_is_refused_with_its_line() {
    for (row, cause) in [
        ("0,k,5", "cut short"),
        ("0,\"k(int,", "cut short"),
        ("0,k(int, int),5,6", "without quotes"),
        ("0,k,4.19E+06,6", "lost digits"),
        ("0,k,1.784,6", "not a count"),
        ("0,k,-5,6", "not a count"),
        ("0,k,1e30,6", "not a count"),
        ("0,k,#####,6", "not a number"),
        ("x,k,5,6", "not a dispatch id"),
    ] {
        assert_refused(
            format!("title\r\nIndex,KernelName,TCC_HIT_sum,TCC_MISS_sum\r\n{row}"),
            &["line 3", cause],
        );
    }
    assert_refused(
        "Index;KernelName;TCC_HIT_sum\n0;k;12.000\n",
        &["line 2", "`12.000`", "thousands"],
    );
    assert_refused(
        format!("{V3}{}", V3.lines().nth(2).unwrap()),
        &["line 5", "GL2C_HIT comes twice"],
    );
}

fn grouped(number: u64, separator: &str) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{}{separator}{:03}", grouped(number / 1000, separator), number % 1000),
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(512))]

    #[test]
    fn counts_in_any_locale_are_read_right_or_called_ambiguous(
        rows in prop::collection::vec(("[a-z][a-z<>,; \"]{0,9}[a-z]", prop_oneof![0..3000u64, (0..1000u64).prop_map(|n| n * 1000), 0..1u64 << 50]), 1..5),
        delimiter in prop::sample::select(vec![",", ";", "\t"]),
        (thousands, mark) in prop::sample::select(vec![("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("'", ".")]),
        decimals in prop::sample::select(vec![0, 1, 3, 10]),
    ) {
        // Between commas, a point never groups and a comma before three digits always does.
        prop_assume!(delimiter != "," || (thousands != "." && (mark, decimals) != (",", 3)));
        let fraction = if decimals == 0 { String::new() } else { format!("{mark}{}", "0".repeat(decimals)) };
        let mut text = ["Index", "KernelName", "TCC_HIT_sum\n"].join(delimiter);
        for (id, (kernel, hits)) in rows.iter().enumerate() {
            let cells = [id.to_string(), kernel.replace('"', "\"\""), grouped(*hits, thousands) + &fraction];
            text += &(cells.map(|cell| format!("\"{cell}\"")).join(delimiter) + "\n");
        }
        match parse(&text) {
            Ok(profile) => {
                let expected: Vec<String> = rows.iter().map(|(kernel, hits)| format!("{kernel} {hits}/-")).collect();
                prop_assert_eq!(counts(&profile), expected, "{}", text);
            }
            Err(error) => prop_assert!(error.to_string().contains("thousands"), "{error}\n{text}"),
        }
    }
}
