//! `setclash emit`.

use std::path::PathBuf;

use serde_json::json;

use super::Reply;
use super::emit_kernel::Emitted;
use crate::cache::Target;
use crate::error::{Error, Result};
use crate::export::accel_sim::{Place, Traces};
use crate::kernel::hip_source::{self, Standalone};
use crate::kernel::{self, Assembler, Module, Role, Variant};
use crate::limits;
use crate::pattern::Sequence;
use crate::questions::tune::kernels;
use crate::questions::{self, seq};
use crate::record::{Addresses, L2};
use crate::run::options::List;
use crate::run::{GeometryOptions, checks};
use crate::store::{Batch, Kind};
use crate::units::{self, Bytes};

/// Each draft is an open file, and there may be thousands of programs.
const MOST_OPEN_FILES: usize = 64;

/// Write kernels as assembly, sequences as HIP programs, traces for Accel-Sim, or the ldcg.h header
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("in_one_set"), after_help = "Examples:
  setclash emit --target mi100 --assemble --out kernels
  setclash emit --target gfx1201 --variant l2 --streams --survey --out kernels
  setclash emit --target mi100 --kernel transpose                what `tune` runs
  setclash emit --target gfx900 --standalone 'A B C A?' --out programs
  setclash emit --target vega20 --standalone 'A B:store <wbinvl1> A+8?' --stride 256K --out programs
  setclash emit --accel-sim --run card --out traces              a sweep
  setclash emit --accel-sim --run card 'A B C A?' --out traces
  setclash emit --header --out include")]
pub struct Args {
    /// The GPU to write for, such as gfx908 or mi100
    #[arg(long, required_unless_present_any = ["header", "accel_sim"])]
    target: Option<String>,
    /// Load variants, such as plain,glc+slc [default: those that a sweep covers; l2 for sequences; plain for a kernel file]
    #[arg(long, visible_alias = "variants", value_name = "LIST")]
    variant: Option<String>,
    /// Also write a loadable .hsaco beside each .s
    #[arg(long, requires = "out", conflicts_with_all = ["header", "standalone"])]
    assemble: bool,
    /// Write the kernel that gives each access its own operation, in place of one file a variant
    #[arg(long, requires = "target", conflicts_with_all = ["header", "standalone", "variant"])]
    operations: bool,
    /// Write the kernels with which every compute unit reads rows, as streams_VARIANT
    #[arg(long, requires = "target", conflicts_with_all = ["header", "standalone", "operations"])]
    streams: bool,
    /// Write the kernel that times very many lines, as survey_VARIANT
    #[arg(long, requires = "target", conflicts_with_all = ["header", "standalone", "operations"])]
    survey: bool,
    /// Write the kernels that show which compute units share an L2
    #[arg(long, requires = "target", conflicts_with_all = ["header", "standalone", "operations"])]
    groups: bool,
    /// Print the kernel of a kernel file, or of a built-in one; with --out, write it as kernel.s or kernel.ptx
    #[arg(long, requires = "target", conflicts_with_all = [
        "header", "standalone", "accel_sim", "operations", "streams", "survey", "groups",
    ])]
    kernel: Option<String>,
    /// Write ldcg.h, an L1-bypassing load for your own HIP kernels on every target
    #[arg(long, conflicts_with_all = ["standalone", "variant"])]
    header: bool,
    /// Write one self-contained HIP program for each sequence, with its offsets written in
    #[arg(long, group = "in_one_set", requires = "sequences")]
    standalone: bool,
    /// Write traces for Accel-Sim: of the sequences, or else of a sweep
    #[arg(long, group = "in_one_set", requires = "run", conflicts_with_all = [
        "target", "assemble", "operations", "streams", "survey", "groups", "header",
        "size", "line", "banks", "ways", "interleave",
    ])]
    accel_sim: bool,
    /// With --accel-sim: the run whose overlay, from `export accel-sim`, places the lines
    #[arg(long, value_name = "RUN", conflicts_with_all = ["target", "header"])]
    run: Option<PathBuf>,
    /// With --accel-sim: only rings of these lengths, such as 1..32 [default: around the ways, and tests of L1 and of L2's size]
    #[arg(long, value_name = "LIST", conflicts_with_all = ["target", "header", "sequences"],
        value_parser = |list: &str| units::parse_counts(list, limits::RING_LINES))]
    lines: Option<List<u32>>,
    /// With --standalone or --accel-sim: a sequence, such as 'A B C A?'
    #[arg(value_name = "SEQ", group = "sequences", requires = "in_one_set")]
    sequence: Option<String>,
    /// With --standalone or --accel-sim: a file with one sequence a line
    #[arg(long, group = "sequences", requires = "in_one_set")]
    file: Option<PathBuf>,
    /// With --standalone or --accel-sim: the bank of the set [default: 0]
    #[arg(long, value_name = "N", requires = "in_one_set")]
    bank: Option<u64>,
    /// With --standalone or --accel-sim: the set within the bank [default: 0]
    #[arg(long, value_name = "N", requires = "in_one_set")]
    set: Option<u64>,
    /// With --standalone or --accel-sim: computed, by the textbook mapping or --stride [default: computed]
    #[arg(long, value_name = "KIND", requires = "in_one_set", value_parser = units::parse_word::<Addresses>)]
    addresses: Option<Addresses>,
    /// With --standalone or --accel-sim: bytes between the lines, such as 256K, in place of the textbook set
    #[arg(long, value_name = "SIZE", requires = "in_one_set")]
    stride: Option<Bytes>,
    /// The folder to write to
    #[arg(long, value_name = "DIR", required_unless_present = "kernel")]
    out: Option<PathBuf>,
    #[command(flatten)]
    geometry: GeometryOptions,
}

/// Each file's name and contents. All are made before any is written, so a failure leaves nothing.
type Files = Vec<(String, Vec<u8>)>;

impl Args {
    pub fn run(self) -> Result<Reply> {
        let target = self.target.as_deref().map(Target::find).transpose()?;
        if let Some((kernel, target)) = self.kernel.as_deref().zip(target) {
            return self.generated(kernel, target);
        }
        let files = match target {
            _ if self.accel_sim => self.traces()?,
            Some(target) if self.standalone => self.programs(target)?,
            Some(target) if !self.header => self.kernels(target)?,
            _ => vec![(hip_source::HEADER_NAME.to_owned(), hip_source::header().into())],
        };
        self.write(&files)
    }

    fn write(&self, files: &Files) -> Result<Reply> {
        let out = self.out.as_deref().ok_or_else(|| Error::input("give --out DIR"))?;
        let mut batch = Batch::wary(out, Kind::Other);
        // A refusal comes before any file does.
        files.iter().try_for_each(|(name, _)| batch.name_for(name.as_ref()).map(drop))?;
        let mut paths = Vec::new();
        for some in files.chunks(MOST_OPEN_FILES) {
            let names = batch.add_all(some)?;
            batch.commit()?;
            paths.extend(names.iter().map(|name| out.join(name).display().to_string()));
        }
        Reply::new(&json!({ "files": paths }), paths.join("\n"))
    }

    fn generated(&self, kernel: &str, target: &'static Target) -> Result<Reply> {
        let variant = checks::variant(self.variant.as_deref(), target.into())?;
        let file = kernels::open(kernel)?;
        let emitted = Emitted::new(&file, target, variant.unwrap_or(Variant::PLAIN))?;
        if self.out.is_none() {
            return Reply::new(&emitted, emitted.assembly.clone());
        }
        let assemble = || Assembler::find(target)?.assemble(&emitted.assembly);
        let object = self.assemble.then(assemble).transpose()?;
        let name = format!("kernel.{}", kernel::extension(target));
        let mut files = vec![(name, emitted.assembly.clone().into())];
        files.extend(object.map(|object| ("kernel.hsaco".to_owned(), object.to_vec())));
        self.write(&files)?.with_fields(&emitted)
    }

    fn kernels(&self, target: &'static Target) -> Result<Files> {
        let (variants, notes) = match &self.variant {
            Some(list) => Variant::select(&units::items(list)?, target)?,
            None => (Variant::all(target), Vec::new()),
        };
        for note in notes {
            eprintln!("note: {note}");
        }
        let assembler = self.assemble.then(|| Assembler::find(target)).transpose()?;
        let of_each_variant = |module, prefix: &str| {
            let file =
                |&variant: &Variant| (prefix.to_owned() + &variant.symbol(), module, variant);
            Vec::from_iter(variants.iter().map(file))
        };
        let mut modules = Vec::new();
        if self.operations {
            modules.push(("operations".to_owned(), Module::Mixed, Variant::PLAIN));
        }
        if self.streams {
            modules.extend(of_each_variant(Module::Streams, "streams_"));
        }
        if self.survey {
            modules.extend(of_each_variant(Module::Survey, "survey_"));
        }
        if self.groups {
            modules.push(("groups".to_owned(), Module::Groups, Variant::l2(target)));
        }
        if modules.is_empty() {
            modules = of_each_variant(Module::OfAVariant, "");
        }
        let mut files = Files::new();
        for (name, module, variant) in modules {
            let source = kernel::source(module, target, variant, Role::Timed);
            let object =
                assembler.as_ref().map(|assembler| assembler.assemble(&source)).transpose()?;
            files.push((format!("{name}.{}", kernel::extension(target)), source.into()));
            files.extend(object.map(|object| (format!("{name}.hsaco"), object.to_vec())));
        }
        Ok(files)
    }

    /// Absent for the textbook set.
    fn stride(&self) -> Result<Option<u64>> {
        match (self.addresses, self.stride) {
            (Some(Addresses::Found | Addresses::Mapped), _) => Err(Error::input(
                "found and mapped addresses hold for one allocation on one device, so a program cannot have them written in; use --addresses computed, or run the sequence with `setclash seq --device`",
            )),
            (Some(Addresses::Stride), None) => {
                Err(Error::input("--addresses stride needs --stride SIZE"))
            }
            (_, stride) => Ok(stride.map(|stride| stride.0)),
        }
    }

    /// That of the loads that name none.
    fn one_variant(&self) -> Result<&str> {
        match self.variant.as_deref().unwrap_or("l2") {
            list if list.contains(',') => Err(Error::input(format!(
                "a sequence takes one variant, not `{list}`; run this once for each"
            ))),
            variant => Ok(variant),
        }
    }

    fn sequences(&self) -> Result<Vec<Sequence>> {
        let sequences =
            seq::read(self.file.as_deref(), self.sequence.as_deref().unwrap_or_default())?;
        sequences.warnings.iter().for_each(crate::warn);
        Ok(sequences.all)
    }

    fn traces(&self) -> Result<Files> {
        let path =
            self.run.as_deref().ok_or_else(|| Error::input("--accel-sim needs --run RUN"))?;
        let run = questions::load(path)?;
        let (slice, set) = (self.bank.unwrap_or(0), self.set.unwrap_or(0));
        let traces = Traces::new(&run, Place { slice, set, stride: self.stride()? });
        let mut traces = traces.map_err(|error| error.within(path.display()))?;
        if self.file.is_some() || self.sequence.is_some() {
            traces.add_sequences(&self.sequences()?, self.one_variant()?)?;
        } else if self.variant.is_some() {
            return Err(Error::input(
                "a sweep's loads pass L1 by; give --variant with a sequence, or leave it out",
            ));
        } else {
            traces.add_sweep(self.lines.as_deref())?;
        }
        traces.warnings.iter().for_each(crate::warn);
        Ok(traces.files().into_iter().map(|(name, text)| (name, text.into())).collect())
    }

    fn programs(&self, target: &'static Target) -> Result<Files> {
        let standalone = Standalone {
            target,
            variant: Variant::find(self.one_variant()?, target)?,
            geometry: self.geometry.apply(&mut L2::from(target))?,
            bank: self.bank.unwrap_or(0),
            set: self.set.unwrap_or(0),
            stride: self.stride()?,
        };
        let sequences = self.sequences()?;
        let digits = sequences.len().to_string().len();
        let program = |(sequence, number)| {
            let name = format!("sequence_{number:0digits$}.hip");
            let program = standalone.program(sequence, &name)?;
            Ok((name, program.into()))
        };
        sequences.iter().zip(1usize..).map(program).collect()
    }
}
