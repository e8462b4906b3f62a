//! From GCN assembly to a code object: version 4 with a bare target id, which every HIP from 5.2 on loads.

mod comgr;
mod llvm;

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use super::index::{Index, Key};
use super::{Role, Variant, code_object};
use crate::cache::Target;
use crate::error::{Error, Result};

const CHOICE_VARIABLE: &str = "SETCLASH_ASSEMBLER";
const TRIPLE: &str = "amdgcn-amd-amdhsa";
/// One of gfx12's hints as LLVM 22 spells it, and as ROCm 6.3's comgr does. Neither takes the other's.
const RENAMED_HINT: (&str, &str) = ("TH_STORE_WB", "TH_STORE_RT_WB");

/// Entries stay for the life of the process: HIP reads an image again after loading it.
static OBJECTS: LazyLock<Mutex<Index<Arc<[u8]>>>> = LazyLock::new(Mutex::default);

trait Tool {
    /// Its name and version.
    fn version(&self) -> String;

    /// Assembles and links. The error is the tool's own complaint.
    fn build(&self, target: &str, text: &str) -> Result<Vec<u8>, String>;
}

/// A tool that has been seen to build our kernels for one target.
pub struct Assembler {
    tool: Box<dyn Tool>,
    version: String,
    target: &'static Target,
}

impl Assembler {
    /// Takes comgr, which comes with HIP, else LLVM's tools.
    pub fn find(target: &'static Target) -> Result<Self> {
        let Some(isa) = target.gcn() else {
            return Err(Error::input(format!(
                "{} needs no assembler, as the CUDA driver compiles PTX; leave out --assemble",
                target.name
            )));
        };
        let (use_comgr, use_llvm) = choice()?;
        let comgr = use_comgr.then(comgr::find);
        let llvm = std::iter::once_with(llvm::find).filter(|_| use_llvm).flatten();
        // Every run needs this text for its fill kernel, so the trial is not wasted.
        let trial = super::source(super::Module::OfAVariant, target, Variant::PLAIN, Role::Timed);
        let mut faults = Vec::new();
        for tool in comgr.into_iter().chain(llvm) {
            let assembler = tool.map(|tool| Self { version: tool.version(), tool, target });
            match assembler.and_then(|assembler| assembler.build(&trial).map(|_| assembler)) {
                Ok(assembler) => return Ok(assembler),
                Err(fault) => faults.push(fault),
            }
        }
        Err(Error::device(format!(
            "no assembler works for {} ({}); install ROCm's comgr (the package `comgr`, or Debian's `libamd-comgr2`) and set ROCM_PATH to its installation, or install LLVM {} or later (`apt install llvm lld`)",
            target.name,
            faults.join("; "),
            isa.first_llvm
        )))
    }

    /// Such as `comgr 2.8`.
    pub fn version(&self) -> &str {
        &self.version
    }

    pub fn key<'a>(&'a self, text: &'a str) -> Key<'a> {
        Key { text, target: self.target.name, assembler: &self.version }
    }

    /// The code object of `text`, built on the first call.
    pub fn assemble(&self, text: &str) -> Result<Arc<[u8]>> {
        self.build(text).map_err(|fault| {
            Error::device(format!(
                "cannot assemble a kernel for {} ({fault}); check that TMPDIR has room, or try the other assembler with {CHOICE_VARIABLE}=comgr or llvm",
                self.target.name
            ))
        })
    }

    fn build(&self, text: &str) -> Result<Arc<[u8]>, String> {
        let mut objects = OBJECTS.lock().unwrap_or_else(PoisonError::into_inner);
        let object = objects.get_or_build(self.key(text), || {
            let build = |text: &str| self.tool.build(self.target.name, text);
            let (name, old_name) = RENAMED_HINT;
            let object = match build(text) {
                Err(_) if text.contains(name) => build(&text.replace(name, old_name))?,
                outcome => outcome?,
            };
            code_object::fault(&object, self.target.name).map_or(Ok(object.into()), Err)
        });
        object.map_err(|fault| format!("{}: {fault}", self.version))
    }
}

/// Whether comgr, and whether LLVM's tools, may be used.
fn choice() -> Result<(bool, bool)> {
    match std::env::var(CHOICE_VARIABLE).unwrap_or_default().trim().to_ascii_lowercase().as_str() {
        "" | "auto" => Ok((true, true)),
        "comgr" => Ok((true, false)),
        "llvm" => Ok((false, true)),
        other => Err(Error::input(format!(
            "{CHOICE_VARIABLE}: `{other}` is not an assembler; use auto, comgr or llvm"
        ))),
    }
}

/// The line of a tool's output that says most. A wrong target fails on hundreds.
fn first_complaint(log: &str) -> Option<String> {
    let mut lines = log.lines().map(str::trim).filter(|line| !line.is_empty());
    let error = lines.clone().find_map(|line| Some(line.split_once("error: ")?.1));
    error.or_else(|| lines.next_back()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_is_cut_to_its_first_error() {
        let log =
            "note: x\n<stdin>:3:5: error: invalid instruction\n  s_x\n<stdin>:4:5: error: other\n";
        assert_eq!(first_complaint(log).unwrap(), "invalid instruction");
        assert_eq!(first_complaint("starting\nno space left\n\n").unwrap(), "no space left");
        assert_eq!(first_complaint(" \n"), None);
    }

    #[test]
    #[ignore = "needs comgr or llvm-mc"]
    fn a_text_is_assembled_once_and_a_bad_one_is_explained() {
        let target = Target::find("mi100").unwrap();
        let assembler = Assembler::find(target).unwrap();
        let module = crate::kernel::Module::OfAVariant;
        let text = crate::kernel::source(module, target, Variant::l2(target), Role::Counted);
        let object = assembler.assemble(&text).unwrap();
        assert!(Arc::ptr_eq(&object, &Assembler::find(target).unwrap().assemble(&text).unwrap()));
        let refusal = assembler.assemble(&text.replace("off glc", "off dlc")).unwrap_err();
        assert!(refusal.to_string().contains("dlc"), "{refusal}");
    }
}
