//! How far a long experiment is, for whoever wants to show it.

use indicatif::ProgressBar;

/// Shows nothing unless it is given a bar.
#[derive(Clone)]
pub struct Progress(pub ProgressBar);

impl Default for Progress {
    fn default() -> Self {
        Self(ProgressBar::hidden())
    }
}

impl Progress {
    /// `steps` is 0 where they are not known.
    pub fn begin(&self, doing: &'static str, steps: usize) {
        self.0.set_message(doing);
        self.0.set_position(0);
        self.0.set_length(steps.max(1) as u64);
    }

    /// Starts one of `count` parts, each of which has its own stages.
    pub fn part(&self, nth: usize, count: usize, name: &str) {
        self.0.set_prefix(format!("{}/{count} {name} ", nth + 1));
        self.begin("", count);
        self.advance(nth);
    }

    pub fn advance(&self, steps: usize) {
        self.0.inc(steps as u64);
    }
}
