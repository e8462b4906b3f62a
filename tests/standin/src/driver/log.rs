//! The dispatch log, on which a stand-in profiler can be built.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use super::dispatch::Packet;
use super::settings::settings;
use super::{fatal, timestamp};
use crate::executor::Report;
use crate::kernel::Kernel;
use crate::model::ChannelCounts;

const HEADER: &str =
    "pid,gpu,kernel,grid,workgroup,lds,vgprs,sgprs,start_ns,end_ns,hits,misses,dies,units,writes\n";

pub(super) fn record(card: usize, kernel: &Kernel, packet: &Packet, start: u64, report: &Report) {
    let Some(path) = &settings().log else { return };
    let per_channel = |count: fn(&ChannelCounts) -> u64| {
        report
            .channels
            .iter()
            .map(|channel| count(channel).to_string())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let listed = |bits: u128| {
        let numbers = (0..u128::BITS).filter(|number| bits >> number & 1 == 1);
        Vec::from_iter(numbers.map(|number| number.to_string())).join(" ")
    };
    let row = format!(
        "{},{card},{},{},{},{},{},{},{start},{},{},{},{},{},{}\n",
        std::process::id(),
        kernel.metadata.name,
        packet.grid[0],
        packet.workgroup[0],
        packet.lds_size,
        kernel.metadata.vgprs,
        kernel.metadata.sgprs,
        timestamp(),
        per_channel(|channel| channel.hits),
        per_channel(|channel| channel.misses),
        listed(report.dies.into()),
        listed(report.units),
        report.writes,
    );
    append(path, &row)
        .unwrap_or_else(|error| fatal(format!("cannot write {}: {error}", path.display())));
}

fn append(path: &Path, row: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().create(true).append(true).open(path)?;
    // A parent and its child may share the log.
    file.lock()?;
    let header = if file.metadata()?.len() == 0 { HEADER } else { "" };
    file.write_all([header, row].concat().as_bytes())
}
