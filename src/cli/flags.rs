//! The flags of every command that runs an experiment on a device.

use crate::run::Settings;

#[derive(clap::Args)]
pub struct RunFlags {
    /// As for sweep [default: auto]
    #[arg(long)]
    device: Option<String>,
    /// The allocator: device, managed or host [default: device]
    #[arg(long)]
    memory: Option<String>,
    /// The die (MI300) or SM (NVIDIA) whose L2 is measured [default: where the first kernel lands]
    #[arg(long, visible_alias = "sm", value_name = "N")]
    die: Option<String>,
    /// The compute unit of the timed loads, counted within its die [default: where the first kernel lands]
    #[arg(long, value_name = "N")]
    cu: Option<String>,
    /// The run folder [default: a new one under results/runs]
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
    #[command(flatten)]
    geometry: super::geometry::GeometryFlags,
}

impl RunFlags {
    pub fn settings(self, seed: Option<String>) -> Settings {
        let flags = [
            ("device", self.device),
            ("memory", self.memory),
            ("die", self.die),
            ("cu", self.cu),
            ("out", self.out),
            ("seed", seed),
        ];
        self.geometry.settings().with_flags(flags)
    }
}
