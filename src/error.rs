//! The one error type. Its kind decides the exit status; its message names the cause and the remedy.

use std::fmt;
use std::io::{self, Write};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;
use std::sync::Arc;

/// The result of anything in setclash that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Turns a search that gave up into its reason; other failures stay errors.
pub(crate) fn or_reason<T>(result: Result<T>) -> Result<Result<T, String>> {
    match result {
        Err(error) if error.kind() == ErrorKind::Inconclusive => Ok(Err(error.to_string())),
        other => other.map(Ok),
    }
}

/// A failure, worded for the person who has to fix it.
///
/// Where the system, a driver's binding or a parser gave an error of its own, that is its
/// [`source`](std::error::Error::source).
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// By hand, as a derived one would give the `Arc`, which does not downcast to what it holds.
impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

// Nothing changes an error once it is made, so a panic cannot leave it half changed.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

/// What failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumDiscriminants)]
// The names go on a private twin, so that they add nothing to the public API.
#[strum_discriminants(name(KindName), vis(pub(self)), derive(strum::IntoStaticStr))]
#[strum_discriminants(strum(serialize_all = "lowercase"))]
#[non_exhaustive]
pub enum ErrorKind {
    /// A flag, size, config or file that cannot be used.
    Input,
    /// The driver, the assembler or the GPU.
    Device,
    /// The operating system, such as a full disk.
    System,
    /// The timing controls failed, so no result can be trusted.
    Controls,
    /// The measurements support no answer, or contradict the expected one.
    Inconclusive,
    /// A signal asked the run to stop.
    Interrupted,
    /// The time limit came first.
    Timeout,
}

impl ErrorKind {
    pub(crate) fn name(self) -> &'static str {
        KindName::from(self).into()
    }

    /// Whether the work was told to stop, and did not fail.
    pub(crate) fn is_stop(self) -> bool {
        matches!(self, Self::Interrupted | Self::Timeout)
    }

    pub(crate) fn exit_status(self) -> u8 {
        match self {
            Self::Device | Self::System => 1,
            Self::Input => 2,
            Self::Controls | Self::Inconclusive | Self::Timeout => 3,
            Self::Interrupted => 130,
        }
    }
}

impl Error {
    /// What failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message, source: None }
    }

    pub(crate) fn caused_by(self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self { source: Some(Arc::new(source)), ..self }
    }

    /// An `io::Error` cannot be cloned, so this keeps its code, or else its kind and its words.
    pub(crate) fn caused_by_io(self, cause: &io::Error) -> Self {
        self.caused_by(match cause.raw_os_error() {
            Some(code) => io::Error::from_raw_os_error(code),
            None => io::Error::new(cause.kind(), cause.to_string()),
        })
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        let mut message = message.into();
        if message.contains(char::REPLACEMENT_CHARACTER) {
            message += "\n\u{fffd} stands for a byte that is not UTF-8; if it is in a file, save it as UTF-8";
        }
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn device(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Device, message)
    }

    pub(crate) fn system(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::System, message)
    }

    pub(crate) fn inconclusive(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Inconclusive, message)
    }

    pub(crate) fn timeout() -> Self {
        Self::new(ErrorKind::Timeout, "its time ran out; allow more with --time-limit")
    }

    /// A file that the user named cannot be read.
    pub(crate) fn unreadable(path: &Path, cause: &io::Error) -> Self {
        let path = path.display();
        Self::input(format!("cannot read {path}: {cause}; check the path and its permissions"))
            .caused_by_io(cause)
    }

    pub(crate) fn unwritable(path: &Path, cause: &io::Error) -> Self {
        let remedy = match cause.kind() {
            io::ErrorKind::StorageFull
            | io::ErrorKind::QuotaExceeded
            | io::ErrorKind::FileTooLarge => "free some disk space",
            _ => "choose a folder that you can write to",
        };
        Self::system(format!("cannot write {}: {cause}; {remedy}", path.display()))
            .caused_by_io(cause)
    }

    /// Prints the message on standard error, and returns the exit status.
    pub(crate) fn print(&self) -> u8 {
        let _ = writeln!(io::stderr(), "error: {self}");
        self.kind.exit_status()
    }

    /// Says where the failure arose: a flag, a file or a line of one.
    pub(crate) fn within(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}
