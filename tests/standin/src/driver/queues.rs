//! The command processor: one thread that works through the packets of every queue.
//! Layouts are those of `hsa.h` and `amd_hsa_signal.h`.

use std::sync::atomic::{AtomicI64, AtomicU16, AtomicU64, Ordering};
use std::sync::{Mutex, Once};
use std::time::Duration;
use std::{panic, thread};

use super::dispatch::{Dispatcher, Packet, Progress};
use super::{Outcome, events, fatal, lock, timestamp};

const VENDOR_SPECIFIC: u8 = 0;
const INVALID: u8 = 1;
const KERNEL_DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;
/// Formats of a vendor-specific packet.
const PM4_COMMANDS: u8 = 1;
const BARRIER_VALUE: u8 = 2;

/// A doorbell is plain memory here, so the thread polls: eagerly after work, slowly when idle.
const SHORTEST_NAP: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_millis(2);

/// Where a queue lies in the runtime's memory.
pub(super) struct Ring {
    pub packets: u64,
    pub capacity: u64,
    pub write_index: u64,
    pub read_index: u64,
}

struct Queue {
    card: usize,
    ring: Ring,
    is_hung: bool,
}

#[repr(C)]
struct Signal {
    kind: u64,
    value: AtomicI64,
    event_mailbox: u64,
    event_id: u32,
    start: AtomicU64,
    end: AtomicU64,
}

/// Indexed by queue id. The thread holds the lock while it works, so no ring vanishes under it.
static QUEUES: Mutex<Vec<Option<Queue>>> = Mutex::new(Vec::new());

/// Returns the queue's id.
///
/// # Safety
/// The ring, its indices and the signals that its packets name must be valid until [`destroy`].
pub(super) unsafe fn create(card: usize, ring: Ring) -> u32 {
    static START: Once = Once::new();
    START.call_once(|| {
        thread::spawn(|| {
            // Without this a bug here would look like a hung kernel.
            let _ = panic::catch_unwind(process_queues);
            fatal("the command processor panicked")
        });
    });
    let mut queues = lock(&QUEUES);
    let id = queues.iter().position(Option::is_none).unwrap_or(queues.len());
    if id == queues.len() {
        queues.push(None);
    }
    queues[id] = Some(Queue { card, ring, is_hung: false });
    id as u32
}

pub(super) fn destroy(id: u32) -> Outcome {
    lock(&QUEUES).get_mut(id as usize).and_then(Option::take).map(drop).ok_or(libc::EINVAL)
}

fn process_queues() {
    let mut dispatcher = Dispatcher::default();
    let mut nap = SHORTEST_NAP;
    loop {
        for queue in lock(&QUEUES).iter_mut().flatten() {
            while queue.process_packet(&mut dispatcher) {
                nap = SHORTEST_NAP;
            }
        }
        thread::sleep(nap);
        nap = LONGEST_NAP.min(nap + nap / 4);
    }
}

impl Queue {
    /// Says whether a packet was completed.
    fn process_packet(&mut self, dispatcher: &mut Dispatcher) -> bool {
        // SAFETY: the indices are valid by the contract of `create`.
        let [write_index, read_index] = [self.ring.write_index, self.ring.read_index]
            .map(|index| unsafe { AtomicU64::from_ptr(index as *mut u64) });
        let index = read_index.load(Ordering::Relaxed);
        if self.is_hung || index >= write_index.load(Ordering::Acquire) {
            return false;
        }
        let slot = self.ring.packets + 64 * (index % self.ring.capacity);
        // SAFETY: the slot lies in the ring, which is valid by the same contract.
        let header = unsafe { AtomicU16::from_ptr(slot as *mut u16) };
        if header.load(Ordering::Acquire) as u8 == INVALID {
            return false;
        }
        // SAFETY: as above. The runtime writes the header last, so the packet is whole.
        let words = unsafe { *(slot as *const [u64; 8]) };
        // SAFETY: the signals that a packet names are valid by the same contract.
        let signal = |word: usize| unsafe { (words[word] as *const Signal).as_ref() };
        let value = |signal: &Signal| signal.value.load(Ordering::Acquire);
        let mut dependencies = (1..6).filter_map(signal).map(value);

        let start = timestamp();
        let [kind, _, format, ..] = words[0].to_le_bytes();
        let is_done = match (kind, format) {
            (KERNEL_DISPATCH, _) => {
                self.is_hung =
                    dispatcher.run(self.card, &Packet::from_words(&words)) == Progress::Hung;
                !self.is_hung
            }
            (BARRIER_AND, _) => dependencies.all(|value| value == 0),
            (BARRIER_OR, _) => dependencies.any(|value| value == 0),
            // The runtime uses these to invalidate the instruction cache, and the model has none.
            (VENDOR_SPECIFIC, PM4_COMMANDS) => true,
            (VENDOR_SPECIFIC, BARRIER_VALUE) => {
                signal(1).map(value).is_none_or(|value| satisfies(value, &words))
            }
            _ => fatal(format!("unknown packet of type {kind}, format {format}")),
        };
        if is_done {
            header.store(INVALID.into(), Ordering::Release);
            read_index.store(index + 1, Ordering::Release);
            if let Some(completion) = signal(7) {
                completion.complete(start);
            }
        }
        is_done
    }
}

/// Whether a signal's value meets the condition of a barrier-value packet.
fn satisfies(value: i64, words: &[u64; 8]) -> bool {
    let (masked, wanted) = (value & words[3] as i64, words[2] as i64);
    match words[4] as u32 {
        0 => masked == wanted,
        1 => masked != wanted,
        2 => masked < wanted,
        _ => masked >= wanted,
    }
}

impl Signal {
    fn complete(&self, start: u64) {
        // Read first: once the value drops, the runtime may destroy the signal.
        let event = (self.event_mailbox != 0).then_some(self.event_id);
        self.start.store(start, Ordering::Relaxed);
        self.end.store(timestamp(), Ordering::Relaxed);
        self.value.fetch_sub(1, Ordering::AcqRel);
        if let Some(id) = event {
            events::set(id, true);
        }
    }
}
