//! A probed cache as options for gem5 24.0's GPU_VIPER protocol.

use serde::Serialize;

use crate::cache::{Policy, gf2};
use crate::error::{Error, Result};
use crate::record::{Figure, Probe, Run};
use crate::report::wording::{device_name, series, terminal_text};
use crate::units::Bytes;

#[derive(Serialize)]
pub struct Gem5Export {
    options: Vec<Gem5Option>,
    /// What gem5 cannot express of this cache.
    limits: Vec<String>,
    /// The command that writes programs for this cache in gem5.
    emit: String,
}

#[derive(Serialize)]
struct Gem5Option {
    name: &'static str,
    value: String,
    /// `measured`, `simulated` or `assumed`.
    status: &'static str,
    source: String,
}

/// A figure that the probe found, or else the one that stands in for it.
struct Setting {
    value: u64,
    probed: bool,
    source: String,
}

impl Setting {
    fn new(probed: Option<u64>, stated: &Figure) -> Self {
        let source = if probed.is_some() {
            "the probe".to_owned()
        } else {
            format!("not probed; {}", stated.source)
        };
        Self { value: probed.unwrap_or(stated.value), probed: probed.is_some(), source }
    }
}

impl Gem5Export {
    pub fn new(run: &Run) -> Result<Self> {
        let probe = usable_probe(run)?;
        let stated = &run.device.l2;
        let ways = Setting::new(probe.ways.known().map(|&ways| ways.into()), &stated.ways);
        let line = Setting::new(probe.line.known().copied(), &stated.line);
        let sets = probe.sets.known().filter(|_| ways.probed && line.probed);
        let size = Setting::new(
            sets.and_then(|sets| sets.checked_mul(ways.value)?.checked_mul(line.value)),
            &stated.size,
        );
        let mut banks = Setting::new(probe.banks.known().map(|&banks| banks.into()), &stated.banks);

        let mut limits = Vec::new();
        if size.probed && size.value != stated.size.value {
            limits.push(format!(
                "--tcc-size counts the sets that the probe's buffer reached; the device states {}.",
                Bytes(stated.size.value)
            ));
        }
        if !banks.value.is_power_of_two() {
            limits.push(format!(
                "gem5 picks the TCC by address bits, so one TCC stands for the {} banks.",
                banks.value
            ));
            banks.value = 1;
            banks.source = "gem5's default".to_owned();
        }
        let row = ways.value.saturating_mul(line.value);
        if !size.value.is_multiple_of(row)
            || !size.value.checked_div(row).is_some_and(u64::is_power_of_two)
        {
            limits.push(
                "gem5 picks the set by address bits, but size / (ways * line) is no power \
                 of two: round --tcc-size."
                    .to_owned(),
            );
        }
        limits.extend(mapping_limit(probe));
        if let Some(fetch) = probe.fetch.filter(|&fetch| fetch < line.value) {
            limits.push(format!(
                "A miss fetches {} of a line here; gem5 fetches whole lines.",
                Bytes(fetch)
            ));
        }
        let policy = policy_class(probe, &mut limits);
        if banks.value > 1 && stated.interleave.value != line.value {
            limits.push(format!(
                "gem5 changes TCC with every line, and this device's figures say every {}, so lines have other banks and sets there.",
                Bytes(stated.interleave.value)
            ));
        }
        let (target, variant) = program_target(&run.device.target, &mut limits);
        let emit = format!(
            "setclash emit --standalone --file sequences.txt --out programs --target {target} --variant {variant} --size {0} --ways {1} --banks {2} --line {3} --interleave {3}",
            size.value, ways.value, banks.value, line.value
        );
        limits.push(
            "--cacheline_size applies to every cache in gem5, not to the TCC alone.".to_owned(),
        );
        limits.push(
            "No latency is exported: a timed load spans many of gem5's stages, so tune \
             --TCC_latency against it."
                .to_owned(),
        );

        let found = if run.device.simulated { "simulated" } else { "measured" };
        let option = |name, value: String, setting: Setting| {
            let status = if setting.probed { found } else { "assumed" };
            Gem5Option { name, value, status, source: setting.source }
        };
        let mut options = vec![
            option("--tcc-size", Bytes(size.value).to_string().replace(' ', ""), size),
            option("--tcc-assoc", ways.value.to_string(), ways),
            option("--num-tccs", banks.value.to_string(), banks),
            option("--cacheline_size", line.value.to_string(), line),
        ];
        options.extend(policy.map(|class| Gem5Option {
            name: "--tcc-rp",
            value: class.to_owned(),
            status: found,
            source: "the probe".to_owned(),
        }));
        Ok(Self { options, limits, emit })
    }

    /// Whether any option rests on the probe.
    pub fn has_findings(&self) -> bool {
        self.options.iter().any(|option| option.status != "assumed")
    }

    /// The options as they are typed.
    pub fn arguments(&self) -> Vec<String> {
        self.options.iter().map(|option| format!("{}={}", option.name, option.value)).collect()
    }

    /// Comments that qualify the options, and last the options on one line.
    pub fn text(&self, run: &Run) -> String {
        let mut lines =
            vec![format!("# gem5 24.0 options for the L2 of {}", device_name(&run.device))];
        if run.device.simulated {
            lines.push(
                "# SIMULATED: the probe ran on a model, so nothing here describes hardware."
                    .to_owned(),
            );
        }
        for Gem5Option { name, status, source, .. } in &self.options {
            lines.push(format!("#   {name:17}{status} ({source})"));
        }
        lines.push("# What gem5 cannot express:".to_owned());
        lines.extend(self.limits.iter().map(|limit| format!("#   {limit}")));
        lines.push(
            "# To write programs for it, with one sequence on each line of the file:".to_owned(),
        );
        lines.push(format!("#   {}", self.emit));
        lines.push(self.arguments().join(" "));
        terminal_text(lines)
    }
}

fn usable_probe(run: &Run) -> Result<&Probe> {
    let fault = match &run.probe {
        _ if run.device.tests_l1() => {
            "it tests a CPU's L1d, and gem5's TCC is a GPU's L2; probe a GPU or `sim:mi100`"
        }
        _ if run.controls.as_ref().is_some_and(|controls| !controls.passed) => {
            "its timing controls failed; `setclash doctor` names the remedy"
        }
        Some(probe) => return Ok(probe),
        None => "it holds no probe; make one with `setclash probe --out DIR`",
    };
    Err(Error::input(format!("cannot export this run: {fault}")))
}

/// The nearest target that gem5 24.0 offers, and the bit with which its loads pass L1 by.
fn program_target(target: &str, limits: &mut Vec<String>) -> (&'static str, &'static str) {
    let nearest = match target {
        "gfx908" => "gfx908",
        "gfx90a" => "gfx90a",
        "gfx942" | "gfx950" => "gfx942",
        _ => "gfx900",
    };
    if nearest != target {
        limits.push(format!("gem5 has no {target}, so programs for it are built for {nearest}."));
    }
    limits.push(match nearest {
        "gfx900" => "apu_se.py runs gfx900 only with --dgpu --gfx-version=gfx900.".to_owned(),
        _ => format!("Only full-system mode runs {nearest}; apu_se.py takes gfx900 and gfx902."),
    });
    if nearest != "gfx942" {
        return (nearest, "glc");
    }
    limits.push("gem5 ignores sc1, which is the variant `l2` on gfx942, so L1 would serve those loads. Programs for it use sc0.".to_owned());
    (nearest, "sc0")
}

/// How gem5 24.0 departs from a policy: its TCC touches each line that it fills.
pub fn touch_on_fill(policy: Policy) -> Option<String> {
    let effect = match policy {
        Policy::Lip => "turns LIP into LRU",
        Policy::Rrip => "makes RRIP insert at 1, not 2",
        Policy::SecondChance => "gives every new line its second chance",
        _ => return None,
    };
    Some(format!(
        "gem5 24.0's TCC touches each line that it fills, which {effect}; gem5/gem5#1564 mends that"
    ))
}

fn mapping_limit(probe: &Probe) -> Option<String> {
    let Some(mapping) = probe.mapping.known() else {
        return Some(
            "The mapping was not determined. gem5 takes the set from a plain slice of the \
             address, and this cache may hash it."
                .to_owned(),
        );
    };
    // The masks span a plain slice exactly when they use adjacent bits, and no more than their rank.
    let bits = mapping.masks.iter().fold(0, |all, mask| all | mask);
    let adjacent =
        bits == 0 || bits.leading_zeros() + bits.count_ones() + bits.trailing_zeros() == u64::BITS;
    let plain =
        adjacent && gf2::basis(mapping.masks.iter().copied()).len() == bits.count_ones() as usize;
    (!plain).then(|| {
        "The index is hashed. gem5 takes the set from a plain slice of the address, \
         so other addresses will conflict there."
            .to_owned()
    })
}

/// What `--tcc-rp` calls a policy. 24.0 takes no BIP, BRRIP or Random, and has no bit-PLRU.
fn class(policy: Policy) -> Option<&'static str> {
    match policy {
        Policy::Lru => Some("LRURP"),
        Policy::Fifo => Some("FIFORP"),
        Policy::Mru => Some("MRURP"),
        Policy::Lfu => Some("LFURP"),
        Policy::Lip => Some("LIPRP"),
        Policy::Nru => Some("NRURP"),
        Policy::Rrip => Some("RRIPRP"),
        Policy::SecondChance => Some("SecondChanceRP"),
        Policy::TreePlru => Some("TreePLRURP"),
        Policy::Bip
        | Policy::Brrip
        | Policy::Random
        | Policy::BitPlru
        | Policy::LipClassroom
        | Policy::SecondChanceClassroom => None,
    }
}

fn policy_class(probe: &Probe, limits: &mut Vec<String>) -> Option<&'static str> {
    let Some(policies) = probe.policy.known().filter(|policies| !policies.is_empty()) else {
        limits.push(
            "The policy was not determined, so gem5's default, TreePLRURP, is assumed.".to_owned(),
        );
        return None;
    };
    let names = series(policies, "or");
    let Some((policy, class)) = policies.iter().find_map(|&policy| Some((policy, class(policy)?)))
    else {
        limits.push(format!(
            "The policy is {names}, which --tcc-rp does not take in 24.0; its \
             default, TreePLRURP, is assumed."
        ));
        return None;
    };
    if policies.len() > 1 {
        limits.push(format!(
            "The policy is {names}: no sequence told them apart, and {policy} stands for them."
        ));
    }
    limits.extend(touch_on_fill(policy).map(|limit| limit + "."));
    Some(class)
}
