//! The unmodified HIP runtimes over the stand-in driver, and every switch of the README.

#[path = "support/source.rs"]
mod source;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use source::Source;

/// Cycles for each load of a ring, the kernel's own two instructions included.
const L1_HIT: u32 = 142;
const L2_HIT: u32 = 273;
const MISS: u32 = 553;

fn hip_5_2() -> PathBuf {
    "libamdhip64.so.5".into()
}

fn hip_6_3() -> PathBuf {
    let home_cache = || Path::new(&env::var_os("HOME").unwrap()).join(".cache");
    let cache = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty());
    cache.map_or_else(home_cache, PathBuf::from).join("setclash/hip-6.3/lib/libamdhip64.so.6")
}

/// Cargo builds the library beside the test's own executable.
fn preloading(program: &str) -> Command {
    let library = env::current_exe().unwrap().with_file_name("libsetclash_standin.so");
    assert!(library.exists(), "{} was not built", library.display());
    let mut command = Command::new(program);
    command.env_clear().env("PATH", env::var_os("PATH").unwrap()).env("LD_PRELOAD", library);
    command
}

/// A run of `hip-client`: rings of 16 and 17 lines at the textbook stride, unless told otherwise.
struct Client {
    runtime: PathBuf,
    source: Source,
    device: u32,
    memory: &'static str,
    rings: [u32; 2],
    variables: Vec<(&'static str, String)>,
}

struct Output {
    status: Option<i32>,
    text: String,
}

impl Client {
    fn new(runtime: PathBuf, file: &str) -> Self {
        let source = Source::read(file);
        let variables = vec![("STANDIN_GPUS", source.target.clone())];
        Self { runtime, source, device: 0, memory: "device", rings: [16, 17], variables }
    }

    fn with(mut self, variable: &'static str, value: &str) -> Self {
        self.variables.push((variable, value.to_owned()));
        self
    }

    fn run(self) -> Output {
        let code = tempfile::NamedTempFile::new().unwrap();
        fs::write(&code, self.source.assemble()).unwrap();
        let stride = setclash_standin::Target::named(&self.source.target).unwrap().l2.set_stride();
        // Through a shell, as the stand-in must stay in force in children.
        let output = preloading("sh")
            .args(["-c", "\"$@\"; exit $?", "sh", env!("CARGO_BIN_EXE_hip-client")])
            .args([&self.runtime, code.path()])
            .args([
                &self.source.symbol(),
                &self.device.to_string(),
                self.memory,
                &stride.to_string(),
            ])
            .args(self.rings.map(|lines| lines.to_string()))
            .envs(self.variables)
            .output()
            .unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        Output { status: output.status.code(), text }
    }
}

impl Output {
    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(self.text.contains(words), "no `{words}` in:\n{}", self.text);
        self
    }

    #[track_caller]
    fn has_cycles(&self, expected: [u32; 2]) -> &Self {
        let rings = self.text.lines().filter_map(|line| line.split_once("checksum right, cycles "));
        let cycles: Vec<u32> = rings.map(|(_, cycles)| cycles.parse().unwrap()).collect();
        assert_eq!((self.status, &cycles[..]), (Some(0), &expected[..]), "{}", self.text);
        self
    }
}

fn shows_the_cliff(runtime: fn() -> PathBuf, files: &[&str]) {
    for file in files {
        Client::new(runtime(), file)
            .run()
            .says("Stand-in for tests (not a GPU)")
            .has_cycles([L2_HIT, MISS]);
    }
}

const KNOWN_TO_BOTH: [&str; 5] =
    ["gfx900/glc", "gfx906/glc", "gfx908/glc", "gfx90a/glc", "gfx1030/glc_dlc"];

#[test]
#[ignore = "needs LLVM and HIP 5.2"]
fn hip_5_2_shows_the_cliff_on_every_target_that_it_knows() {
    shows_the_cliff(hip_5_2, &KNOWN_TO_BOTH);
}

#[test]
#[ignore = "needs LLVM and HIP 6.3"]
fn hip_6_3_shows_the_cliff_on_every_target_that_it_knows() {
    shows_the_cliff(hip_6_3, &KNOWN_TO_BOTH);
    shows_the_cliff(hip_6_3, &["gfx942/sc1"]);
}

#[test]
#[ignore = "needs LLVM, HIP 5.2 and HIP 6.3"]
fn host_and_managed_memory_are_uncached() {
    for runtime in [hip_5_2, hip_6_3] {
        for memory in ["host", "managed"] {
            Client { memory, ..Client::new(runtime(), "gfx906/glc") }
                .run()
                .has_cycles([MISS, MISS]);
        }
    }
}

#[test]
#[ignore = "needs LLVM, HIP 5.2 and HIP 6.3"]
fn the_memory_limit_gives_out_of_memory() {
    for runtime in [hip_5_2, hip_6_3] {
        // The client asks for 16 MiB, and the runtime takes a few for itself.
        let limited =
            |limit| Client::new(runtime(), "gfx908/glc").with("STANDIN_MEMORY_LIMIT", limit).run();
        limited("15M").says("error: hipMalloc gave 2");
        limited("32M").has_cycles([L2_HIT, MISS]);
    }
}

#[test]
#[ignore = "needs LLVM, HIP 5.2 and HIP 6.3"]
fn a_hung_kernel_stays_not_ready() {
    for runtime in [hip_5_2, hip_6_3] {
        let client = Client::new(runtime(), "gfx908/glc").with("STANDIN_FAULTS", "hang=ring");
        client
            .with("RING_PATIENCE_SECONDS", "1")
            .run()
            .says("\"setclash_ring_glc\" is still running");
    }
}

#[test]
#[ignore = "needs LLVM and HIP 6.3"]
fn several_cards_are_told_apart() {
    let client = Client { device: 2, ..Client::new(hip_6_3(), "gfx908/glc") };
    let output = client.with("STANDIN_GPUS", "gfx1036,gfx906,gfx908").run();
    output
        .says("nodes: 4")
        .says("files in /dev/dri: 6")
        .says("device 2 at 0000:05:00.0")
        .has_cycles([L2_HIT, MISS]);
}

#[test]
#[ignore = "needs LLVM and HIP 6.3"]
fn an_overridden_target_runs_the_other_targets_code() {
    let client = Client::new(hip_6_3(), "gfx1030/glc_dlc").with("STANDIN_GPUS", "gfx1034");
    client.with("HSA_OVERRIDE_GFX_VERSION", "10.3.0").run().has_cycles([L2_HIT, MISS]);
}

#[test]
#[ignore = "needs LLVM and HIP 5.2"]
fn the_planted_cache_decides_the_times() {
    let planted = |variable, value| Client::new(hip_5_2(), "gfx906/glc").with(variable, value);
    Client { rings: [8, 9], ..planted("STANDIN_L2", "ways=8,size=2M") }
        .run()
        .says("L2 size 8192")
        .has_cycles([L2_HIT, MISS]);
    planted("STANDIN_L2", "hashed").run().has_cycles([L2_HIT, L2_HIT]);
    planted("STANDIN_L2", "uncached").run().has_cycles([MISS, MISS]);
    planted("STANDIN_LATENCY", "l2=365,memory=1545").run().has_cycles([L2_HIT + 100, MISS + 1000]);
    Client::new(hip_5_2(), "gfx906/plain").run().has_cycles([L1_HIT, L1_HIT]);
    let plain = Client { rings: [4, 5], ..Client::new(hip_5_2(), "gfx906/plain") };
    plain.with("STANDIN_L1", "ways=4,policy=fifo").run().has_cycles([L1_HIT, L2_HIT]);
}

#[test]
#[ignore = "needs LLVM and HIP 5.2"]
fn planted_faults_reach_the_program() {
    let faulty = |fault| Client::new(hip_5_2(), "gfx908/glc").with("STANDIN_FAULTS", fault).run();
    faulty("frozen-clock").has_cycles([0, 0]);
    faulty("corrupt-loads").says("ring of 16: checksum wrong");
    faulty("no-kfd-permission").says("/dev/kfd: Err(PermissionDenied)").says("error: hipInit");
    faulty("no-render-permission").says("/dev/kfd: Ok").says("error: hipInit");
}

#[test]
#[ignore = "needs LLVM and HIP 5.2"]
fn a_broken_kernel_ends_the_process() {
    let mut client = Client::new(hip_5_2(), "gfx908/glc");
    client.source = client.source.edit(".Lring_load:", "vmcnt(0) lgkmcnt(0)", "lgkmcnt(0)");
    let output = client.run();
    output.says("stand-in driver: setclash_ring_glc+").says("v6 is read before a wait on vmcnt");
    assert_eq!(output.status, Some(70));
}

#[test]
#[ignore = "needs LLVM and HIP 5.2"]
fn the_log_counts_each_channel() {
    let counts_of_the_second_ring = |l2| {
        let log = tempfile::NamedTempFile::new().unwrap();
        let client = Client { rings: [16, 16], ..Client::new(hip_5_2(), "gfx908/glc") };
        client
            .with("STANDIN_L2", l2)
            .with("STANDIN_LOG", log.path().to_str().unwrap())
            .run()
            .has_cycles([L2_HIT; 2]);
        let log = fs::read_to_string(log).unwrap();
        let rows: Vec<Vec<_>> = log.lines().map(|row| row.split(',').collect()).collect();
        let kernels: Vec<_> = rows.iter().map(|row| row[2]).collect();
        assert_eq!(
            kernels,
            ["kernel", "setclash_fill_glc", "setclash_ring_glc", "setclash_ring_glc"]
        );
        let counts = |column: usize| {
            rows[3][column].split(' ').map(|count| count.parse().unwrap()).collect::<Vec<u32>>()
        };
        let (hits, misses) = (counts(10), counts(11));
        assert_eq!((hits.len(), hits.iter().filter(|&&count| count > 0).count()), (32, 1));
        [hits, misses].map(|counts| counts.iter().sum::<u32>())
    };
    // Eleven laps. One read of the table and four stores go to host memory, and count as misses.
    assert_eq!(counts_of_the_second_ring(""), [11 * 16, 5]);
    assert_eq!(counts_of_the_second_ring("flushed"), [10 * 16, 16 + 5]);
}

#[test]
#[ignore = "needs LLVM and HIP 5.2"]
fn the_log_ends_with_the_writes_to_memory() {
    let last_column = |l2| {
        let log = tempfile::NamedTempFile::new().unwrap();
        let client = Client::new(hip_5_2(), "gfx908/glc").with("STANDIN_L2", l2);
        client.with("STANDIN_LOG", log.path().to_str().unwrap()).run().has_cycles([L2_HIT, MISS]);
        let log = fs::read_to_string(log).unwrap();
        Vec::from_iter(log.lines().map(|row| row.rsplit(',').next().unwrap().to_owned()))
    };
    // The fill stores to each of the 64-byte lines of 16 MiB, and the rings only to host memory.
    assert_eq!(last_column("write=through"), ["writes", "262144", "0", "0"]);
}

#[test]
fn other_programs_are_left_alone() {
    let script = "cat /proc/$$/maps /proc/$$/status | grep -e memfd:setclash -e ^Threads";
    let output =
        preloading("sh").env("STANDIN_GPUS", "gfx908").args(["-c", script]).output().unwrap();
    assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"Threads:\t1\n"[..], &b""[..]));
}

#[test]
fn the_topology_appears_only_when_cards_are_planted() {
    let name = "/sys/class/kfd/kfd/topology/nodes/1/name";
    let read = |cards| preloading("cat").env("STANDIN_GPUS", cards).arg(name).output().unwrap();
    assert_eq!(read("gfx908").stdout, b"stand-in\n");
    assert_ne!(read("").stdout, b"stand-in\n");
    assert_eq!(read("mi100").status.code(), Some(70));
}
