//! Lines above the counts that look like another format.

use super::*;

/// Each with the format that it looks like, if that is more than a header.
const TITLES: [(&str, Option<Format>); 11] = [
    ("L2 Hit Rate % 55", Some(Format::NcuText)),
    ("L2 Hit Rate % 55,5", Some(Format::NcuText)),
    ("lts__t_sectors_lookup_hit.sum sector 5 or 6", Some(Format::NcuText)),
    ("Second try, Context 1, Stream 7", Some(Format::NcuText)),
    ("Look at Dispatch_ID(3) first", Some(Format::RocprofV2Text)),
    ("L2_total_cache_misses = 5", Some(Format::GpgpuSim)),
    ("L2_total_cache_misses = too many", Some(Format::GpgpuSim)),
    ("system.tcc_cntrl0.L2cache.m_demand_hits 55", Some(Format::Gem5)),
    ("Begin Simulation Statistics", Some(Format::Gem5)),
    (r#"{"level": "info"}"#, None),
    ("Kernel name, ID", None),
];

#[test]
fn a_title_changes_nothing_in_a_file_of_another_format() {
    for text in TEXTS {
        let clean = parse(text).unwrap();
        let is_terminal = |format| matches!(format, Format::NcuText | Format::RocprofV2Text);
        let is_alike =
            |like| like == clean.format || is_terminal(like) && is_terminal(clean.format);
        for (title, _) in TITLES.iter().filter(|(_, like)| !like.is_some_and(is_alike)) {
            let titled = parse(format!("{title}\n{text}")).map_err(|error| error.to_string());
            assert_eq!(titled.as_ref(), Ok(&clean), "{title} above {}", clean.format);
        }
    }
}

#[test]
fn a_title_that_is_a_header_gives_way_to_the_next() {
    for text in [tables::V1, tables::V3, tables::NCU] {
        assert_eq!(
            parse(format!("Kernel name, TCC_HIT_sum\n{text}")).unwrap(),
            parse(text).unwrap()
        );
    }
}

#[test]
fn a_title_does_not_stand_in_for_a_file_that_is_refused() {
    for (text, cause) in [
        ("Name,Calls,TotalDurationNs\nk,1,5\n", "table of times"),
        ("==ERROR== ERR_NVGPUCTRPERM\n", "run as root"),
        ("Kernel_Name,Counter_Name\nk,TCC_HIT\n", "line 2: a table with a row for each counter"),
        ("Index,KernelName,TCC_HIT_sum\n0,k,many\n", "line 3: TCC_HIT_sum is `many`"),
    ] {
        assert_refused(format!("L2 Hit Rate % 55\n{text}"), &[cause]);
    }
}

#[test]
fn one_line_alone_is_still_read() {
    assert_eq!(percentages("L2 Hit Rate % 55\n"), ["(unnamed) 55.00"]);
    assert_eq!(counts(&parse("L2_total_cache_misses = 5\n").unwrap()), ["(unnamed) -/5"]);
    assert_refused("L2_total_cache_misses = many\n", &["line 1", "not a count"]);
}

#[test]
fn counts_in_two_formats_are_refused_with_both_named() {
    for (above, name) in [
        ("L2 Hit Rate % 55\nL2 Hit Rate % 60\n", "ncu's terminal output from line 1"),
        (rates::V2_TERMINAL, "rocprofv2's terminal output from line 2"),
        (simulations::LOG, "GPGPU-Sim"),
        (GEM5, "gem5"),
        (analyses::COMPARISON, "rocprof-compute analyze"),
    ] {
        let table = format!("a table of counters from line {}", above.lines().count() + 1);
        assert_refused(format!("{above}{}", tables::V1), &[name, &table]);
    }
    assert_refused(format!("{}{}", rates::PASTED, simulations::LOG), &["ncu's", "GPGPU-Sim"]);
}

#[test]
fn a_programs_own_table_does_not_hide_terminal_output() {
    let own = "id,kernel name,time\n";
    for text in [format!("{own}{}", rates::PASTED), format!("{}{own}1,k,5\n", rates::PASTED)] {
        assert_eq!(percentages(text), percentages(rates::PASTED));
    }
}
