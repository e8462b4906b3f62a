//! Kernel text for each target and variant, and the way from text to a loadable object.

pub mod abi;
mod assemble;
pub mod code_object;
mod gcn;
mod generated;
pub mod hip_source;
mod index;
mod ptx;
mod row_loops;
mod template;

pub use abi::{Kernel, Module, Role};
pub use assemble::Assembler;
pub use generated::Outline;
pub use index::Index;

use crate::cache::{Isa, Target};
pub use crate::pattern::Variant;

/// The source of a module for one target: GCN assembly or PTX. The mixed one has no variant.
pub fn source(module: Module, target: &'static Target, variant: Variant, role: Role) -> String {
    let Isa::Gcn(isa) = &target.isa else {
        return match module {
            Module::OfAVariant => ptx::source(variant, role),
            Module::Mixed => ptx::mixed_source(role),
            Module::Streams => ptx::stream_source(variant, role),
            Module::Survey => ptx::survey_source(variant, role),
            Module::Groups => ptx::groups_source(variant, role),
        };
    };
    let kernels = match module {
        Module::OfAVariant => [&[Kernel::Locate][..], &Kernel::OF_A_VARIANT].concat(),
        Module::Mixed => return gcn::mixed_source(target, isa, role),
        Module::Streams => {
            [&[Kernel::FillWords, Kernel::Copy][..], &Kernel::LOAD_BYTES.map(Kernel::Stream)]
                .concat()
        }
        Module::Survey => vec![Kernel::Survey],
        Module::Groups => vec![Kernel::Pair, Kernel::Atomics],
    };
    gcn::source(&kernels, target, isa, variant, role)
}

/// The source of a kernel that is generated from a kernel file.
pub fn generated_source(outline: &Outline, target: &'static Target, role: Role) -> String {
    match &target.isa {
        Isa::Gcn(isa) => gcn::generated_source(outline, target, isa, role),
        Isa::Ptx => ptx::generated_source(outline, Kernel::Generated.symbol(Variant::PLAIN, role)),
    }
}

/// Of the files that hold a target's source.
pub fn extension(target: &Target) -> &'static str {
    if target.gcn().is_some() { "s" } else { "ptx" }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::cache::TARGETS;

    #[test]
    fn the_asm_folder_is_current() {
        let update = std::env::var_os("SETCLASH_UPDATE_ASM").is_some();
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("asm");
        let mut texts = Vec::new();
        for target in &TARGETS {
            let path = folder.join(target.name).with_extension(extension(target));
            let text = source(Module::OfAVariant, target, Variant::l2(target), Role::Timed);
            // RDNA's many siblings differ from an earlier row in their id alone, and get no file.
            let nameless = text.replace(target.name, "");
            if target.name.starts_with("gfx1") && texts.contains(&nameless) {
                continue;
            }
            texts.push(nameless);
            if update {
                std::fs::create_dir_all(&folder)
                    .and_then(|()| std::fs::write(&path, &text))
                    .unwrap();
            }
            let stored = std::fs::read_to_string(&path).unwrap_or_default();
            assert!(stored == text, "{} is out of date; run scripts/update-asm", path.display());
        }
        assert_eq!(folder.read_dir().unwrap().count(), texts.len(), "stray files in asm/");
    }
}
