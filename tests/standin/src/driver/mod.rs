//! A stand-in for the amdgpu kernel driver, in force in every process that has this library
//! preloaded and `STANDIN_GPUS` set. Nothing starts until such a process touches a GPU's files.

mod allocations;
mod blit;
mod cache_settings;
mod dispatch;
mod drm;
mod events;
mod files;
mod ioctl;
mod log;
mod queues;
mod settings;
mod topology;

use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The exit status of a process that the stand-in ends. The product never uses it.
const FATAL_STATUS: i32 = 70;

/// Ends the process. No status code would carry the message through the runtime.
fn fatal(message: impl Display) -> ! {
    eprintln!("stand-in driver: {message}");
    // SAFETY: `_exit` has no preconditions. It skips the runtime's exit handlers, which may wait
    // for the queue that has just stopped.
    unsafe { libc::_exit(FATAL_STATUS) }
}

/// A panic in the driver ends the process, so poison needs no handling.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The outcome of a call into the driver: an `errno` on failure.
type Outcome = Result<(), std::ffi::c_int>;

/// Nanoseconds of the clock that timestamps use.
fn timestamp() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is a valid place for the answer.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}
