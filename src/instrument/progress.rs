//! How far a long experiment is, for whoever wants to show it.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Shows nothing unless it is given a bar.
#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    /// Of the larger work that this is a stage of.
    stage: String,
}

impl Default for Progress {
    fn default() -> Self {
        Self { bar: ProgressBar::hidden(), stage: String::new() }
    }
}

impl Progress {
    /// On standard error. It shows only on a terminal, and is cleared when it is dropped.
    pub fn on_terminal() -> Self {
        let style =
            ProgressStyle::with_template("{elapsed:>4} {spinner} {bar:30} {prefix}{wide_msg}");
        let bar =
            ProgressBar::new(1).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.enable_steady_tick(Duration::from_millis(200));
        Self { bar, ..Self::default() }
    }

    /// The same bar, for a stage that has parts of its own.
    pub fn stage(&self, nth: usize, count: usize, name: &str) -> Self {
        self.part(nth, count, name);
        Self { bar: self.bar.clone(), stage: self.bar.prefix() }
    }

    pub fn say(&self, doing: String) {
        self.bar.set_message(doing);
    }

    /// `steps` is 0 where they are not known.
    pub fn begin(&self, doing: &'static str, steps: usize) {
        self.bar.set_message(doing);
        self.bar.set_position(0);
        self.bar.set_length(steps.max(1) as u64);
    }

    /// Starts one of `count` parts, each of which has its own stages.
    pub fn part(&self, nth: usize, count: usize, name: &str) {
        self.bar.set_prefix(format!("{}{}/{count} {name} ", self.stage, nth + 1));
        self.begin("", count);
        self.advance(nth);
    }

    pub fn advance(&self, steps: usize) {
        self.bar.inc(steps as u64);
    }
}
