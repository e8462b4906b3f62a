//! The sequences that were given, and what is predicted of them. No device is in here.

use std::path::Path;

use super::gem5;
use super::options::{Init, Options};
use super::scoring::Predictor;
use crate::cache::Policy;
use crate::error::{Error, Result};
use crate::pattern::Sequences;
use crate::record::SequenceResult;
use crate::{export, limits, profiler, text};

const DEFAULT_WAYS: u32 = 16;

/// Those of `file` if there is one, else the one in `line`.
pub fn read(file: Option<&Path>, line: &str) -> Result<Sequences> {
    let Some(path) = file else { return Sequences::of_line(line) };
    Sequences::of_file(&text::read(path)?).map_err(|error| error.within(path.display()))
}

/// What `seq` was asked, as far as that can be read without a device.
pub struct Asked {
    pub sequences: Sequences,
    pub policies: Vec<Policy>,
    pub ways: Option<u32>,
    init: Option<Init>,
    gem5_hits: Vec<Option<u64>>,
    accel_sim_hits: Vec<Option<u64>>,
}

impl Asked {
    pub fn new(options: &Options) -> Result<Self> {
        let mut sequences = read(options.file.as_deref(), &options.sequence.join(" "))?;
        let (mut policies, ways) = (options.policy.clone().unwrap_or_default(), options.ways);
        let mut seen = std::collections::HashSet::new();
        policies.retain(|policy| seen.insert(policy.name()));
        if let Some(ways) = ways.filter(|ways| !(1..=limits::WAYS).contains(ways)) {
            return Err(Error::input(format!(
                "--ways {ways} is out of range; give 1 to the limit of {}",
                limits::WAYS
            )));
        }
        policies
            .iter()
            .try_for_each(|policy| ways.map_or(Ok(()), |ways| policy.check_ways(ways)))?;
        sequences.warnings.extend(policies.contains(&Policy::Mru).then(|| {
            "`mru` evicts the newest line, as in gem5; what nanoBench calls MRU is `bit-plru`"
                .to_owned()
        }));
        let gem5_hits = options.gem5.as_ref().map(|folder| gem5::hits(folder, sequences.all.len()));
        let gem5_hits = gem5_hits.transpose().map_err(|error| error.within("--gem5"))?;
        let beside_gem5 = policies.iter().filter(|_| gem5_hits.is_some());
        sequences.warnings.extend(beside_gem5.filter_map(|&policy| export::touch_on_fill(policy)));
        let log = options.accel_sim.as_deref().map(|log| accel_sim_hits(log, &sequences));
        let accel_sim_hits = log.transpose().map_err(|error| error.within("--accel-sim"))?;
        Ok(Self {
            sequences,
            policies,
            ways,
            init: options.init,
            gem5_hits: gem5_hits.unwrap_or_default(),
            accel_sim_hits: accel_sim_hits.unwrap_or_default(),
        })
    }

    pub fn predictor(&self, ways: u32, init: Init, seed: u64) -> Result<Predictor> {
        let ways = self.ways.unwrap_or(ways);
        self.policies.iter().try_for_each(|policy| policy.check_ways(ways))?;
        Ok(Predictor {
            policies: self.policies.clone(),
            ways,
            starts_full: self.init.unwrap_or(init) == Init::Full,
            seed,
        })
    }

    pub fn with_simulators(&self, place: usize, result: SequenceResult) -> SequenceResult {
        let [gem5_hits, accel_sim_hits] =
            [&self.gem5_hits, &self.accel_sim_hits].map(|all| all.get(place).copied().flatten());
        SequenceResult { gem5_hits, accel_sim_hits, ..result }
    }

    /// Predicts, with no device.
    pub fn predict(&self, seed: u64) -> Result<Vec<SequenceResult>> {
        let predictor = self.predictor(DEFAULT_WAYS, Init::Empty, seed)?;
        let all = self.sequences.all.iter().enumerate();
        Ok(all
            .map(|(place, sequence)| self.with_simulators(place, predictor.result(sequence, None)))
            .collect())
    }
}

fn accel_sim_hits(log: &Path, sequences: &Sequences) -> Result<Vec<Option<u64>>> {
    let profile = profiler::read::read(log, &[])?;
    let hits = export::accel_sim::sequence_hits(&profile, &sequences.all);
    hits.map_err(|error| error.within(log.display()))
}

/// The error for `# N hits` comments that the results contradict.
pub fn failed_checks(results: &[SequenceResult]) -> Option<Error> {
    let failed = results.iter().zip(1..).filter_map(|(result, nth)| {
        let note = result.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
        Some(format!("sequence {nth} has {}{note}", result.contradiction()?))
    });
    let failed: Vec<String> = failed.collect();
    (!failed.is_empty())
        .then(|| Error::inconclusive(format!("a `# N hits` check failed: {}", failed.join("; "))))
}
