//! The levels, and the curve that shows them.

use maud::{Markup, html};

use crate::record::{CacheLevel, CacheLevels, Run, WorkingSet};
use crate::report::answers::{answer_table, of_levels};
use crate::report::levels;
use crate::report::plot::{Axis, Figures, LineChart, Mark, Series, Style};
use crate::report::wording::figure;
use crate::units::Bytes;

pub fn section(run: &Run, all: &CacheLevels, figures: &mut Figures) -> Markup {
    let mark = |point: &WorkingSet| Mark {
        x: point.bytes as f64,
        value: point.latency,
        interval: Some(point.quartiles),
        hover: format!("{}: {} cycles", Bytes(point.bytes).roughly(), figure(point.latency)),
        ..Mark::default()
    };
    let marks = all.curve.iter().map(mark).collect();
    let series = Series { label: format!("{} loads", all.variant), style: Style::nth(0), marks };
    let mut chart = LineChart::from_zero("Latency (cycles)", vec![series]);
    chart.x_axis =
        Some(Axis::bytes("Working set", all.curve.iter().map(|point| point.bytes as f64)));
    let end =
        |level: &CacheLevel| Some((level.size?.low as f64, levels::title(level.name).to_owned()));
    chart.ends = all.levels.iter().filter_map(end).collect();
    let caption = "Each point is the mean of the middle 60% of its loads, and its bar or band spans the middle half. \
                   A dotted line marks what a level holds at the least.";
    html! {
        h2 #levels { "Levels" }
        (levels::table(all).markup(usize::MAX))
        p.faint {
            em { "Size" } ": what one compute unit can use of the level. " em { "Reported" }
            ": what the driver or the vendor states. " em { "Cycles" } ": one load, without the TLB's cost. "
            em { "GB/s" } ": what the whole card reads."
        }
        div.plots { (figures.add("levels", "Latency against working set", &chart, caption)) }
        (answer_table(&of_levels(&run.device, all)))
    }
}
