//! What the whole card reads at once, and at what rate.

use std::fmt;
use std::time::Duration;

use criterion::{Criterion, Throughput};

use super::{Line, Session, clock};
use crate::error::{Error, Result};
use crate::instrument::throughput::{self, Arm};
use crate::limits;
use crate::pattern::{Starts, Stream, TABLE_WORDS, Walk};

/// Rows of the buffer that every compute unit reads at once, over and over, as `setclash pad` does.
///
/// ```
/// let session = setclash::Session::open("sim:mi100", 1)?;
/// let lap = |pitch| setclash::Rows::pitched(&session, 4096, pitch, 512)?.time(1);
/// assert!(lap(8192)? > 4 * lap(8192 + 256)?);
/// # Ok::<(), setclash::Error>(())
/// ```
pub struct Rows<'s> {
    session: &'s Session,
    stream: Stream,
    arm: Arm,
}

impl<'s> Rows<'s> {
    /// The first `width` bytes of `count` rows that start `pitch` bytes apart. At each step all read
    /// their next 128 B, coalesced, with `l2` loads.
    pub fn pitched(session: &'s Session, count: u32, pitch: u64, width: u64) -> Result<Self> {
        if !(1..=limits::ROWS).contains(&count.into())
            || !(1..=pitch).contains(&width)
            || pitch > limits::STRIDE
        {
            return Err(Error::input(format!(
                "{width} B of {count} rows at a pitch of {pitch} B are out of range; give 1 to {} rows, a width from 1 to the pitch, and a pitch up to {}",
                limits::ROWS,
                limits::STRIDE
            )));
        }
        Self::of(session, Stream::tiles(Starts::Pitched { pitch, align: 1 }, count, width))
    }

    /// Up to 8,192 lines as rows, each as often as it takes to fill the card. A card may merge reads
    /// of one line, so compare only lists of one length.
    pub fn of_lines(lines: impl IntoIterator<Item = Line<'s>>) -> Result<Self> {
        let (session, offsets) = Line::gather(lines, TABLE_WORDS)?;
        let units = session.run().device.compute_units.unwrap_or(1);
        let count = throughput::filling_rows(units).next_multiple_of(offsets.len() as u32);
        Self::of(session, Stream::tiles(Starts::Listed(offsets), count, session.geometry().line))
    }

    fn of(session: &'s Session, stream: Stream) -> Result<Self> {
        if stream.reach() > session.buffer_bytes() {
            return Err(Error::input(format!(
                "the rows reach {} B, beyond the buffer's {}; ask for more with Options::buffer",
                stream.reach(),
                session.buffer_bytes()
            )));
        }
        let variant = session.on_gpu(|oracle| Ok(oracle.subject().variant))?;
        Ok(Self { session, arm: Arm::new(stream.clone(), variant), stream })
    }

    /// The same rows, each walked by one lane with plain loads of `element` bytes.
    pub fn by_lane(self, element: u64) -> Result<Self> {
        if !(1..=self.stream.width).contains(&element) {
            return Err(Error::input(format!(
                "an element of {element} B is out of range; give 1 to the rows' width"
            )));
        }
        let stream = Stream { walk: Walk::Lane, element, ..self.stream };
        let mut rows = Self::of(self.session, stream)?;
        rows.arm.variant = self.session.variant("plain")?;
        Ok(rows)
    }

    /// A Criterion for [`time`](Self::time), tuned to about a tenth of a second a benchmark.
    pub fn criterion() -> Criterion {
        clock::brisk()
    }

    /// The bytes of a lap. Give it to `BenchmarkGroup::throughput`, and Criterion reports bytes a second.
    pub fn throughput(&self) -> Throughput {
        Throughput::Bytes(self.stream.bytes())
    }

    /// The time of `laps` laps, as `Bencher::iter_custom` wants it. The launch and a warming lap drop
    /// out, as it is the difference between two dispatches.
    pub fn time(&mut self, laps: u64) -> Result<Duration> {
        let each = self.session.on_gpu(|oracle| self.arm.lap_seconds(oracle, laps))?;
        Ok(clock::duration(each, laps))
    }
}

impl fmt::Debug for Rows<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Rows").field(&self.stream).finish()
    }
}
