//! A time by which work must end. Each check for an interruption holds the work to it.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// The most that is kept back from a limit, for writing what is known.
const MOST_FOR_PAGES: Duration = Duration::from_secs(1);

thread_local! {
    static IN_FORCE: Cell<Deadline> = const { Cell::new(Deadline(None)) };
}

/// By default there is none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    /// For measuring, where everything must be over within `limit` from now.
    pub fn within(limit: Option<Duration>) -> Self {
        let usable = |limit: Duration| limit - MOST_FOR_PAGES.min(limit / 10);
        Self(limit.and_then(|limit| Instant::now().checked_add(usable(limit))))
    }

    pub fn min(self, other: Self) -> Self {
        Self(self.0.into_iter().chain(other.0).min())
    }

    pub fn time_left(self) -> Option<Duration> {
        self.0.map(|end| end.saturating_duration_since(Instant::now()))
    }

    /// The end of one `nth` of the time that is left.
    pub fn share(self, nth: u32) -> Self {
        Self(self.time_left().map(|left| Instant::now() + left / nth))
    }

    pub fn has_passed(self) -> bool {
        self.time_left().is_some_and(|left| left.is_zero())
    }

    /// The earliest of those that this thread works under.
    pub fn in_force() -> Self {
        IN_FORCE.get()
    }

    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        let outer = IN_FORCE.replace(self.min(Self::in_force()));
        let result = work();
        IN_FORCE.set(outer);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_earlier_deadline_holds_and_only_during_its_work() {
        let [past, far] =
            [0, 1_000_000].map(|seconds| Deadline::within(Some(Duration::from_secs(seconds))));
        assert!(past.during(|| far.during(|| Deadline::in_force().has_passed())));
        assert!(far.during(|| past.during(|| Deadline::in_force().has_passed())));
        assert!(!far.during(|| Deadline::in_force().has_passed()));
        assert!(Deadline::in_force().time_left().is_none());
        assert!(far.share(4).time_left().unwrap().as_secs() <= 250_000);
    }
}
