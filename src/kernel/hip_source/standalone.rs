//! One whole HIP program for a sequence.

use std::collections::BTreeSet;

use crate::cache::{Geometry, PAGE, Target};
use crate::error::{Error, Result};
use crate::kernel::gcn::dialect::{Clock, Dialect};
use crate::kernel::gcn::guards::SALU_WRITE_DONE;
use crate::kernel::gcn::operation::{Operands, instructions};
use crate::kernel::template::fill;
use crate::limits;
use crate::pattern::{Kind, Operation, Sequence, Variant};
use crate::units::Bytes;

const OPERANDS: Operands = Operands {
    address: "%[address]",
    loaded: "%[word]",
    stored: "%[zero]",
    added: "%[zero]",
    returned: "%[word]",
};
/// Ends one instruction's string literal and opens the next, under the first.
const NEXT_INSTRUCTION: &str = "\\n\\t\"\n                 \"";

/// Where, and with which loads, sequences run.
pub struct Standalone {
    pub target: &'static Target,
    /// Of the loads that name no operation.
    pub variant: Variant,
    pub geometry: Geometry,
    pub bank: u64,
    pub set: u64,
    /// Puts the lines this far apart, so that only the first is sure to be in that bank and set.
    pub stride: Option<u64>,
}

impl Standalone {
    /// A whole program, to be saved as `file`.
    pub fn program(&self, sequence: &Sequence, file: &str) -> Result<String> {
        let isa = self.target.gcn().ok_or_else(|| {
            Error::input(format!(
                "--standalone writes HIP for AMD GPUs, and {} is NVIDIA's; use a target such as gfx908",
                self.target.name
            ))
        })?;
        let dialect = Dialect::of(isa.generation);
        let Geometry { size, line, banks, ways, interleave } = self.geometry;
        let offsets = self.offsets(sequence.names.len() as u32)?;
        let buffer_bytes = offsets.last().unwrap_or(&0) + line;
        if buffer_bytes > limits::BUFFER {
            return Err(Error::input(format!(
                "{} lines of one set span more than the limit of {}; use fewer names, or a smaller {}",
                offsets.len(),
                Bytes(limits::BUFFER),
                if self.stride.is_some() { "--stride" } else { "--size" }
            )));
        }
        let accesses = sequence.on(self.target, line, self.variant, |name| offsets[name])?;
        let (mut calls, mut tokens) = (String::new(), Vec::new());
        for (access, item) in accesses.iter().zip(&sequence.items) {
            let (function, token) = (self.function(access.operation), sequence.token(item));
            if access.operation.kind == Kind::InvalidateL1 {
                calls += &format!("    {function}();\n");
            } else {
                let (offset, place) = (access.offset, tokens.len());
                calls += &format!(
                    "    {function}(buffer + {offset:#010x}, &cycles[{place}]);  // {token}\n"
                );
                tokens.push(token);
            }
        }
        let operations = BTreeSet::from_iter(accesses.iter().map(|access| access.operation));
        let definitions = Vec::from_iter(
            operations.into_iter().map(|operation| self.definition(operation, dialect)),
        );
        let names = tokens.chunks(8).map(|row| format!("        \"{}\",\n", row.join("\", \"")));
        let expectation = sequence.check.map(|check| {
            format!("//\n// Hits that the sequence's comment expects: {}", check.hits)
        });
        let placement = match self.stride {
            Some(stride) => {
                format!("The lines are {} apart, to share a set. The first is in", Bytes(stride))
            }
            None => "The offsets share".to_owned(),
        };
        let words = [
            ("target", self.target.name.to_owned()),
            ("variant", self.variant.to_string()),
            ("file", file.to_owned()),
            ("placement", placement),
            ("bank", self.bank.to_string()),
            ("set", self.set.to_string()),
            (
                "geometry",
                format!(
                    "--size {size} --line {line} --banks {banks} --ways {ways} --interleave {interleave}"
                ),
            ),
            ("expectation", expectation.unwrap_or_default()),
            ("count", tokens.len().to_string()),
            ("buffer_bytes", format!("{buffer_bytes:#x}")),
            ("page_bytes", format!("{PAGE:#x}")),
            ("definitions", definitions.join("\n")),
            ("calls", calls),
            ("names", names.collect()),
        ];
        Ok(fill(include_str!("standalone.hip"), &words))
    }

    fn offsets(&self, lines: u32) -> Result<Vec<u64>> {
        let Some(stride) = self.stride else {
            return self.geometry.colliding(self.bank, self.set, lines);
        };
        let line = self.geometry.line;
        if !(line..=limits::STRIDE).contains(&stride) || !stride.is_multiple_of(line) {
            return Err(Error::input(format!(
                "--stride {} cannot part lines of {}; give a multiple of that, up to the limit of {}",
                Bytes(stride),
                Bytes(line),
                Bytes(limits::STRIDE)
            )));
        }
        let first = self.geometry.colliding(self.bank, self.set, 1)?[0];
        Ok((0..u64::from(lines)).map(|nth| first + nth * stride).collect())
    }

    /// `load` for the program's own variant, and otherwise a name such as `load_plain` or `store_glc`.
    fn function(&self, operation: Operation) -> String {
        match operation.kind {
            Kind::Load if operation.variant == self.variant => "load".to_owned(),
            Kind::InvalidateL1 => "invalidate_l1".to_owned(),
            kind => format!("{kind}_{}", operation.variant.symbol()),
        }
    }

    fn definition(&self, operation: Operation, dialect: &Dialect) -> String {
        let (template, more_inputs) = match operation.kind {
            Kind::InvalidateL1 => (include_str!("step.hip"), ""),
            Kind::Load => (include_str!("access.hip"), ""),
            _ => (include_str!("access.hip"), ", [zero] \"v\"(0u)"),
        };
        let access = instructions(operation, dialect, &OPERANDS).join("\n");
        let (clock_type, [start, end]) = match dialect.clock {
            Clock::Memtime => {
                let read = |name| format!("s_memtime %[{name}]\n{}", dialect.scalar_loads_done);
                ("uint64_t", ["start", "end"].map(read))
            }
            Clock::Register(register, _) => (
                "uint32_t",
                ["start", "end"].map(|name| format!("s_getreg_b32 %[{name}], {register}")),
            ),
        };
        let mut timed = vec![dialect.loads_and_lds_done, &start, &access, &end];
        // The compiler guards its own SGPR writes, and cannot see these.
        timed.extend(dialect.guards_sgprs.then_some(SALU_WRITE_DONE));
        let clock_mask = match dialect.clock.mask() {
            u32::MAX => String::new(),
            mask => format!(" & {mask:#x}"),
        };
        let literals =
            |text: &str| Vec::from_iter(text.lines().map(str::trim)).join(NEXT_INSTRUCTION);
        let words = [
            ("function", self.function(operation)),
            ("instructions", literals(&access)),
            ("timed_instructions", literals(&timed.join("\n"))),
            ("clock_type", clock_type.to_owned()),
            ("clock_mask", clock_mask),
            ("inputs", format!("[address] \"v\"(address){more_inputs}")),
        ];
        fill(template, &words)
    }
}
