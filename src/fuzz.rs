//! The entry point through which libFuzzer reaches each parser; `scripts/fuzz` builds and runs it.
//! A refusal is a fine outcome. A panic, a hang or runaway memory is a finding.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use crate::cache::{Policy, Processor, TARGETS, Target};
use crate::error::Result;
use crate::kernel::{self, Outline, Role, Variant};
use crate::pattern::{Layout, OperationName, Program, Sequence, Sequences};
use crate::questions::seq::scoring::Predictor;
use crate::questions::{self, seq, sweep, tune};
use crate::record::{Description, Run};
use crate::run::Sources;
use crate::units::{self, Bytes};
use crate::{device, limits, profiler, report, store, text};

static PARSER: LazyLock<fn(&[u8]) -> Result<()>> =
    LazyLock::new(|| match env::var("FUZZ_PARSER").as_deref() {
        Ok("counters") => counters,
        Ok("lists") => lists,
        Ok("sequences") => sequences,
        Ok("configs") => configs,
        Ok("variants") => variants,
        Ok("runs") => runs,
        Ok("journals") => journals,
        Ok("notation") => notation,
        Ok("maps") => maps,
        Ok("kernels") => kernels,
        other => panic!("FUZZ_PARSER is {other:?}; scripts/fuzz lists the parsers"),
    });
static FILE: LazyLock<PathBuf> =
    LazyLock::new(|| env::temp_dir().join(format!("setclash-fuzz-{}.toml", std::process::id())));
static DEVICE: LazyLock<Description> =
    LazyLock::new(|| device::open("sim:vega20", 0).unwrap().describe().clone());

/// # Safety
/// `data` must point to `size` readable bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn LLVMFuzzerTestOneInput(data: *const u8, size: usize) -> i32 {
    // SAFETY: libFuzzer passes a buffer of `size` bytes, never null, that lives through the call.
    let _ = PARSER(unsafe { std::slice::from_raw_parts(data, size) });
    0
}

fn saved(bytes: &[u8]) -> &'static Path {
    fs::write(&*FILE, bytes).unwrap();
    &FILE
}

fn counters(bytes: &[u8]) -> Result<()> {
    for dispatch in profiler::review(saved(bytes), 0)?.profile.dispatches {
        assert!(dispatch.reading().channels.is_sorted_by(|a, b| a.index < b.index));
        assert!(dispatch.loads() != Some(0) || dispatch.all_loads() == Some(0));
        assert!(dispatch.rate().is_none_or(|rate| (0.0..f64::MAX).contains(&rate.share())));
    }
    Ok(())
}

fn lists(bytes: &[u8]) -> Result<()> {
    let text = text::plain(bytes);
    if let Ok(Bytes(size)) = text.parse() {
        assert_eq!(Bytes(size).to_string().parse::<Bytes>().unwrap().0, size);
    }
    let _ = units::parse_seconds(&text);
    let counts = units::parse_counts(&text, limits::RING_LINES).unwrap_or_default();
    assert!(counts.iter().all(|count| (1..=limits::RING_LINES).contains(count)));
    assert!(units::parse_sizes(&text, limits::STRIDE)?.iter().all(|&size| size <= limits::STRIDE));
    Ok(())
}

fn sequences(bytes: &[u8]) -> Result<()> {
    for sequence in Sequences::of_file(&text::read(saved(bytes))?)?.all {
        assert_eq!(Sequence::parse(&sequence.to_string()).unwrap().items, sequence.items);
    }
    Ok(())
}

/// One sequence, as a command line gives it: on every target, and predicted.
fn notation(bytes: &[u8]) -> Result<()> {
    let sequence = Sequence::parse(&text::plain(bytes))?;
    assert_eq!(Sequence::parse(&sequence.to_string()).unwrap().items, sequence.items);
    for target in &TARGETS {
        let _ =
            sequence.on(target, target.line.value, Variant::l2(target), |line| line as u64 * 4096);
    }
    let predictor = Predictor {
        policies: vec![Policy::Lru, Policy::Rrip],
        ways: 4,
        starts_full: true,
        seed: 0,
    };
    report::blocks_text(&seq::section::blocks(&[predictor.result(&sequence, None)], None));
    Ok(())
}

/// The input as the journal of a sweep that was killed.
fn journals(bytes: &[u8]) -> Result<()> {
    let folder = FILE.with_extension("run");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("run.json"), include_str!("../tests/fixtures/format-1/killed/run.json"))
        .unwrap();
    fs::write(folder.join(store::JOURNAL_FILE), bytes).unwrap();
    render(&questions::load(&folder)?)
}

/// The input as a simulated device's file, and as a sweep's.
fn configs(bytes: &[u8]) -> Result<()> {
    let path = saved(bytes);
    let _ = device::Planted::named(&path.to_string_lossy());
    let (mut sources, mut device) = (Sources::default(), DEVICE.clone());
    let options = sweep::Options::gather(&mut sources, Some(path), "")?;
    let mut config = options.run.config(&mut device)?;
    sweep::plan::add_axes(&options, &sources, &device, &mut config).map(drop)
}

/// The input as the `map.csv` of a device with four sets.
fn maps(bytes: &[u8]) -> Result<()> {
    let map = FILE.with_extension("csv");
    fs::write(&map, bytes).unwrap();
    let file = format!("target = 'gfx908'\n[l2]\nsize = 4096\nmap = '{}'", map.display());
    let planted = device::Planted::named(&saved(file.as_bytes()).to_string_lossy())?;
    for offset in (0..1 << 16).step_by(64) {
        assert!(planted.bank(planted.set(offset, offset)) < planted.geometry.banks as usize);
    }
    Ok(())
}

/// The input as a kernel file, and as `--set`. What is accepted must fit its buffer, and give a kernel.
fn kernels(bytes: &[u8]) -> Result<()> {
    let _ = tune::kernels::settings(&text::plain(bytes));
    let file = tune::kernels::open(&saved(bytes).to_string_lossy())?;
    for target in [Target::find("gfx1201")?, Target::nvidia()] {
        let Ok(workload) = file.workload(target) else { continue };
        let layout = Layout::of(&file, std::slice::from_ref(&workload), limits::BUFFER)?;
        let workload = layout.place(workload);
        kernel::generated_source(&Outline::of(&workload, target).0, target, Role::Timed);
        let program = Program::Generated { workload, laps: 1 };
        assert!(program.fits(layout.bytes));
        program.checksum();
    }
    tune::check_pads(&file)
}

/// And the other lists of names: policies, profilers, operations, targets and counters.
fn variants(bytes: &[u8]) -> Result<()> {
    let text = text::plain(bytes);
    let _ = text.parse::<Policy>();
    let _ = (text.parse::<profiler::Choice>(), text.parse::<OperationName>(), Target::find(&text));
    let names = units::items(&text)?;
    for target in TARGETS.iter().map(Processor::Gpu).chain([Processor::Cpu]) {
        for variant in Variant::select(&names, target).unwrap_or_default().0 {
            assert_eq!(Variant::find(&variant.to_string(), target).unwrap(), variant);
        }
    }
    names.iter().try_for_each(|name| profiler::check_name(name))?;
    profiler::plan_extra(&Vec::from_iter(names.into_iter().map(String::from)));
    Ok(())
}

fn runs(bytes: &[u8]) -> Result<()> {
    render(&questions::load(saved(bytes))?)
}

/// A run that opens must also render.
fn render(run: &Run) -> Result<()> {
    let report = questions::report(run);
    let _ = (report::summary(&report), report::csv_files(&report), report::page(&report, &[]));
    let _ = crate::export::accel_sim::Overlay::new(run).map(|overlay| overlay.text());
    crate::export::Gem5Export::new(run).map(drop)
}
