//! The lines of a config file that follows Accel-Sim's base config.

use serde::Serialize;

use super::shape::Shape;
use super::timing::Timing;
use crate::error::Result;
use crate::export::card::Card;
use crate::export::graded::Graded;
use crate::export::lacks;
use crate::export::setting::{self, Setting};
use crate::record::Run;
use crate::report::wording::terminal_text;

const BASE: &str = "SM90_H100";
/// The base's bits of a DRAM row, bank and column, which simple DRAM does not use.
const DRAM_BITS: &str = "00000000.00000000.00000000.00000000.0000RRRR.RRRRRRRR.RBBBCCCB.CCCSSSSS";

#[derive(Serialize)]
pub struct Overlay {
    #[serde(skip)]
    heading: Vec<String>,
    /// The config that it follows.
    base: &'static str,
    /// The L2 that the options make, figure by figure.
    figures: Vec<Setting>,
    options: Vec<Setting>,
    /// What Accel-Sim cannot express of this card.
    limits: Vec<String>,
}

impl Overlay {
    pub fn new(run: &Run) -> Result<Self> {
        let card = Card::with_shape(run)?;
        let (shape, timing) = (Shape::new(&card), Timing::new(&card));
        let mut options = Vec::from_iter(units(&card).into_iter().chain(channels(&shape)));
        options.push(Setting::new("-gpgpu_cache:dl2", &shape.cache()));
        options.extend(timing.options());
        let mut limits = lacks::of(&card, "Accel-Sim");
        limits.push(format!(
            "The latencies fit loads that pass L1 by. One that misses L1 takes {} cycles more.",
            timing.through_l1()
        ));
        limits.push("L1's size, shape and policy stay the base's, as do the cores.".into());
        limits.extend(card.target.gcn().map(|_| {
            "Accel-Sim runs NVIDIA's instructions, so this is an AMD card's L2 in an NVIDIA GPU."
                .to_owned()
        }));
        let heading = card.heading("Accel-Sim overlay for the L2 and the latencies");
        Ok(Self { heading, base: BASE, figures: shape.figures(), options, limits })
    }

    /// The file.
    pub fn text(&self) -> String {
        let usage = [
            format!("It follows the base config {BASE} of the branch h100-test, or else SM7_QV100:"),
            "  accel-sim.out -trace DIR/kernelslist.g -config gpgpusim.config -config trace.config -config THIS_FILE".to_owned(),
        ];
        let notes = [
            self.heading.clone(),
            usage.into(),
            setting::paragraph(
                "Its L2, in bytes, and with the sets of one slice:",
                &setting::table(&self.figures),
            ),
            setting::paragraph("What it does not express:", &self.limits),
        ];
        let mut lines = setting::comments(notes.concat());
        lines.push(String::new());
        for option in &self.options {
            lines.extend(setting::comments([option.standing()]));
            lines.push(format!("{} {}", option.name, option.value));
        }
        terminal_text(lines)
    }
}

/// The compute units that read from the exported L2, or from a copy of it.
fn units(card: &Card) -> Option<Setting> {
    let all = u64::from(card.run.device.compute_units?);
    let units = match card.mirrored.value || card.groups.value == 1 {
        true => Graded::assumed(all, "the compute units that the device reports"),
        false => Graded::assumed(all / card.groups.value, "one L2's share of the compute units"),
    };
    (units.value > 0).then(|| Setting::new("-gpgpu_n_clusters", &units))
}

fn channels(Shape { slices, interleave, .. }: &Shape) -> [Setting; 4] {
    let mapping = interleave.approximated(
        format!("dramid@{};{DRAM_BITS}", interleave.value.ilog2()),
        format!("channels take turns every {} B", interleave.value),
    );
    let slices_a_channel = Graded::assumed(1, "so that the slices may be any number");
    let indexing = Graded::assumed(0, "no hash, as the base's aborts on many counts of channels");
    [
        Setting::new("-gpgpu_n_mem", slices),
        Setting::new("-gpgpu_n_sub_partition_per_mchannel", &slices_a_channel),
        Setting::new("-gpgpu_memory_partition_indexing", &indexing),
        Setting::new("-gpgpu_mem_addr_mapping", &mapping),
    ]
}
