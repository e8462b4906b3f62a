//! One profiled run of a program, from its input files to its readings.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use super::child::{self, Ending};
use super::counter::check_name;
use super::failure::{self, Failure};
use super::read::{self, Dispatch};
use super::tool::Profiler;
use crate::error::Error;
use crate::kernel::abi::COUNTED_PREFIX;
use crate::record::Reading;
use crate::text::number::is_count;

/// A program to run under a profiler. It takes no arguments.
pub struct Job<'a> {
    pub program: &'a Path,
    pub env: &'a [(OsString, OsString)],
    /// L2 channels over all dies.
    pub channels: u32,
    pub timeout: Duration,
    pub cancelled: &'a dyn Fn() -> bool,
}

/// The counters of one run.
#[derive(Clone, Debug, PartialEq)]
pub enum Pass {
    /// Always together, so that their ratio means something.
    HitMiss,
    /// With L2's writes to memory, and without channels.
    HitMissWrites,
    Extra(Vec<String>),
}

impl Profiler {
    /// Runs the program once, and returns its counted kernels in dispatch order.
    pub fn collect(&self, job: &Job, pass: &Pass) -> Result<Vec<Reading>, String> {
        let extra = if let Pass::Extra(names) = pass { &names[..] } else { &[] };
        extra.iter().try_for_each(|name| check_name(name)).map_err(|error| error.to_string())?;
        let counters = self.counters(pass, job.channels);
        let writes = if *pass == Pass::HitMissWrites { self.write_counters() } else { Vec::new() };
        let scratch = scratch_folder().map_err(|cause| {
            format!(
                "cannot make a folder for {}: {cause}; set TMPDIR to one that you can write to",
                self.name()
            )
        })?;
        let (log, out) = (scratch.path().join("log"), scratch.path().join("out"));
        let dispatches = self
            .run(job, &counters, scratch.path(), &out, &log)
            .and_then(|()| counted_dispatches(&out, &counters, &writes))
            .map_err(|failure| {
                failure::explain(self, &failure, &counters, &writes, &log, &tables_under(&out))
            })?;
        let reading = |dispatch: Dispatch| {
            let values = extra.iter().zip(&counters);
            let extra = values
                .filter_map(|(name, spelt)| Some((name.clone(), dispatch.value(spelt)?)))
                .collect();
            let each = writes.iter().filter_map(|name| dispatch.value(name));
            let writes = each.map(|count| count as u64).reduce(u64::saturating_add);
            Reading { writes, extra, ..dispatch.reading() }
        };
        Ok(dispatches.into_iter().map(reading).collect())
    }

    fn run(
        &self,
        job: &Job,
        counters: &[String],
        scratch: &Path,
        out: &Path,
        log: &Path,
    ) -> Result<(), Failure> {
        let mut unique = counters.to_vec();
        let mut seen = BTreeSet::new();
        unique.retain(|name| seen.insert(name.clone()));
        let invocation = self.invocation(&unique, scratch, out);
        let start = || {
            fs::create_dir(out)?;
            invocation.files.iter().try_for_each(|(path, content)| fs::write(path, content))?;
            let mut command = Command::new(&self.path);
            command.args(&invocation.args).arg(plain_path(job.program, scratch)?);
            command.envs(job.env.iter().map(|(name, value)| (name, value)));
            child::run(&mut command, log, job.timeout, job.cancelled)
        };
        match start().map_err(Failure::NotStarted)? {
            Ending::Exited(status) if status.success() => Ok(()),
            Ending::Exited(status) => Err(Failure::Crashed(status)),
            Ending::TimedOut => Err(Failure::TimedOut(job.timeout)),
            Ending::Cancelled => Err(Failure::Cancelled),
        }
    }
}

fn counted_dispatches(
    out: &Path,
    counters: &[String],
    writes: &[String],
) -> Result<Vec<Dispatch>, Failure> {
    let mut dispatches = Vec::new();
    for table in tables_under(out).into_iter().filter(|table| has_rows(table)) {
        let profile = read::read(&table, counters).map_err(Failure::Unreadable)?;
        dispatches.extend(
            profile
                .dispatches
                .into_iter()
                .filter(|dispatch| dispatch.kernel.contains(COUNTED_PREFIX)),
        );
    }
    let agents: BTreeSet<&str> = dispatches.iter().map(|dispatch| &*dispatch.place.agent).collect();
    match agents.len() {
        0 => return Err(Failure::NoOutput),
        1 => {}
        _ => return Err(Failure::SeveralAgents(agents.into_iter().map(String::from).collect())),
    }
    let is_missing =
        |name: &&String| dispatches.iter().any(|dispatch| dispatch.value(name).is_none());
    let missing: Vec<String> = counters.iter().filter(is_missing).cloned().collect();
    if !missing.is_empty() {
        return Err(Failure::Missing(missing));
    }
    for name in writes {
        let mut values = dispatches.iter().filter_map(|dispatch| dispatch.value(name));
        if let Some(value) = values.find(|&value| !is_count(value)) {
            let fault = format!("{name} is {value}, which is not a count");
            return Err(Failure::Unreadable(Error::input(fault)));
        }
    }
    dispatches.sort_by_key(|dispatch| dispatch.id);
    Ok(dispatches)
}

/// When it profiles nothing, ncu still writes its `==PROF==` messages.
fn has_rows(table: &Path) -> bool {
    let is_row = |line: Vec<u8>| !line.trim_ascii().is_empty() && !line.starts_with(b"==");
    fs::File::open(table).map_or(true, |file| {
        io::BufReader::new(file).split(b'\n').map_while(Result::ok).any(is_row)
    })
}

/// The counter tables at any depth: the folders differ with every version.
fn tables_under(folder: &Path) -> Vec<PathBuf> {
    let mut tables = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            tables.extend(tables_under(&entry.path()));
        } else if name.ends_with("counters.csv") || name.ends_with("counter_collection.csv") {
            tables.push(entry.path());
        }
    }
    tables.sort();
    tables
}

/// rocprof v1 and v2 are shell scripts that expand their arguments again, and v3 and ncu expand `%`.
fn is_plain(path: &Path) -> bool {
    path.is_absolute()
        && path.to_str().is_some_and(|path| {
            path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
        })
}

fn scratch_folder() -> io::Result<TempDir> {
    let parent = Some(std::env::temp_dir()).filter(|folder| is_plain(folder));
    tempfile::Builder::new().prefix("setclash-").tempdir_in(parent.unwrap_or("/tmp".into()))
}

/// The program's own path if a shell would leave that alone, else a link to it.
fn plain_path(program: &Path, scratch: &Path) -> io::Result<PathBuf> {
    if is_plain(program) {
        return Ok(program.to_owned());
    }
    let (program, link) = (std::path::absolute(program)?, scratch.join("worker"));
    #[cfg(unix)]
    std::os::unix::fs::symlink(program, &link)?;
    #[cfg(not(unix))]
    fs::copy(program, &link)?;
    Ok(link)
}

#[cfg(all(test, unix))]
mod tests;
