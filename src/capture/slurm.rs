//! When the Slurm job that this process is in will be ended.

use std::process::Command;
use std::time::Duration;

use crate::profiler::child::{self, Ending};
use crate::units::variable;

/// A busy controller may not answer at all.
const QUERY_TIME: Duration = Duration::from_secs(5);
/// The node's clock and the controller's may differ, and a shared disk may be slow.
const MARGIN: Duration = Duration::from_secs(20);

/// The time that is safe to use. Absent outside a job, and in one that has no limit.
pub fn usable_time() -> Option<Duration> {
    let left = until_end_time().or_else(from_squeue)?;
    Some(left - MARGIN.min(left / 10))
}

/// Slurm sets this from 23.02 on. A job that runs after that time has been given more.
fn until_end_time() -> Option<Duration> {
    let end = jiff::Timestamp::from_second(variable("SLURM_JOB_END_TIME")?.trim().parse().ok()?);
    end.ok()?.duration_since(jiff::Timestamp::now()).try_into().ok()
}

fn from_squeue() -> Option<Duration> {
    let (mut squeue, job) = (Command::new("squeue"), variable("SLURM_JOB_ID")?);
    squeue.args(["--noheader", "--format=%L", &format!("--jobs={job}")]);
    let log = tempfile::NamedTempFile::new().ok()?;
    match child::run(&mut squeue, log.path(), QUERY_TIME, &|| false).ok()? {
        Ending::Exited(status) if status.success() => {
            // The first task of an array has the array's number, and so lists them all.
            std::fs::read_to_string(log).ok()?.lines().filter_map(parse_time_left).min()
        }
        _ => None,
    }
}

/// `[days-][hours:]minutes:seconds`, as squeue's manual has it.
fn parse_time_left(text: &str) -> Option<Duration> {
    let fields = text.trim().rsplit([':', '-']).zip([1, 60, 3600, 86_400]);
    let seconds = fields.map(|(field, unit)| Some(u64::from(field.parse::<u32>().ok()?) * unit));
    seconds.sum::<Option<u64>>().map(Duration::from_secs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn squeues_times_are_read_and_its_words_are_none() {
        let times = ["0:59", "19:58", "1:00:00\n", "2-03:04:05", "UNLIMITED", "NOT_SET", ""];
        let seconds = times.map(|text| parse_time_left(text).map(|time| time.as_secs()));
        assert_eq!(seconds, [Some(59), Some(1198), Some(3600), Some(183_845), None, None, None]);
    }
}
