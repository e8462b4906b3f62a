//! Reconciles what HIP, HSA and the kernel say about a GPU with the table of targets. The table
//! wins, because drivers are known to misreport, except in what differs between cards of one target.

use std::collections::BTreeMap;

use super::report::{Pci, Report};
use crate::cache::{Grade, TARGETS, Target};
use crate::kernel::Variant;
use crate::record::{Backend, Description, Figure, L2};
use crate::units::Bytes;

const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// All that is said about one of HIP's devices.
#[derive(Clone, Debug, Default)]
pub struct Sighting {
    pub ordinal: usize,
    pub name: String,
    /// What the runtime loads code for: `gfx906:sramecc+:xnack-`.
    pub target_id: String,
    pub integrated: bool,
    pub clock_mhz: Option<f64>,
    pub memory: Option<u64>,
    pub pci: Option<Pci>,
    pub hsa: Option<Report>,
    pub kfd: Option<Report>,
    pub overridden: bool,
}

pub fn override_is_set() -> bool {
    // It may carry a node's number as a suffix.
    std::env::vars_os()
        .any(|(name, value)| name.to_string_lossy().starts_with(OVERRIDE) && !value.is_empty())
}

pub fn supported(name: &str) -> Option<&'static Target> {
    amd_targets().find(|target| target.name == name)
}

pub fn unsupported(what: std::fmt::Arguments) -> String {
    let names: Vec<String> = amd_targets().map(Target::title).collect();
    format!(
        "it is {what}, which is not supported; the supported AMD targets are {}",
        names.join(", ")
    )
}

fn amd_targets() -> impl Iterator<Item = &'static Target> {
    TARGETS.iter().filter(|target| target.gcn().is_some())
}

impl Sighting {
    pub fn id(&self) -> String {
        format!("hip:{}", self.ordinal)
    }

    /// The target that the runtime takes it for.
    pub fn claimed(&self) -> &str {
        self.target_id.split(':').next().unwrap_or_default()
    }

    /// The target that it is. The kernel's word counts only against an override, since some
    /// releases of runtime and kernel name one chip differently.
    fn actual(&self) -> &str {
        let kernels_word = self.kfd.as_ref().and_then(|kfd| kfd.target.as_deref());
        kernels_word.filter(|_| self.overridden).unwrap_or(self.claimed())
    }

    pub fn display_name(&self) -> String {
        if self.name.is_empty() { format!("AMD {}", self.actual()) } else { self.name.clone() }
    }

    /// The target to build kernels for and the description, or why the device cannot be used.
    pub fn describe(&self) -> Result<(&'static Target, Description), String> {
        let (Some(built_for), Some(chip)) = (supported(self.claimed()), supported(self.actual()))
        else {
            return Err(self.refusal());
        };
        let mut warnings = Vec::new();
        if built_for.name != chip.name {
            warnings.push(format!(
                "{OVERRIDE} makes this {} pass for {}: kernels are built for {1} and the geometry is that of {0}; unset it, as cache bits and hazards differ between targets",
                chip.name, built_for.name
            ));
        } else if self.overridden && self.kfd.as_ref().is_none_or(|kfd| kfd.target.is_none()) {
            warnings.push(format!(
                "{OVERRIDE} is set and the kernel does not name this GPU, so it may not be a {} and the geometry may be wrong; unset the variable",
                chip.name
            ));
        }
        let mut l2 = L2::from(chip);
        self.fuse_channels_off(&mut l2, chip);
        let mut details = BTreeMap::from([("target_id".to_owned(), self.target_id.clone())]);
        let size: fn(&Report) -> Option<u64> = |report| report.l2_size;
        for (name, figure, read) in
            [("size", &mut l2.size, size), ("line", &mut l2.line, |report| report.line)]
        {
            let claims: Vec<_> =
                self.reports().filter_map(|(layer, report)| Some((layer, read(report)?))).collect();
            details.extend(claims.iter().map(|(layer, value)| {
                (format!("{}_l2_{name}", layer.to_lowercase()), value.to_string())
            }));
            warnings.extend(reconcile(name, figure, &claims, chip));
        }
        let dies =
            self.reports().find_map(|(_, report)| report.dies).or((chip.dies == 1).then_some(1));
        details.extend(dies.map(|dies| ("dies".to_owned(), dies.to_string())));
        details.extend(self.pci.map(|pci| ("pci".to_owned(), pci.to_string())));
        let description = Description {
            id: self.id(),
            name: self.display_name(),
            target: built_for.name.to_owned(),
            l2_variant: Variant::l2(built_for).to_string(),
            clock_mhz: self.clock_mhz,
            dies: dies.and_then(|dies| dies.try_into().ok()),
            compute_units: self
                .reported(|report| report.compute_units)
                .and_then(|(_, units)| units.try_into().ok())
                .or(Some(chip.compute_units)),
            l3: self
                .reported(|report| report.l3_size)
                .map(|(layer, size)| Figure::new(size, Grade::Reported, layer))
                .or(chip.l3.map(|l3| l3.0.into())),
            memory: self.memory,
            details,
            warnings,
            ..Description::blank(Backend::Hip, l2)
        };
        Ok((built_for, description))
    }

    /// A cut-down card has less L2 than its row, by whole channels. Every layer must say so.
    fn fuse_channels_off(&self, l2: &mut L2, chip: &Target) {
        let channel = l2.size.value / l2.banks.value;
        let mut sizes = self.reports().filter_map(|(_, report)| report.l2_size);
        let Some(size) = sizes.next().filter(|&size| sizes.all(|other| other == size)) else {
            return;
        };
        if chip.cut_down
            && (l2.size.value / 2..l2.size.value).contains(&size)
            && size.is_multiple_of(channel)
        {
            let whole = format!("a whole {} has {}", chip.name, Bytes(l2.size.value));
            l2.size = Figure::new(size, Grade::Reported, &format!("the driver, though {whole}"));
            let grade =
                if l2.banks.grade == Grade::Assumed { Grade::Assumed } else { Grade::Inferred };
            l2.banks = Figure::new(size / channel, grade, "the other channels are fused off");
        }
    }

    /// The kernel's figure, else the runtime's, which is derived from it.
    fn reported(&self, read: fn(&Report) -> Option<u64>) -> Option<(&'static str, u64)> {
        self.reports().filter_map(|(layer, report)| Some((layer, read(report)?))).last()
    }

    fn reports(&self) -> impl Iterator<Item = (&'static str, &Report)> {
        [("HSA", &self.hsa), ("KFD", &self.kfd)]
            .into_iter()
            .filter_map(|(layer, report)| Some((layer, report.as_ref()?)))
    }

    fn refusal(&self) -> String {
        let (claimed, actual) = (self.claimed(), self.actual());
        if supported(actual).is_some() {
            return format!(
                "{OVERRIDE} makes this {actual} pass for {claimed}, which is not supported; unset the variable"
            );
        }
        let kind = if self.integrated { "an integrated GPU, " } else { "" };
        let disguise = if claimed == actual {
            String::new()
        } else {
            format!(" ({OVERRIDE} makes it pass for {claimed}, whose L2 it does not have)")
        };
        unsupported(format_args!("{kind}`{actual}`{disguise}"))
    }
}

/// Notes in the figure's source who agrees with it, and returns a warning about who does not.
fn reconcile(
    name: &str,
    figure: &mut Figure,
    claims: &[(&str, u64)],
    chip: &Target,
) -> Option<String> {
    let (same, different): (Vec<_>, Vec<_>) =
        claims.iter().partition(|claim| claim.1 == figure.value);
    let same: Vec<&str> = same.into_iter().map(|&(layer, _)| layer).collect();
    let different: Vec<String> = different
        .into_iter()
        .map(|&(layer, value)| format!("{} by {layer}", Bytes(value)))
        .collect();
    let warning = (!different.is_empty()).then(|| {
        format!(
            "the L2 {name} is reported as {}, but {} has {} ({}); setclash uses {2}, and --{name} overrides it",
            different.join(" and "),
            chip.name,
            Bytes(figure.value),
            figure.source
        )
    });
    if !same.is_empty() {
        figure.source += &format!("; the same from {}", same.join(" and "));
    }
    warning
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::MIB;

    fn sighting(claimed: &str, actual: &str, l2_size: u64, line: u64) -> Sighting {
        let report = |target: &str| {
            Some(Report {
                target: Some(target.to_owned()),
                l2_size: Some(l2_size),
                line: Some(line),
                ..Report::default()
            })
        };
        Sighting {
            target_id: format!("{claimed}:xnack-"),
            hsa: report(claimed),
            kfd: report(actual),
            overridden: claimed != actual,
            ..Sighting::default()
        }
    }

    #[test]
    fn a_driver_that_agrees_is_named_as_a_source() {
        let (_, mi100) = sighting("gfx908", "gfx908", 8 * MIB, 64).describe().unwrap();
        assert!(mi100.warnings.is_empty(), "{:?}", mi100.warnings);
        assert!(mi100.l2.size.source.ends_with("the same from HSA and KFD"));
        assert_eq!((&*mi100.name, &*mi100.details["dies"]), ("AMD gfx908", "1"));
    }

    #[test]
    fn the_table_wins_over_a_driver_that_misreports() {
        let (_, vega20) = sighting("gfx906", "gfx906", 8 * MIB, 64).describe().unwrap();
        assert_eq!((vega20.l2.size.value, vega20.warnings.len()), (4 * MIB, 1));
        assert!(vega20.warnings[0].contains("8 MiB by HSA and 8 MiB by KFD, but gfx906 has 4 MiB"));
        let (_, mi210) = sighting("gfx90a", "gfx90a", 8 * MIB, 64).describe().unwrap();
        assert_eq!((mi210.l2.line.value, &*mi210.details["hsa_l2_line"]), (128, "64"));
    }

    #[test]
    fn under_an_override_kernels_follow_the_runtime_and_geometry_the_chip() {
        let mut disguised = sighting("gfx906", "gfx908", 8 * MIB, 64);
        let (built_for, description) = disguised.describe().unwrap();
        assert_eq!((built_for.name, description.l2.banks.value), ("gfx906", 32));
        assert!(description.warnings[0].contains("makes this gfx908 pass for gfx906"));
        disguised.kfd = None;
        assert!(disguised.describe().unwrap().1.warnings[0].contains("may not be a gfx906"));
    }

    #[test]
    fn other_targets_are_refused_by_name_even_in_disguise() {
        for (claimed, actual, words) in [
            (
                "gfx1010",
                "gfx1010",
                "`gfx1010`, which is not supported; the supported AMD targets are gfx900",
            ),
            ("gfx1030", "gfx1034", "`gfx1034` (HSA_OVERRIDE_GFX_VERSION makes it pass for gfx1030"),
            ("gfx1010", "gfx1030", "unset the variable"),
        ] {
            let refusal = sighting(claimed, actual, MIB, 128).describe().unwrap_err();
            assert!(refusal.contains(words), "{refusal}");
        }
    }

    #[test]
    fn a_cut_down_card_keeps_the_drivers_size_and_loses_channels() {
        let figures = |target, size| {
            let (_, card) = sighting(target, target, size, 256).describe().unwrap();
            let warned = card.warnings.iter().any(|warning| warning.contains("L2 size"));
            (card.l2.size.value / MIB, card.l2.banks.value, warned)
        };
        // ROCm's specifications give the RX 9070 GRE 6 MiB.
        assert_eq!(figures("gfx1201", 6 * MIB), (6, 24, false));
        assert_eq!(figures("gfx1201", MIB), (8, 32, true));
        assert_eq!(figures("gfx908", 6 * MIB), (8, 32, true));
    }

    #[test]
    fn compute_units_and_the_infinity_cache_are_the_drivers_and_else_the_tables() {
        let mut card = sighting("gfx1100", "gfx1100", 6 * MIB, 128);
        let figures = |card: &Sighting| {
            let Description { compute_units, l3, .. } = card.describe().unwrap().1;
            (compute_units, l3.map(|l3| (l3.value / MIB, l3.grade)))
        };
        assert_eq!(figures(&card), (Some(96), Some((96, Grade::Documented))));
        card.hsa.as_mut().unwrap().compute_units = Some(84);
        card.kfd.as_mut().unwrap().l3_size = Some(80 * MIB);
        assert_eq!(figures(&card), (Some(84), Some((80, Grade::Reported))));
    }

    #[test]
    fn dies_are_given_only_when_known() {
        let mut mi300 = sighting("gfx942", "gfx942", 4 * MIB, 128);
        assert_eq!(mi300.describe().unwrap().1.details.get("dies"), None);
        mi300.kfd.as_mut().unwrap().dies = Some(6);
        assert_eq!(mi300.describe().unwrap().1.details["dies"], "6");
    }
}
