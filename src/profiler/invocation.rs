//! Each profiler's command line and input files.

use std::fmt::Write;
use std::path::Path;

use super::collect::Pass;
use super::counter::{L2Counter, Scope, spell};
use super::tool::{Dialect, Profiler, Tool};
use crate::kernel::abi::COUNTED_PREFIX;

/// These fit one pass and count each load once. The sector pair makes ncu replay the kernel.
const NCU_HIT_MISS: [&str; 2] =
    ["lts__t_requests_srcunit_tex_lookup_hit.sum", "lts__t_requests_srcunit_tex_lookup_miss.sum"];
const NCU_WRITES: &str = "dram__bytes_write.sum";

/// What goes between the profiler's name and the program's, and the files that it names.
#[derive(Default)]
pub struct Invocation {
    pub args: Vec<String>,
    /// Path and content.
    pub files: Vec<(String, String)>,
}

impl Invocation {
    fn args(&mut self, args: &[&str]) {
        self.args.extend(args.iter().map(|&arg| arg.to_owned()));
    }

    fn file(&mut self, flag: &str, path: String, content: String) {
        self.args(&[flag, &path]);
        self.files.push((path, content));
    }
}

impl Profiler {
    /// The counters of a pass, as this profiler spells them.
    pub(super) fn counters(&self, pass: &Pass, channels: u32) -> Vec<String> {
        let block = self.target.counter_block;
        let sums = match self.tool {
            Tool::Ncu => NCU_HIT_MISS.map(String::from),
            _ => ["HIT", "MISS"].map(|event| spell(&format!("{block}_{event}_sum"), self)),
        };
        match pass {
            Pass::Extra(names) => names.iter().map(|name| spell(name, self)).collect(),
            Pass::HitMissWrites => sums.into_iter().chain(self.write_counters()).collect(),
            Pass::HitMiss => {
                // The sums share the channels' two registers, and stay right if a channel goes unreported.
                let indices = 0..if self.channels { self.channels_of(channels) } else { 0 };
                let each = indices.flat_map(|index| {
                    ["HIT", "MISS"].map(|event| format!("{block}_{event}[{index}]"))
                });
                sums.into_iter().chain(each).collect()
            }
        }
    }

    /// Those that add up to L2's writes to memory. `docs/counters.md` has their sources.
    pub(super) fn write_counters(&self) -> Vec<String> {
        let names: &[&str] = match (self.tool, self.target.name) {
            (Tool::Ncu, _) => &[NCU_WRITES],
            // Vega20's channels have two interfaces to memory, and AMD's `WRITE_SIZE` adds both.
            // With hits and misses, they fill a channel's four registers.
            (_, "gfx906") => &["TCC_EA_WRREQ_sum", "TCC_EA1_WRREQ_sum"],
            _ => &["TCC_EA_WRREQ_sum"],
        };
        names.iter().map(|name| spell(name, self)).collect()
    }

    /// Inputs go in `scratch`, and the profiler is to write under `out`.
    pub(super) fn invocation(&self, counters: &[String], scratch: &Path, out: &Path) -> Invocation {
        let (scratch, out) = (scratch.display(), out.display().to_string());
        let (input, csv) = (format!("{scratch}/input.txt"), format!("{out}/counters.csv"));
        let pmc = format!("pmc: {}\n", counters.join(" "));
        let filtered = format!("{pmc}kernel: {COUNTED_PREFIX}\n");
        let mut call = Invocation::default();
        match self.tool {
            Tool::RocprofV1 => {
                call.file("-i", input, filtered);
                call.args(&["-o", &csv]);
            }
            Tool::RocprofV2 => {
                call.file("-i", input, filtered);
                call.args(&["-d", &out, "-o", "counters"]);
            }
            Tool::RocprofV3 => {
                if self.dialect == Dialect::Rocm62 {
                    // Its filter wants whole names, so every kernel is counted and the reader picks.
                    call.file("-i", input, pmc);
                } else {
                    call.args(&["--pmc"]);
                    call.args.extend_from_slice(counters);
                    call.args(&["--kernel-include-regex", COUNTED_PREFIX]);
                }
                if let Some(definitions) = self.channel_definitions(counters) {
                    call.file("-E", format!("{scratch}/channels.yaml"), definitions);
                }
                call.args(&["--output-format", "csv", "-d", &out, "-o", "counters", "--"]);
            }
            Tool::Ncu => {
                // By default ncu flushes the caches before each kernel and pins the clocks.
                call.args(&["--clock-control", "none", "--cache-control", "none"]);
                // A value in `Kbyte` or `Mbyte` is rounded, and its unit changes from kernel to kernel.
                call.args(&["--print-units", "base"]);
                call.args(&["--kernel-name", &format!("regex:{COUNTED_PREFIX}")]);
                call.args(&["--metrics", &counters.join(","), "--csv", "--log-file", &csv]);
            }
        }
        call
    }

    /// rocprofv3 adds the channels up, unless each is defined as a counter of its own.
    fn channel_definitions(&self, counters: &[String]) -> Option<String> {
        let (target, per_die) = (self.target.name, self.target.banks.value as u32);
        let mut yaml = String::new();
        for name in counters {
            let Some(L2Counter { block, event, scope: Scope::Channel(index) }) =
                L2Counter::parse(name)
            else {
                continue;
            };
            let (die, channel) = (index / per_die, index % per_die);
            let select = format!(
                "select({block}_{event},[DIMENSION_XCC=[{die}], DIMENSION_INSTANCE=[{channel}]])"
            );
            let about = format!("description: channel {channel} of die {die}");
            let _ = match self.dialect {
                Dialect::Rocm62 | Dialect::Rocm63 => return None,
                Dialect::Rocm64 => writeln!(
                    yaml,
                    "{name}:\n  architectures:\n    {target}:\n      expression: {select}\n  {about}"
                ),
                Dialect::Rocm7 => writeln!(
                    yaml,
                    "  - name: {name}\n    {about}\n    properties: []\n    definitions:\n    - architectures:\n      - {target}\n      expression: {select}"
                ),
            };
        }
        let head = match self.dialect {
            Dialect::Rocm7 => "rocprofiler-sdk:\n  counters-schema-version: 1\n  counters:\n",
            _ => "",
        };
        (!yaml.is_empty()).then(|| format!("{head}{yaml}"))
    }
}
