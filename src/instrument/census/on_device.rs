//! The census's view of a real cache.

use rand_pcg::Pcg64Mcg;

use super::rounds::Surveyed;
use crate::cache::PAGE;
use crate::error::Result;
use crate::instrument::{Oracle, Search, TestResult};
use crate::pattern::{Program, Step};
use crate::record::FoundSet;

/// Short lists are mostly second tries, and get fewer waves. On an H100, 32 leave one line in 25
/// without a label, and four leave one in 4,000.
const FEW_WAVES: u32 = 4;
const LINES_A_WAVE: u32 = 1024;

pub struct OnDevice<'a> {
    pub oracle: &'a mut Oracle,
    /// The most that time loads at once.
    pub waves: u32,
}

impl Surveyed for OnDevice<'_> {
    fn misses(&mut self, untimed: Vec<u32>, timed: &[u32], batch: u32) -> Result<Vec<TestResult>> {
        let waves = self.waves.min(FEW_WAVES + timed.len() as u32 / LINES_A_WAVE);
        self.oracle.survey(untimed, timed, batch, waves)
    }

    fn flush(&mut self, lines: u64, stride: u64) -> Result<()> {
        let (buffer, variant) = (self.oracle.buffer(), self.oracle.subject().variant);
        let bytes = (lines * stride).min(buffer / 2);
        let start = (buffer - bytes) / PAGE * PAGE;
        let steps = vec![Step::Read { start, lines: (bytes / stride) as u32 }];
        self.oracle.rig().time(&Program::Evict { steps, stride }, variant).map(drop)
    }

    fn search(&mut self, target: u64, lines: usize) -> Result<Option<FoundSet>> {
        Search::new(self.oracle).set_of(target, lines)
    }

    fn recalibrate(&mut self) -> Result<()> {
        self.oracle.recalibrate()
    }

    fn false_misses(&self) -> f64 {
        self.oracle.false_misses()
    }

    fn loads(&mut self) -> u64 {
        self.oracle.rig().loads()
    }

    fn remedy_for_noise(&mut self) -> String {
        self.oracle.rig().remedy_for_noise()
    }

    fn begin(&mut self, doing: &'static str, lines: usize) {
        self.oracle.begin(doing, lines);
    }

    fn advance(&mut self, lines: usize) {
        self.oracle.progress.advance(lines);
    }

    fn random(&mut self) -> &mut Pcg64Mcg {
        &mut self.oracle.random
    }
}
