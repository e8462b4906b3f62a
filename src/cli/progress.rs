//! Progress on standard error, shown only on a terminal and cleared when dropped.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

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
