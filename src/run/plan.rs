//! What a question hands to the session, once it has seen the device.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::instrument::{AnyOracle, Needs};
use crate::kernel::Variant;
use crate::limits;
use crate::record::Run;

pub trait Experiment {
    /// Puts its results into `run`. Returns what a profiler should count, if anything.
    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>>;

    fn join(&self, _counters: &Joined, _run: &mut Run) {}

    /// The failure, if any, of a run that did all its work.
    fn failure(&self, run: &Run) -> Option<Error>;
}

pub struct Plan {
    pub experiment: Box<dyn Experiment>,
    pub needs: Needs,
    /// The controls note what serves a reload under each.
    pub variants: Vec<Variant>,
    /// Whether it gets a run folder even if none is named.
    pub is_kept: bool,
    pub warnings: Vec<String>,
    /// The most that it measures for, unless the user says otherwise. Absent if its input bounds it.
    pub usual_time: Option<Duration>,
}

impl Plan {
    pub fn new(experiment: impl Experiment + 'static, needs: Needs) -> Self {
        let experiment = Box::new(experiment);
        let (variants, warnings, usual_time) = (Vec::new(), Vec::new(), Some(limits::SEARCH_TIME));
        Self { experiment, needs, variants, is_kept: true, warnings, usual_time }
    }
}
