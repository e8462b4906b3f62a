//! `setclash emit`.

use std::path::PathBuf;

use serde_json::json;

use super::Reply;
use crate::cache::Target;
use crate::error::{Error, Result};
use crate::kernel::hip_source::{self, Standalone};
use crate::kernel::{self, Assembler, Module, Role, Variant};
use crate::questions::seq;
use crate::record::{Addresses, L2};
use crate::run::GeometryOptions;
use crate::store::{Batch, Kind};
use crate::units::{self, Bytes};

/// Each draft is an open file, and there may be thousands of programs.
const MOST_OPEN_FILES: usize = 64;

/// Write kernels as assembly, sequences as HIP programs, or the ldcg.h header
#[derive(clap::Args)]
#[command(after_help = "Examples:
  setclash emit --target mi100 --assemble --out kernels
  setclash emit --target gfx1201 --variant l2 --streams --survey --out kernels
  setclash emit --target gfx900 --standalone 'A B C A?' --out programs
  setclash emit --target vega20 --standalone 'A B:store <wbinvl1> A+8?' --stride 256K --out programs
  setclash emit --header --out include")]
pub struct Args {
    /// The GPU to write for, such as gfx908 or mi100
    #[arg(long, required_unless_present = "header")]
    target: Option<String>,
    /// Load variants, such as plain,glc+slc [default: those that a sweep covers; l2 with --standalone]
    #[arg(long, visible_alias = "variants", value_name = "LIST", requires = "target")]
    variant: Option<String>,
    /// Also write a loadable .hsaco beside each .s
    #[arg(long, conflicts_with_all = ["header", "standalone"])]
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
    /// Write ldcg.h, an L1-bypassing load for your own HIP kernels on every target
    #[arg(long, conflicts_with_all = ["standalone", "variant"])]
    header: bool,
    /// Write one self-contained HIP program for each sequence, with its offsets written in
    #[arg(long, requires = "sequences")]
    standalone: bool,
    /// With --standalone: a sequence, such as 'A B C A?'
    #[arg(value_name = "SEQ", group = "sequences", requires = "standalone")]
    sequence: Option<String>,
    /// With --standalone: a file with one sequence a line
    #[arg(long, group = "sequences", requires = "standalone")]
    file: Option<PathBuf>,
    /// With --standalone: the bank of the set [default: 0]
    #[arg(long, value_name = "N", requires = "standalone")]
    bank: Option<u64>,
    /// With --standalone: the set within the bank [default: 0]
    #[arg(long, value_name = "N", requires = "standalone")]
    set: Option<u64>,
    /// With --standalone: computed, by the textbook mapping or --stride [default: computed]
    #[arg(long, value_name = "KIND", requires = "standalone", value_parser = units::parse_word::<Addresses>)]
    addresses: Option<Addresses>,
    /// With --standalone: bytes between the lines, such as 256K, in place of the textbook set
    #[arg(long, value_name = "SIZE", requires = "standalone")]
    stride: Option<Bytes>,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    geometry: GeometryOptions,
}

/// Each file's name and contents. All are made before any is written, so a failure leaves nothing.
type Files = Vec<(String, Vec<u8>)>;

impl Args {
    pub fn run(self) -> Result<Reply> {
        let files = match self.target.as_deref().map(Target::find).transpose()? {
            Some(target) if self.standalone => self.programs(target)?,
            Some(target) if !self.header => self.kernels(target)?,
            _ => vec![(hip_source::HEADER_NAME.to_owned(), hip_source::header().into())],
        };
        let mut batch = Batch::wary(&self.out, Kind::Other);
        // A refusal comes before any file does.
        files.iter().try_for_each(|(name, _)| batch.name_for(name.as_ref()).map(drop))?;
        let mut paths = Vec::new();
        for some in files.chunks(MOST_OPEN_FILES) {
            let names = batch.add_all(some)?;
            batch.commit()?;
            paths.extend(names.iter().map(|name| self.out.join(name).display().to_string()));
        }
        Reply::new(&json!({ "files": paths }), paths.join("\n"))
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

    fn programs(&self, target: &'static Target) -> Result<Files> {
        let variant = self.variant.as_deref().unwrap_or("l2");
        if variant.contains(',') {
            return Err(Error::input(format!(
                "--standalone takes one variant, not `{variant}`; run it once for each"
            )));
        }
        let standalone = Standalone {
            target,
            variant: Variant::find(variant, target)?,
            geometry: self.geometry.apply(&mut L2::from(target))?,
            bank: self.bank.unwrap_or(0),
            set: self.set.unwrap_or(0),
            stride: self.stride()?,
        };
        let sequences =
            seq::read(self.file.as_deref(), self.sequence.as_deref().unwrap_or_default())?;
        sequences.warnings.iter().for_each(|warning| crate::warn(format_args!("{warning}")));
        let sequences = sequences.all;
        let digits = sequences.len().to_string().len();
        let program = |(sequence, number)| {
            let name = format!("sequence_{number:0digits$}.hip");
            let program = standalone.program(sequence, &name)?;
            Ok((name, program.into()))
        };
        sequences.iter().zip(1usize..).map(program).collect()
    }
}
