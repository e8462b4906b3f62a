//! Progress on standard error, shown only on a terminal and cleared when dropped.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::instrument::Progress;

fn start(bar: ProgressBar, template: &str, message: &'static str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = bar.with_style(style).with_message(message);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

pub fn bar(steps: usize, message: &'static str) -> ProgressBar {
    start(ProgressBar::new(steps as u64), "{elapsed:>4} {bar:30} {pos}/{len} {wide_msg}", message)
}

pub fn spinner(message: &'static str) -> ProgressBar {
    start(ProgressBar::new_spinner(), "{elapsed:>4} {spinner} {wide_msg}", message)
}

/// A bar that an experiment fills anew for each of its stages.
pub fn stages(first: &'static str) -> Progress {
    Progress(start(ProgressBar::new(1), "{elapsed:>4} {bar:30} {prefix}{wide_msg}", first))
}
