//! Events, on which the runtime's threads sleep until a signal changes.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::lock;

struct Event {
    is_set: bool,
    resets_itself: bool,
}

static EVENTS: Mutex<BTreeMap<u32, Event>> = Mutex::new(BTreeMap::new());
static CHANGED: Condvar = Condvar::new();

/// Returns the lowest free id, which is also the event's slot in the runtime's page of 4,096.
pub(super) fn create(resets_itself: bool) -> Option<u32> {
    let mut events = lock(&EVENTS);
    let id = (1..4096).find(|id| !events.contains_key(id))?;
    events.insert(id, Event { is_set: false, resets_itself });
    Some(id)
}

pub(super) fn destroy(id: u32) {
    lock(&EVENTS).remove(&id);
    CHANGED.notify_all();
}

pub(super) fn set(id: u32, is_set: bool) {
    if let Some(event) = lock(&EVENTS).get_mut(&id) {
        event.is_set = is_set;
    }
    CHANGED.notify_all();
}

/// Says whether the events came before the timeout. One that is destroyed counts as set.
pub(super) fn wait(ids: &[u32], needs_all: bool, timeout: Duration) -> bool {
    let keeps_waiting = |events: &mut BTreeMap<u32, Event>| {
        let set = ids.iter().filter(|id| events.get(id).is_none_or(|event| event.is_set)).count();
        set < if needs_all { ids.len() } else { 1 }
    };
    let (mut events, outcome) = CHANGED
        .wait_timeout_while(lock(&EVENTS), timeout, keeps_waiting)
        .unwrap_or_else(PoisonError::into_inner);
    if outcome.timed_out() {
        return false;
    }
    for id in ids {
        if let Some(event) = events.get_mut(id).filter(|event| event.resets_itself) {
            event.is_set = false;
        }
    }
    true
}
