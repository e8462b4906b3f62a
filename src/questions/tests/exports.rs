//! Whatever was measured, an export meets its simulator's constraints, and claims only what it equals.
//!
//! The constraints and the address decoder are written from the simulators' sources.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

use super::*;
use crate::export::Gem5Export;
use crate::export::accel_sim::{Overlay, Place, Traces};
use crate::units::Bytes;

#[derive(Clone, Debug)]
struct Cache {
    ways: u64,
    line: u64,
    sets: u64,
    policy: Option<Policy>,
}

impl Cache {
    fn size(&self) -> u64 {
        self.ways * self.line * self.sets
    }
}

/// What is absent was not determined.
#[derive(Clone, Debug)]
struct Planted {
    l2: Cache,
    fetch: u64,
    banks: Option<u32>,
    interleave: u64,
    l1: Option<Cache>,
    writes: Option<(WritePolicy, bool, u64)>,
    /// Of L1, L2 and memory.
    latencies: Option<[f64; 3]>,
    simulated: bool,
}

fn counts(most: u64) -> impl Strategy<Value = u64> {
    prop_oneof![1..=most, 1..=8u64, (0..=most.ilog2()).prop_map(|bits| 1 << bits)]
}

fn caches(most_sets: u64) -> impl Strategy<Value = Cache> {
    let policies = proptest::option::weighted(0.9, select(&Policy::ALL[..]));
    (counts(64), select(&[32, 64, 128, 128, 256][..]), counts(most_sets), policies)
        .prop_map(|(ways, line, sets, policy)| Cache { ways, line, sets, policy })
}

prop_compose! {
    fn cards()(
        l2 in caches(40_000),
        halvings in 0..3u32,
        banks in proptest::option::weighted(0.9, counts(600)),
        lines_a_turn in counts(64),
        l1 in proptest::option::of(caches(600)),
        writes in proptest::option::of((
            select(&[WritePolicy::Back, WritePolicy::Through][..]),
            any::<bool>(),
            select(&[0, 4, 32][..]),
        )),
        steps in proptest::option::weighted(0.9, [1.0..200.0, 1.0..400.0, 1.0..600.0]),
        simulated: bool,
    ) -> Planted {
        let latencies = steps.map(|[l1, l2, memory]: [f64; 3]| [l1, l1 + l2, l1 + l2 + memory]);
        let (fetch, interleave) = ((l2.line >> halvings).max(32), lines_a_turn * l2.line);
        let banks = banks.map(|banks| banks as u32);
        Planted { l2, fetch, banks, interleave, l1, writes, latencies, simulated }
    }
}

fn answer<T>(value: Option<T>) -> Answer<T> {
    value.map_or_else(|| Answer::inconclusive(""), |value| Answer::measured(value, ""))
}

fn probe_of(cache: &Cache) -> Probe {
    Probe {
        ways: answer(Some(cache.ways as u32)),
        line: answer(Some(cache.line)),
        sets: answer(Some(cache.sets)),
        policy: answer(cache.policy.map(|policy| vec![policy])),
        ..Probe::inconclusive("")
    }
}

impl Planted {
    fn run(&self) -> Run {
        let l1 = self.l1.as_ref().map(|l1| Box::new(probe_of(l1)));
        let (banks, fetch) = (answer(self.banks), Some(self.fetch));
        let mut run = probe_run(|probe| *probe = Probe { banks, fetch, l1, ..probe_of(&self.l2) });
        run.map =
            Some(Map { interleave: answer(Some(self.interleave)), ..Map::inconclusive(0, "") });
        let writes = self.writes.map(|(policy, allocates, sector)| Writes {
            policy: answer(Some(policy)),
            allocates: answer(Some(allocates)),
            sector: answer(Some(sector)),
            ..Writes::inconclusive("")
        });
        let (protected_ways, ways, policy) = (answer(None), answer(None), answer(None));
        run.operators = Some(Operators { operators: vec![], protected_ways, ways, policy, writes });
        let level = |(name, cycles)| CacheLevel {
            status: Status::Measured,
            latency: Some(cycles),
            ..CacheLevel::inconclusive(name, String::new())
        };
        run.levels = self.latencies.map(|all| {
            let names = [LevelName::L1, LevelName::L2, LevelName::Memory];
            let levels = names.into_iter().zip(all).map(level).collect();
            CacheLevels { levels, tlb: answer(None), variant: "plain".into(), curve: vec![] }
        });
        if self.simulated { simulated(run) } else { run }
    }

    /// Each of the `settings` says that it was found exactly if its value is the one in `measured`.
    /// One that is `lenient` may be called an approximation all the same.
    fn check_statuses(&self, settings: &Value, measured: &[(&str, Option<String>)], lenient: &str) {
        let found = if self.simulated { "simulated" } else { "measured" };
        for setting in settings.as_array().unwrap() {
            let [name, value, status] =
                ["name", "value", "status"].map(|key| setting[key].as_str().unwrap());
            let truth = measured.iter().find(|own| own.0 == name).and_then(|own| own.1.as_deref());
            let allowed: &[&str] = match truth {
                Some(truth) if truth == value && name == lenient => &[found, "approximated"],
                Some(truth) if truth == value => &[found],
                Some(_) => &["approximated"],
                None => &["approximated", "assumed"],
            };
            assert!(allowed.contains(&status), "{setting} where {truth:?} was measured");
        }
    }
}

fn some(value: impl ToString) -> Option<String> {
    Some(value.to_string())
}

/// gem5's class of each policy that it has.
fn gem5_class(policy: Policy) -> String {
    let name = match policy.name() {
        "second-chance" => "SecondChance".to_owned(),
        "tree-plru" => "TreePLRU".to_owned(),
        "random" => "Random".to_owned(),
        other => other.to_uppercase(),
    };
    name + "RP"
}

const GEM5_CLASSES: &str = "LRURP FIFORP MRURP LFURP LIPRP BIPRP NRURP RRIPRP BRRIPRP \
    SecondChanceRP TreePLRURP RandomRP";
/// What both `apu_se.py` and `runfs.py` take, and heed.
const GEM5_OPTIONS: &str = "--tcc-size --tcc-assoc --num-tccs --cacheline_size --tcc-rp --tcp-size \
    --tcp-assoc --tcp-rp --WB_L2 --mandatory_queue_latency --TCC_latency --gpu-to-dir-latency";

fn check_gem5(card: &Planted) {
    let export = Gem5Export::new(&card.run()).unwrap();
    let (text, Planted { l2, l1, .. }) = (export.text(), card);
    assert_eq!(text.contains("SIMULATED"), card.simulated);
    let words = text.lines().last().unwrap().split(' ');
    let given = BTreeMap::from_iter(words.map(|word| word.split_once('=').unwrap_or((word, ""))));
    assert!(given.keys().all(|name| GEM5_OPTIONS.split_whitespace().any(|own| own == *name)));
    let number = |name: &str| given[name].parse::<Bytes>().unwrap().0;
    let [size, ways, tccs, line] =
        ["--tcc-size", "--tcc-assoc", "--num-tccs", "--cacheline_size"].map(number);
    assert_eq!((ways, line), (l2.ways, l2.line));
    assert!(tccs.is_power_of_two() && tccs <= 256 && size / tccs / ways >= 128);
    let l1_row = number("--tcp-assoc") * line;
    for (size, row) in [(size, tccs * ways * line), (number("--tcp-size"), l1_row)] {
        assert!(size.is_multiple_of(row) && (size / row).is_power_of_two() && size / row > 1);
    }
    let possible = (1..40).map(|bits| (ways * line) << bits).filter(|own| own / ways >= 128);
    assert_eq!(Some(size.abs_diff(l2.size())), possible.map(|own| own.abs_diff(l2.size())).min());
    assert!(l1.iter().all(|l1| l1.ways == number("--tcp-assoc")));
    for class in ["--tcc-rp", "--tcp-rp"].iter().filter_map(|name| given.get(name)) {
        assert!(GEM5_CLASSES.split_whitespace().any(|own| own == *class));
    }
    let writes_back = card.writes.map(|writes| writes.0 == WritePolicy::Back);
    assert!(writes_back.is_none_or(|back| back == given.contains_key("--WB_L2")));
    if let Some([l1, l2, memory]) = card.latencies {
        let [queue, reply, directory] =
            ["--mandatory_queue_latency", "--TCC_latency", "--gpu-to-dir-latency"].map(number);
        assert_chain([l1, l2, memory], [queue + 100, reply + 1, directory + 16], [101, 2, 17]);
    }
    let bytes = |size| Bytes(size).to_string().replace(' ', "");
    let measured = [
        ("--tcc-size", some(bytes(l2.size()))),
        ("--tcc-assoc", some(l2.ways)),
        ("--num-tccs", card.banks.and_then(some)),
        ("--cacheline_size", some(l2.line)),
        ("--tcc-rp", l2.policy.map(gem5_class)),
        ("--tcp-size", l1.as_ref().map(|l1| bytes(l1.size()))),
        ("--tcp-assoc", l1.as_ref().and_then(|l1| some(l1.ways))),
        ("--tcp-rp", l1.as_ref().and_then(|l1| l1.policy).map(gem5_class)),
        ("--WB_L2", writes_back.and_then(some)),
    ];
    card.check_statuses(&json!(export)["options"], &measured, "--tcp-size");
}

/// The `stages` add up to each of the `latencies` in turn, unless a stage is at its `least`.
fn assert_chain<const N: usize>(latencies: [f64; N], stages: [u64; N], least: [u64; N]) {
    let mut total = 0;
    for ((cycles, stage), least) in latencies.into_iter().zip(stages).zip(least) {
        total += stage;
        assert!(stage >= least);
        assert!((total as f64 - cycles).abs() <= 0.5 || stage == least && total as f64 > cycles);
    }
}

/// An overlay, as Accel-Sim reads it.
struct Parsed {
    options: BTreeMap<String, String>,
    /// Those of `-gpgpu_cache:dl2`.
    fields: Vec<String>,
    slices: u64,
    sets: u64,
    line: u64,
    ways: u64,
    channel_bit: u32,
}

impl Parsed {
    fn new(text: &str) -> Self {
        let words =
            text.lines().flat_map(|line| line.split('#').next().unwrap().split_whitespace());
        let words = Vec::from_iter(words.map(str::to_owned));
        let options =
            BTreeMap::from_iter(words.chunks(2).map(|own| (own[0].clone(), own[1].clone())));
        let fields =
            Vec::from_iter(options["-gpgpu_cache:dl2"].split([':', ',']).map(str::to_owned));
        let [sets, line, ways] = [1, 2, 3].map(|nth| fields[nth].parse().unwrap());
        let mapping = options["-gpgpu_mem_addr_mapping"].strip_prefix("dramid@").unwrap();
        let (bit, bits) = mapping.split_once(';').unwrap();
        assert_eq!(bits.replace('.', "").len(), 64);
        // What `locate` knows of.
        assert_eq!(options["-gpgpu_n_sub_partition_per_mchannel"], "1");
        assert_eq!([&options["-gpgpu_memory_partition_indexing"], &fields[8]], ["0", "L"]);
        let (slices, channel_bit) =
            (options["-gpgpu_n_mem"].parse().unwrap(), bit.parse().unwrap());
        Self { options, fields, slices, sets, line, ways, channel_bit }
    }

    /// The slice and the set, by `addrdec_tlx`, `partition_address` and the linear index.
    fn locate(&self, address: u64) -> (u64, u64) {
        let (high, low) = (address >> self.channel_bit, address & ((1 << self.channel_bit) - 1));
        let within = (high / self.slices) << self.channel_bit | low;
        (high % self.slices, (within / self.line) & (self.sets - 1))
    }
}

fn check_accel_sim(card: &Planted) {
    let overlay = Overlay::new(&card.run()).unwrap();
    let (text, l2) = (overlay.text(), &card.l2);
    assert_eq!(text.contains("SIMULATED"), card.simulated);
    let parsed = Parsed::new(&text);
    let Parsed { ref options, ref fields, slices, sets, line, ways, channel_bit } = parsed;
    assert_eq!((ways, line), (l2.ways, l2.line));
    assert!(sets.is_power_of_two() && (1..=1024).contains(&slices));
    // One slice in 64 is the coarsest step of size.
    assert!((slices * sets).abs_diff(l2.sets) <= l2.sets / 128);
    assert!((line..=sets * line).contains(&(1 << channel_bit)));
    let [kind, policy, write, on_write_miss] = [0, 4, 5, 7].map(|nth| &*fields[nth]);
    assert!(kind == "N" && on_write_miss != "L" || kind == "S" && line == 128);
    assert!(["L", "F"].contains(&policy) && ["B", "T"].contains(&write) && fields[6] == "m");
    let clocks = BTreeSet::from_iter(options["-gpgpu_clock_domains"].split(':'));
    let others = [&options["-network_mode"], &options["-gpgpu_simple_dram_model"]];
    assert!(clocks.len() == 1 && others == ["2", "1"]);
    if let Some([l1, l2, memory]) = card.latencies {
        let [own, rop, dram] = ["-gpgpu_l1_latency", "-gpgpu_l2_rop_latency", "-dram_latency"]
            .map(|name| options[name].parse::<u64>().unwrap());
        assert_chain([l1], [own + 4], [5]);
        assert_chain([l2, memory], [rop + 12, dram + 3], [13, 4]);
    }
    let banks = card.banks.map(u64::from);
    // A name, what the options make of it, and what was measured.
    let figures = [
        ("size", some(slices * sets * ways * line), some(l2.size())),
        ("slices", some(slices), banks.and_then(some)),
        ("sets", some(sets), banks.and_then(|banks| some(l2.sets as f64 / banks as f64))),
        ("ways", some(ways), some(l2.ways)),
        ("line", some(line), some(l2.line)),
        ("fetch", some(if kind == "S" { 32 } else { line }), some(card.fetch)),
        ("interleave", some(1 << channel_bit), some(card.interleave)),
        ("policy", some(if policy == "L" { "lru" } else { "fifo" }), l2.policy.and_then(some)),
        (
            "write",
            some(if write == "B" { "back" } else { "through" }),
            card.writes.and_then(|own| some(own.0)),
        ),
        ("write_allocate", some(on_write_miss != "N"), card.writes.and_then(|own| some(own.1))),
        (
            "sector",
            some(if on_write_miss == "L" { 32 } else { 0 }).filter(|_| on_write_miss != "N"),
            card.writes.and_then(|own| some(own.2)),
        ),
    ];
    let record = json!(overlay);
    for (stated, (name, made, _)) in record["figures"].as_array().unwrap().iter().zip(&figures) {
        assert!(stated["name"] == *name && made.iter().all(|made| stated["value"] == **made));
    }
    card.check_statuses(&record["figures"], &figures.map(|own| (own.0, own.2)), "sets");
    card.check_statuses(&record["options"], &[("-gpgpu_n_mem", banks.and_then(some))], "");
    check_traces(card, &parsed);
}

fn check_traces(card: &Planted, overlay: &Parsed) {
    let (run, slice, set) = (card.run(), overlay.slices / 2, overlay.sets - 1);
    let mut traces = Traces::new(&run, Place { slice, set, stride: None }).unwrap();
    traces.add_sweep(Some(&[2, 5])).unwrap();
    let files = traces.files();
    assert!(files.iter().all(|file| file.1.contains("SIMULATED") == card.simulated));
    let words = files.iter().flat_map(|file| file.1.split_whitespace());
    let addresses = words.filter_map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    let lines = BTreeSet::from_iter(addresses.map(|address| address / overlay.line));
    assert_eq!(lines.len(), 2 + 5);
    assert!(lines.iter().all(|line| overlay.locate(line * overlay.line) == (slice, set)));
}

proptest! {
    #![proptest_config(crate::seeded_cases(2000))]

    #[test]
    fn gem5_takes_every_export_and_each_status_is_true(card in cards()) {
        check_gem5(&card);
    }

    #[test]
    fn accel_sim_takes_every_export_and_each_status_is_true(card in cards()) {
        check_accel_sim(&card);
    }
}

#[test]
fn where_the_probe_and_the_map_disagree_nothing_is_measured() {
    let mut run = probe_run(|_| ());
    run.map = Some(Map { sets: answer(Some(4096)), ..Map::inconclusive(0, "") });
    assert_eq!(json!(Gem5Export::new(&run).unwrap())["options"][0]["status"], "assumed");
    assert_has(&Overlay::new(&run).err().unwrap().to_string(), "not determined L2's sets");
}

#[test]
fn a_devices_name_stays_in_its_comment() {
    let mut run = probe_run(|_| ());
    run.device.name = "card\n-dram_latency 1\r\n#BEGIN_TB\nkernel-9.traceg".to_owned();
    let mut traces = Traces::new(&run, Place { slice: 0, set: 0, stride: None }).unwrap();
    traces.add_sweep(Some(&[1])).unwrap();
    let mut texts = Vec::from_iter(traces.files().into_iter().map(|file| file.1));
    texts.extend([Overlay::new(&run).unwrap().text(), Gem5Export::new(&run).unwrap().text()]);
    for text in texts {
        let named = Vec::from_iter(text.lines().filter(|line| line.contains("kernel-9")));
        assert!(named.len() == 1 && named[0].contains("card -dram_latency"), "{text}");
        assert!(named[0].starts_with("# ") || named[0].starts_with("-note = "));
    }
}
