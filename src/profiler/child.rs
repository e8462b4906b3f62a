//! Runs a program that may crash or hang, and leaves none of its processes behind.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(10);
/// A process stuck inside a GPU driver outlasts SIGKILL, and must not hold the run up.
const REAP_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
}

/// Runs `command` in a process group of its own, with both its outputs in `log`.
pub fn run(
    command: &mut Command,
    log: &Path,
    timeout: Duration,
    cancelled: &dyn Fn() -> bool,
) -> io::Result<Ending> {
    let log = File::create(log)?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    let group = Group::new()?;
    let mut child = spawn_in(command, group.guard.id())?;
    let ending = wait(&mut child, timeout, cancelled);
    drop(group);
    // The leader may have left the group.
    let _ = child.kill();
    let _ = wait(&mut child, REAP_TIMEOUT, &|| false);
    ending
}

fn wait(child: &mut Child, timeout: Duration, cancelled: &dyn Fn() -> bool) -> io::Result<Ending> {
    let start = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Ending::Exited(status));
        } else if cancelled() {
            return Ok(Ending::Cancelled);
        } else if start.elapsed() >= timeout {
            return Ok(Ending::TimedOut);
        }
        sleep(POLL);
    }
}

/// A process group led by a shell that kills it, itself included, once its input closes.
///
/// The system closes that pipe even if we die by SIGKILL. A parent-death signal would reach the
/// profiler's wrapper script only, and not the program that holds the GPU.
struct Group {
    guard: Child,
}

impl Group {
    fn new() -> io::Result<Self> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", "trap '' HUP INT TERM TSTP TTIN TTOU; read -r _; kill -s KILL 0"]);
        guard.env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { guard: spawn_in(&mut guard, 0)? })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        drop(self.guard.stdin.take());
        let _ = wait(&mut self.guard, REAP_TIMEOUT, &|| false);
    }
}

/// Group 0 is a new one.
#[cfg(unix)]
fn spawn_in(command: &mut Command, group: u32) -> io::Result<Child> {
    std::os::unix::process::CommandExt::process_group(command, group as i32).spawn()
}

#[cfg(not(unix))]
fn spawn_in(_: &mut Command, _: u32) -> io::Result<Child> {
    Err(io::ErrorKind::Unsupported.into())
}
