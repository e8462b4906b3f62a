//! Why a pitch is slower than a padded one. Each experiment takes one possible cause away.

use rand::seq::index;

use super::matrix::Matrix;
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::race::{
    self, AS_GOOD, CLEAR, MOST_LISTED_ROWS, ROUNDS, SCREENING_ROUNDS, SURELY_GOOD, duel,
};
use crate::instrument::replay;
use crate::instrument::throughput::{self, Arm};
use crate::pattern::{PIECE, Starts, Stream, TABLE_WORDS, Walk};
use crate::record::{Advice, Answer, Cause, Estimate};

/// Choices of a few rows.
const DRAWS: usize = 15;
const OTHER_DRAWS: usize = 6;
/// A few rows fit any cache if no more than this is read of each.
const NARROW: u64 = 4 * PIECE;

/// The matrix as L2 sees it: tiles of whole lines, read past L1.
struct Lines<'a> {
    oracle: &'a mut Oracle,
    matrix: &'a Matrix,
    /// The slow one, then the padded one.
    pitches: [u64; 2],
}

impl Lines<'_> {
    fn stream(&self, pitch: u64) -> Stream {
        let align = self.oracle.subject().geometry.line;
        Stream::tiles(
            Starts::Pitched { pitch, align },
            self.matrix.shape.rows,
            self.matrix.shape.width,
        )
    }

    fn arms(&self) -> [Arm; 2] {
        self.pitches.map(|pitch| Arm::new(self.stream(pitch), self.oracle.subject().variant))
    }

    /// The same work, on `count` of the rows only.
    fn arms_on_fewer(&mut self, count: u32, width: u64) -> [Arm; 2] {
        let chosen =
            index::sample(&mut self.oracle.random, self.matrix.shape.rows as usize, count as usize);
        self.arms_on(&chosen.into_vec(), width)
    }

    fn arms_on(&self, chosen: &[usize], width: u64) -> [Arm; 2] {
        self.pitches.map(|pitch| {
            let all = self.stream(pitch);
            let starts = Starts::Listed(chosen.iter().map(|&row| all.start(row as u32)).collect());
            let stream = Stream::tiles(starts, all.rows.min(MOST_LISTED_ROWS), width);
            Arm::new(stream, self.oracle.subject().variant)
        })
    }

    /// Whether the pad, which gains `advised`, does nothing for L2. Whole lines gain `aligned`, but a
    /// row that starts within a line touches one more.
    fn gain_nothing(&mut self, aligned: Estimate, advised: Estimate) -> Result<bool> {
        let is_nothing =
            |gain: Estimate| gain.high < SURELY_GOOD && CLEAR * gain.high < advised.low;
        if !is_nothing(aligned)
            || self.pitches[0].is_multiple_of(self.oracle.subject().geometry.line)
        {
            return Ok(is_nothing(aligned));
        }
        let [slow, padded] = self.pitches.map(|pitch| {
            let stream =
                Stream { starts: Starts::Pitched { pitch, align: 1 }, ..self.stream(pitch) };
            Arm::new(stream, self.oracle.subject().variant)
        });
        Ok(is_nothing(duel(self.oracle, &slow, &padded)?))
    }

    /// Rows so few that they should fit any set. If they are still slow, they share banks.
    fn crowd_banks(&mut self) -> Result<Option<String>> {
        let count = self.oracle.subject().geometry.ways.min(self.matrix.shape.rows);
        let (matrix, pitches) = (self.matrix, self.pitches);
        let gain = race::gain_over_draws(self.oracle, DRAWS, |oracle| {
            Lines { oracle, matrix, pitches }.arms_on_fewer(count, matrix.shape.width.min(NARROW))
        })?;
        Ok(gain.filter(|gain| gain.low > CLEAR).map(|gain| {
            format!(
                "{count} rows, no more than a set is said to hold, are still {:.1} times slower than padded ones",
                gain.median
            )
        }))
    }

    /// Whether the banks, crowded as they are, can deliver what the padded rows get: one step of so
    /// few rows that they miss no more is as fast. Then memory or L1 sets the pace.
    fn banks_keep_up(&mut self, padded: Arm) -> Result<bool> {
        let mut arms = vec![padded];
        let mut count = self.matrix.shape.rows.min(TABLE_WORDS as u32);
        // A set may have fewer ways than is stated.
        while count >= 2 {
            // Rows drawn by chance crowd the banks more than all do. Adjacent ones keep their pattern.
            let (adjacent, width) =
                (Vec::from_iter(0..1 << count.ilog2()), self.matrix.shape.width.min(PIECE));
            let ([drawn, _], [in_order, _]) =
                (self.arms_on_fewer(count, width), self.arms_on(&adjacent, width));
            arms.extend([drawn, in_order]);
            count /= 2;
        }
        throughput::race(self.oracle, &mut arms, SCREENING_ROUNDS)?;
        Ok(arms[1..].iter().any(|arm| SURELY_GOOD * arm.gain_over(&arms[0]).median > 1.0))
    }

    /// Whether other choices of `count` rows beat `all` too. One may spread better over the banks by chance.
    fn are_all_faster(&mut self, count: u32, all: &Arm) -> Result<bool> {
        let mut arms = vec![all.afresh()];
        for _ in 0..OTHER_DRAWS {
            let [slow, _] = self.arms_on_fewer(count, self.matrix.shape.width);
            arms.push(slow);
        }
        throughput::race(self.oracle, &mut arms, SCREENING_ROUNDS)?;
        Ok(arms[1..].iter().all(|arm| arm.gain_over(&arms[0]).median > AS_GOOD))
    }

    /// Of the matrix as it is read, in which every row makes each step together.
    fn spared_misses(&mut self) -> Result<Option<String>> {
        let (line, width) = (self.oracle.subject().geometry.line, self.matrix.shape.width);
        let is_lane = self.matrix.walk == Walk::Lane;
        // A line may be longer than is stated, and must not be seen to miss once for each part.
        let step = line.max(PIECE);
        let unit = if is_lane { step } else { line };
        let requests = |stream: &Stream, column: u64| {
            let of_row = |row| {
                let (from, to) =
                    (stream.start(row) + column, stream.start(row) + width.min(column + step));
                // A lane already has the line in which its last step ended.
                let first = if is_lane && column > 0 { from.div_ceil(unit) } else { from / unit };
                (first * unit..to.next_multiple_of(unit)).step_by(line as usize)
            };
            (0..stream.rows).flat_map(of_row).take(replay::MOST_REQUESTS + 1).collect()
        };
        let (streams, steps) =
            (self.pitches.map(|pitch| self.matrix.stream(pitch)), width.div_ceil(step));
        let rounds = (0..steps).map(|nth| streams.each_ref().map(|own| requests(own, nth * step)));
        replay::spared_misses(self.oracle, steps, rounds)
    }

    /// Fewer rows spread over the banks no better, so if they are faster, they miss less. That is the
    /// pitch's fault only if the padded one gains less from it. So it does where the pitch only makes
    /// each miss dearer, so the pad must also be seen to spare some.
    fn overflow_sets(&mut self) -> Result<Option<String>> {
        let mut count = self.matrix.shape.rows.min(4 * TABLE_WORDS as u32) / 4;
        while count >= self.oracle.subject().geometry.ways / 2 && count > 0 {
            let mut arms = Vec::from(self.arms());
            arms.extend(self.arms_on_fewer(count, self.matrix.shape.width));
            throughput::race(self.oracle, &mut arms, ROUNDS)?;
            let (slow, padded) = (arms[2].gain_over(&arms[0]), arms[3].gain_over(&arms[1]));
            if slow.low > CLEAR * padded.high.max(1.0) && self.are_all_faster(count, &arms[0])? {
                return Ok(self.spared_misses()?.map(|spared| format!(
                    "with {count} different rows the same reads are {:.1} times faster, and padded ones {:.1} times; {spared}",
                    slow.median, padded.median
                )));
            }
            count /= 4;
        }
        Ok(None)
    }
}

pub fn find(
    oracle: &mut Oracle,
    matrix: &Matrix,
    pitch: u64,
    Advice { pad, gain: advised, .. }: Advice,
) -> Result<Answer<Vec<Cause>>> {
    let given = matrix.arm(oracle, pitch);
    let line = oracle.subject().geometry.line;
    let mut shown = Vec::new();
    if !pitch.is_multiple_of(line) {
        let aligned =
            Stream { starts: Starts::Pitched { pitch, align: line }, ..matrix.stream(pitch) };
        let gain = duel(oracle, &given, &Arm::new(aligned, given.variant))?;
        let evidence = format!(
            "the same rows, each moved to the start of its line, are {:.2} times faster",
            gain.median
        );
        shown.extend((gain.low > AS_GOOD).then_some((Cause::Alignment, evidence)));
    }
    let uses_l1 = !given.variant.bypasses_l1(oracle.target());
    let mut lines = Lines { oracle, matrix, pitches: [pitch, pitch + pad] };
    let [slow, padded] = lines.arms();
    let gain = duel(lines.oracle, &slow, &padded)?;
    // L1 may hold the padded rows below L2's rate. What L2 costs beyond that is no cause.
    let cured = if uses_l1 { matrix.arm(lines.oracle, pitch + pad) } else { padded };
    // Chance gives smaller gains, and on a real card fewer rows are faster for other reasons too.
    if gain.low.min(advised.low) > CLEAR
        && (!uses_l1 || duel(lines.oracle, &slow, &cured)?.low > AS_GOOD)
    {
        if let Some(evidence) = lines.crowd_banks()?
            && !lines.banks_keep_up(cured.afresh())?
        {
            shown.push((Cause::Banks, evidence));
        }
        shown.extend(lines.overflow_sets()?.map(|evidence| (Cause::Sets, evidence)));
    } else if uses_l1 && shown.is_empty() && lines.gain_nothing(gain, advised)? {
        shown.push((
            Cause::L1,
            "the same lines, read past L1, gain nothing from the pad".to_owned(),
        ));
    }
    Ok(Cause::answer(
        shown,
        "neither aligned rows, fewer rows nor loads past L1 single out a cause",
    ))
}
