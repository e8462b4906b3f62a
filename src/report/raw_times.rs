//! Raw times as plots and tables: those of the controls, and those behind an answer that failed.

use std::collections::BTreeMap;

use super::block::Block;
use super::plot::{Axis, Column, Columns, Histogram, LineChart, Mark, Plot, Series, Style};
use super::table::{Cell, Table};
use super::wording::{ABSENT, figure, list, series};
use crate::instrument::stats::{self, quantile};
use crate::record::{Controls, Dispatch, DispatchLog, LoggedKernel, Run, Unit};

const BINS: u64 = 60;

/// All that `run` has. `name` tells its plots from those of another.
pub fn of_run(run: &Run, name: &str) -> Vec<Block> {
    let unit = run.device.unit;
    let controls = run.controls.iter().flat_map(|own| of_controls(own, unit, name));
    controls.chain(run.logs.iter().flat_map(|log| of_log(log, unit))).collect()
}

pub fn of_controls(controls: &Controls, unit: Unit, name: &str) -> Vec<Block> {
    let Some(loads) = &controls.loads else { return Vec::new() };
    let flooded = loads.evicted.last().into_iter().flatten();
    let misses = Vec::from_iter(loads.must_miss.iter().chain(flooded).copied());
    if misses.is_empty() || loads.must_hit.iter().any(Vec::is_empty) {
        return Vec::new();
    }
    let histogram = Plot::new(
        &format!("{name}-controls"),
        "Single loads of the controls",
        Histogram { bins: stats::histogram(&loads.must_hit.concat(), &misses), unit },
        "Hits and misses should lie apart. They coincide on uncached memory, overlap under noise, \
         and take few values on a coarse clock. The last bin has all beyond it.",
    );
    let mark = |(times, nth): (&Vec<f64>, u32)| {
        let [low, value, high] = [0.05, 0.5, 0.95].map(|share| quantile(times, share));
        let hover = format!(
            "dispatch {nth}\n{} {unit}\n{} to {}",
            figure(value),
            figure(low),
            figure(high)
        );
        Mark { x: nth.into(), value, interval: Some((low, high)), hover, ..Mark::default() }
    };
    let marks = loads.must_hit.iter().zip(1..).map(mark).collect();
    let hits = Series { label: "must hit".to_owned(), style: Style::nth(1), marks };
    let mut chart = LineChart::from_zero(&format!("Time of one load ({unit})"), vec![hits]);
    chart.x_axis = Some(Axis::whole("Dispatch", 1, loads.must_hit.len().max(1) as u64));
    let by_dispatch = Plot::new(
        &format!("{name}-hits"),
        "The controls' hits, dispatch by dispatch",
        chart,
        "The median, with the range of the middle 90%. It should be level.",
    );
    vec![Block::Plots(vec![histogram, by_dispatch])]
}

fn of_log(log: &DispatchLog, unit: Unit) -> Vec<Block> {
    let DispatchLog { question, answers, made, dispatches } = log;
    let outcome = match answers.is_empty() {
        true => "ended with an error".to_owned(),
        false => format!("left undetermined: {}", series(answers, "and")),
    };
    let mut by_kernel: BTreeMap<LoggedKernel, Vec<u64>> = BTreeMap::new();
    for dispatch in dispatches.iter().filter(|dispatch| dispatch.timed > 0) {
        let times = scaled(dispatch).map(|time| time.round() as u64);
        by_kernel.entry(dispatch.kernel).or_default().extend(times);
    }
    let plots = by_kernel.into_iter().filter(|(_, times)| !times.is_empty());
    let plots = plots.map(|(kernel, times)| spread(question, kernel, times, unit));
    let row = |own: &Dispatch| {
        let times =
            if own.times.is_empty() { ABSENT.into() } else { list(scaled(own).map(figure)) };
        let figures = [own.nth.to_string(), own.kernel.to_string(), list(&own.operations)];
        let counts = [own.loads.to_string(), own.timed.to_string()];
        figures.into_iter().chain(counts).map(Cell::from).chain([Cell::sentence(times)])
    };
    let headings = ["Dispatch", "Kernel", "Operations", "Loads", "Timed", "First times"];
    let table = Block::Table(Table::new(headings, dispatches.iter().map(row)));
    vec![
        Block::Paragraph(format!(
            "`{question}` {outcome}. Of its {made} dispatches, {} were kept: some of each kind, and the last.",
            dispatches.len()
        )),
        Block::Plots(plots.collect()),
        Block::Folded(
            format!("The dispatches of `{question}`, with times as in the plots"),
            vec![table],
        ),
    ]
}

/// The time of each load, or a stream's in microseconds.
fn scaled(dispatch: &Dispatch) -> impl Iterator<Item = f64> {
    let factor = match dispatch.kernel {
        LoggedKernel::Ring => 1.0 / dispatch.timed.max(1) as f64,
        LoggedKernel::Stream => 1e6,
        _ => 1.0,
    };
    dispatch.times.iter().map(move |time| time * factor)
}

/// How `times`, of which there are some, are spread.
fn spread(question: &str, kernel: LoggedKernel, mut times: Vec<u64>, unit: Unit) -> Plot {
    times.sort_unstable();
    let top = times[(times.len() - 1) * 199 / 200].min(u32::MAX.into());
    let width = top / BINS + 1;
    let bin = |time: &u64| time.min(&top) / width;
    let column = |alike: &[u64]| {
        let (from, count) = (bin(&alike[0]) * width, alike.len() as u64);
        let hover = format!("{count} from {} to {}", alike[0], alike[alike.len() - 1]);
        Column { covers: (from, from + width - 1), count, hover }
    };
    let x_label = match (kernel, unit) {
        (LoggedKernel::Stream, _) => "Time of one dispatch (µs)",
        (_, Unit::Cycles) => "Time of one load (cycles)",
        (_, Unit::Nanoseconds) => "Time of one load (ns)",
    };
    let columns = times.chunk_by(|a, b| bin(a) == bin(b)).map(column).collect();
    Plot::new(
        &format!("raw-{question}-{kernel}"),
        &format!("Raw times of {question}: the {kernel} kernel"),
        Columns { x_label, y_label: "Share of the times (%)", columns },
        "Over the dispatches that were kept. The last column has all beyond it.",
    )
}
