//! A signal or a time limit asks a run to stop between dispatches, so that it can save what it has.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::deadline::Deadline;
use crate::error::{Error, ErrorKind, Result};

static SIGNALLED: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// From now on the signals set a flag. A second Ctrl-C ends the process at once.
pub fn catch() {
    SIGNALLED.get_or_init(|| {
        let flag = Arc::new(AtomicBool::new(false));
        let status = ErrorKind::Interrupted.exit_status().into();
        // Without handlers a signal simply kills the process, which the saved run survives.
        let _ = signal_hook::flag::register_conditional_shutdown(SIGINT, status, flag.clone());
        for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up()) {
            let _ = signal_hook::flag::register(signal, flag.clone());
        }
        flag
    });
}

/// SIGHUP, unless it is ignored, as under `nohup`.
#[cfg(unix)]
fn hang_up() -> Option<i32> {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills that in.
    let handler = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction
    };
    (handler != libc::SIG_IGN).then_some(libc::SIGHUP)
}

#[cfg(not(unix))]
fn hang_up() -> Option<i32> {
    None
}

pub fn requested() -> bool {
    check().is_err()
}

pub fn check() -> Result<()> {
    if SIGNALLED.get().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
        Err(Error::new(ErrorKind::Interrupted, "interrupted"))
    } else if Deadline::in_force().has_passed() {
        Err(Error::timeout())
    } else {
        Ok(())
    }
}
