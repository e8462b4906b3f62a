//! What the executor refuses, and how it says so.

use std::fmt;

/// The rule that a kernel broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The file, its descriptor or its metadata is malformed, or they disagree.
    BadCodeObject,
    /// LLVM's disassembler is missing or failed. This says nothing about the kernel.
    NoDisassembly,
    /// The launch does not fit the kernel.
    BadLaunch,
    /// The executor does not know the instruction, one of its operands or one of its modifiers.
    UnknownInstruction,
    /// A result was used or overwritten before the wait that covers it.
    MissingWait,
    /// The clock was read while a load could still be in flight: the wave's own, or that of a wave that does not time.
    TimerDuringLoad,
    /// The clock was read before the wave's store, atomic or invalidation was known to be complete.
    TimerDuringWrite,
    /// A dependency that the hardware does not check lacks its wait states.
    Hazard,
    /// A register or LDS byte was read before anything was written to it.
    NeverWritten,
    /// Two waves touched one LDS word with no barrier between them.
    LdsRace,
    /// A register lies beyond those that the kernel declares.
    UndeclaredRegister,
    /// An LDS byte lies beyond those that the kernel declares.
    UndeclaredLds,
    /// Kernel arguments were read beyond their declared size.
    UndeclaredArgument,
    /// An address is not aligned to the size of its access.
    Misaligned,
    /// An address lies in no allocation.
    StrayAddress,
    /// The kernel loops for ever or runs off the end of its code.
    DoesNotEnd,
}

impl Rule {
    fn summary(self) -> &'static str {
        match self {
            Self::BadCodeObject => "bad code object",
            Self::NoDisassembly => "no disassembly",
            Self::BadLaunch => "bad launch",
            Self::UnknownInstruction => "unknown instruction",
            Self::MissingWait => "result touched before its wait",
            Self::TimerDuringLoad => "timer read with a load in flight",
            Self::TimerDuringWrite => "timer read with a write in flight",
            Self::Hazard => "hazard",
            Self::NeverWritten => "read of something never written",
            Self::LdsRace => "LDS race",
            Self::UndeclaredRegister => "register beyond those declared",
            Self::UndeclaredLds => "LDS beyond the declared size",
            Self::UndeclaredArgument => "kernel arguments read beyond the declared size",
            Self::Misaligned => "misaligned",
            Self::StrayAddress => "stray address",
            Self::DoesNotEnd => "kernel does not end",
        }
    }
}

/// A broken rule, with the place where it was broken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The rule.
    pub rule: Rule,
    /// The registers, addresses or counts concerned.
    pub detail: String,
    /// Kernel, offset and text of the instruction, if one is to blame.
    pub place: Option<String>,
}

impl Fault {
    #[cold]
    pub(crate) fn new(rule: Rule, detail: impl Into<String>) -> Self {
        Self { rule, detail: detail.into(), place: None }
    }

    pub(crate) fn at(self, kernel: &str, offset: u64, text: &str) -> Self {
        Self { place: Some(format!("{kernel}+{offset:#x} `{text}`")), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        write!(f, "{}: {}", self.rule.summary(), self.detail)
    }
}

impl std::error::Error for Fault {}

pub(crate) type Result<T> = std::result::Result<T, Fault>;

/// Returns a [`Fault`] with a formatted detail unless the condition holds.
macro_rules! require {
    ($condition:expr, $rule:ident, $($detail:tt)+) => {
        if !$condition {
            return Err($crate::fault::Fault::new($crate::fault::Rule::$rule, format!($($detail)+)));
        }
    };
}
pub(crate) use require;
