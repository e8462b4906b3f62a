//! Names the text formats that are known but give no L2 hits, and says what to do.

pub const ANALYSIS: &str = "output of `rocprof-compute analyze` with no rate that is plainly L2's; pass the workload's pmc_perf.csv, or what it prints with `-b 2` or `-b 17`";

/// Signs, each a piece of a line in lower case without blanks and quotes, and what they show.
const FORMATS: [(&[&str], &str); 8] = [
    (
        &["nvprofisprofiling", "l2_tex_", "l2_subp"],
        "nvprof's output, which is not read; from Volta on, pass that of `ncu --csv --metrics lts__t_sectors_lookup_hit.sum,lts__t_sectors_lookup_miss.sum`. On older cards its own l2_tex_hit_rate is the rate",
    ),
    (
        &["rocm:::", "rocp_sdk:::", "cuda:::"],
        "a program's print of PAPI events, which has no one layout; put the counts in a CSV under the header `Kernel_Name,TCC_HIT_sum,TCC_MISS_sum`, or under ncu's names for them",
    ),
    (
        &["gpgpu-sim", "accel-sim"],
        "a log of GPGPU-Sim or Accel-Sim with no L2 statistics, which come when a kernel ends; check the log's last lines for why none did",
    ),
    (&["sum(ns)"], ANALYSIS),
    (
        &["totaldurationns"],
        "rocprof's table of times, which holds no counters; pass the _counter_collection.csv of `rocprofv3 --pmc TCC_HIT_sum TCC_MISS_sum --output-format csv`",
    ),
    (&["logical_node_id"], "rocprofv3's list of GPUs; pass the _counter_collection.csv beside it"),
    (
        &["totaltime(ns)", "nvidiategraprofilerreport"],
        "output of Nsight Systems, which has no L2 hits for a kernel; profile with ncu",
    ),
    (
        &["performancecounterstatsfor"],
        "the output of `perf stat`, which counts on the CPU; profile the GPU with rocprofv3 or ncu",
    ),
];

/// What the file is, if `start`, that of one of its lines, shows it.
pub fn named(start: &str) -> Option<&'static str> {
    let start = start.to_ascii_lowercase().replace([' ', '"'], "");
    let known = FORMATS.iter().find(|(signs, _)| signs.iter().any(|sign| start.contains(sign)));
    known.map(|&(_, what)| what)
}
