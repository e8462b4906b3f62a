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

    pub fn advance(&self, steps: usize) {
        self.0.inc(steps as u64);
    }
}
