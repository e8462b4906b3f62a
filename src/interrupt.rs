//! Ctrl-C and SIGTERM ask a run to stop between dispatches, so that it can save what it has.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::error::{Error, ErrorKind, Result};

static REQUESTED: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// From now on the signals set a flag. A second Ctrl-C ends the process at once.
pub fn catch() {
    REQUESTED.get_or_init(|| {
        let flag = Arc::new(AtomicBool::new(false));
        let status = ErrorKind::Interrupted.exit_status().into();
        // Without handlers a signal simply kills the process, which the journal survives.
        let _ = signal_hook::flag::register_conditional_shutdown(SIGINT, status, flag.clone());
        let _ = [SIGINT, SIGTERM].map(|signal| signal_hook::flag::register(signal, flag.clone()));
        flag
    });
}

pub fn requested() -> bool {
    REQUESTED.get().is_some_and(|flag| flag.load(Ordering::Relaxed))
}

pub fn check() -> Result<()> {
    if requested() { Err(Error::new(ErrorKind::Interrupted, "interrupted")) } else { Ok(()) }
}
