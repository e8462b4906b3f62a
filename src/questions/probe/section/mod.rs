//! A probe's answers, and the evidence for each.

mod sharing;

use crate::record::{Addresses, Agreement, CliffStep, Form, HistogramBin, Probe, Run, XorMapping};
use crate::report::plot::{Histogram, LineChart, Mark, Plot, Series, Share, Shares, Style};
use crate::report::structure;
use crate::report::wording::{cache_level, cache_name, count, figure, percent, role, series};
use crate::report::{
    Block, Cell, Fact, Listing, ONE_LANE, POINTS_FILE, Section, Table, Value, what_it_has,
};
use crate::units::Bytes;

pub const FILES: [&str; 2] = ["histogram.csv", "policies.csv"];

pub fn of(run: &Run) -> Option<Section> {
    let probe = run.probe.as_ref()?;
    let mapping = mapping(run, probe);
    let map_tells_it = mapping.listing == Listing::Detail;
    let mut answers = vec![structure::ways(&probe.ways), line(probe), structure::sets(&probe.sets)];
    // L1 has no banks.
    answers.extend(run.device.l1.is_none().then(|| structure::banks(&probe.banks)));
    answers.extend([structure::policy(&probe.policy), mapping]);
    answers.extend(sharing::facts(probe));
    let given = run.config.variants.first().filter(|_| run.config.lines.is_empty());
    let finding = finding(run, &answers)
        + &given.map(|name| format!(", under {name} loads")).unwrap_or_default();
    let mut evidence = vec![Block::Plots(plots(run, probe, cache_level(&run.device)))];
    if !map_tells_it {
        evidence.extend(masks(probe));
    }
    // The size follows its three factors. The finding has named those, and leaves it out.
    answers.splice(3..3, structure::size(run));
    evidence.extend(sharing::evidence(probe));
    if let Some(l1) = &probe.l1 {
        answers.extend(of_l1(l1));
        let plots = plots(run, l1, "L1").into_iter().map(|plot| plot.of("L1"));
        evidence.push(Block::Folded(
            "The evidence on L1".to_owned(),
            [Block::Plots(plots.collect())].into_iter().chain(masks(l1)).collect(),
        ));
    }
    Some(Section {
        anchor: "structure",
        title: "Structure",
        finding,
        brief: Some(Vec::new()),
        answers,
        remarks: Vec::from_iter(on_l1(run, probe).map(Block::Paragraph)),
        evidence,
        files: files(run, probe),
        workload: vec![(
            "Loads of the probe",
            role(&run.device, given.map_or(run.device.own_variant(), String::as_str)).into(),
        )],
        method: ONE_LANE,
        ..Section::default()
    })
}

/// A data sheet's answers on L1, beside those on L2.
fn of_l1(l1: &Probe) -> [Fact; 5] {
    let facts = [
        structure::ways(&l1.ways),
        line(l1),
        structure::sets(&l1.sets),
        structure::policy(&l1.policy),
        masks_of(l1),
    ];
    facts.map(|fact| {
        let name = format!("L1 {}", fact.name);
        Fact { key: name.clone(), name, phrase: None, ..fact }
    })
}

/// What answers on a GPU's L1 hold for.
fn on_l1(run: &Run, probe: &Probe) -> Option<String> {
    let l1 = probe.l1.as_deref().or(run.device.l1.as_ref().and(Some(probe)))?;
    let page = l1.evidence.best_linear.as_ref().map(|own| {
        format!(
            "Where L1's evidence speaks of a page, that is an aligned stretch of {}.",
            Bytes(own.page_bytes)
        )
    });
    let split = run.device.shared_memory.map(|bytes| {
        format!(
            "L1 shares its space with shared memory. Every timed kernel takes {} of that and leaves L1 the most that the driver allows, which may be fewer lines than ways × sets.",
            Bytes(bytes)
        )
    });
    Some(Vec::from_iter(split.into_iter().chain(page)).join(" ")).filter(|text| !text.is_empty())
}

fn line(probe: &Probe) -> Fact {
    let fact = structure::line(&probe.line);
    let Some((fetch, &line)) = probe.fetch.zip(probe.line.known()) else { return fact };
    let partly = format!(", fetched {} at a time", Bytes(fetch));
    let shown = fact.shown.clone() + if fetch < line { &partly } else { "" };
    Fact { shown, ..fact }.with("fetch", "what a miss fetches", Value::exactly(fetch))
}

fn masks_of(probe: &Probe) -> Fact {
    let meaning = "how an address gives its set: each mask names address bits whose XOR is one bit of the set";
    let spell = |mapping: &XorMapping| {
        (count(mapping.masks.len(), "XOR mask"), Value::AllOf(structure::basis(&mapping.masks)))
    };
    Fact::of("mapping", meaning, &probe.mapping, spell)
}

/// A page gives one account of the mapping. That is the form of its map, unless the probe adds to it.
fn mapping(run: &Run, probe: &Probe) -> Fact {
    let map_tells_it = match (run.set_form(), probe.mapping.known()) {
        (Some(Form::Xor { masks, .. }), Some(own)) => {
            structure::basis(masks) == structure::basis(&own.masks)
        }
        (form, own) => form.is_some() && own.is_none(),
    };
    let fact = masks_of(probe).phrased(|_| {
        format!("an XOR mapping{}", if run.device.l1.is_none() { " within a page" } else { "" })
    });
    fact.listed(if map_tells_it { Listing::Detail } else { Listing::OwnRow })
}

fn finding(run: &Run, answers: &[Fact]) -> String {
    let cache = cache_name(&run.device);
    let open = answers.iter().filter(|fact| !fact.is_measured()).map(|fact| &fact.name);
    match (what_it_has(&cache, answers), series(open, "and")) {
        (None, _) => format!("The probe concluded nothing about {cache}"),
        (Some(all), open) if open.is_empty() => all,
        (Some(some), open) => format!("{some}; {open} not determined"),
    }
}

fn plots(run: &Run, probe: &Probe, level: &str) -> Vec<Plot> {
    let evidence = &probe.evidence;
    let histogram = || {
        Plot::new(
            "histogram",
            "Single loads that must hit and must miss",
            Histogram { bins: evidence.histogram.clone(), unit: run.device.unit },
            "Every answer rests on telling a hit from a miss, so the two should lie apart. The times \
             include the timer's cost. Loads beyond the last bin are counted in it.",
        )
    };
    let plots = [
        (!evidence.cliff.is_empty()).then(|| cliff(run, probe, level)),
        (!evidence.histogram.is_empty()).then(histogram),
        (!evidence.policies.is_empty()).then(|| policies(probe)),
    ];
    plots.into_iter().flatten().collect()
}

fn cliff(run: &Run, probe: &Probe, level: &str) -> Plot {
    let unit = run.device.unit;
    let mark = |step: &CliffStep| {
        let misses = step.miss_rate.map(|rate| format!("\n{} of loads miss", percent(rate)));
        let (lines, latency) = (count(step.lines, "line"), figure(step.latency));
        let hover = format!("{lines}\n{latency} {unit}{}", misses.unwrap_or_default());
        Mark { x: step.lines.into(), value: step.latency, hover, ..Mark::default() }
    };
    let mut marks: Vec<Mark> = probe.evidence.cliff.iter().map(mark).collect();
    marks.sort_by(|a, b| a.x.total_cmp(&b.x));
    let series = Series { label: "lines of one set".to_owned(), style: Style::nth(0), marks };
    let mut chart = LineChart::from_zero(&format!("Latency per load ({unit})"), vec![series]);
    let first_conflict = probe.ways.known().map(|ways| ways.saturating_add(1));
    chart
        .notes
        .extend(first_conflict.map(|lines| (lines.into(), format!("conflict at {lines} lines"))));
    let title = format!("{level} latency against ring length");
    let mut caption =
        "A ring is a list of lines, loaded one after another for many laps. Latency steps up at \
        one line more than their set has ways."
            .to_owned();
    if level == "L2" {
        caption += " A hit's time differs from set to set, so this one's need not be the average of the cache.";
    }
    Plot::new("cliff", &title, chart, &caption)
}

fn policies(probe: &Probe) -> Plot {
    let chosen = probe.policy.known().map_or(&[][..], Vec::as_slice);
    let of_all =
        |own: &Agreement| format!("{} of {}", percent(own.share), count(own.accesses, "access"));
    let bars = probe.evidence.policies.iter().map(|agreement| Share {
        label: agreement.policy.name().to_owned(),
        share: agreement.share,
        chosen: chosen.contains(&agreement.policy),
        hover: format!("{}\n{}", agreement.policy, of_all(agreement)),
    });
    let chart = Shares { quantity: "Accesses predicted", bars: bars.collect() };
    let mut caption =
        "Each candidate against the sequences that were chosen to tell them apart.".to_owned();
    if let Some(fresh) = &probe.evidence.confirmation {
        caption += &format!(" On fresh sequences, {} predicted {}.", fresh.policy, of_all(fresh));
    }
    Plot::new("policies", "Agreement of each replacement policy", chart, &caption)
}

fn masks(probe: &Probe) -> Vec<Block> {
    let Some(mapping) = probe.mapping.known().or(probe.evidence.best_linear.as_ref()) else {
        return Vec::new();
    };
    let (page, table) = (Bytes(mapping.page_bytes), structure::mask_table(&mapping.masks));
    match probe.mapping.known() {
        Some(_) => vec![
            Block::Heading("Address mapping".to_owned()),
            Block::Paragraph(format!(
                "Two lines of one {page} page share a set exactly when all these parities agree. Any \
                 masks that span the same space say the same."
            )),
            Block::Table(table),
        ],
        None => vec![Block::Folded(
            format!("The masks that came closest within a page of {page}: not an answer"),
            vec![Block::Table(table)],
        )],
    }
}

fn files(run: &Run, probe: &Probe) -> Vec<(&'static str, Table)> {
    let (evidence, unit) = (&probe.evidence, &run.device.unit);
    let variant = run.config.variants.first().map_or(run.own_variant(), String::as_str);
    let step = |step: &CliffStep| -> [Cell; 7] {
        let id = format!("{}-{variant}/{}", Addresses::Found, step.lines);
        let (found, rate) = (Cell::from(&Addresses::Found), Cell::optional(step.miss_rate));
        [
            id.into(),
            found,
            (&step.lines).into(),
            (&variant).into(),
            unit.into(),
            (&step.latency).into(),
            rate,
        ]
    };
    let bin = |HistogramBin { from, to, must_hit, must_miss }: &HistogramBin| -> [Cell; 5] {
        [from.into(), to.into(), unit.into(), must_hit.into(), must_miss.into()]
    };
    let policy = |Agreement { policy, share, accesses }: &Agreement| -> [Cell; 3] {
        [policy.into(), share.into(), accesses.into()]
    };
    let steps = ["id", "addresses", "lines", "variant", "unit", "median", "timed_miss_rate"];
    let bins = ["from", "to", "unit", "must_hit", "must_miss"];
    let policies = ["policy", "share_predicted", "accesses"];
    vec![
        (POINTS_FILE, Table::new(steps, evidence.cliff.iter().map(step))),
        (FILES[0], Table::new(bins, evidence.histogram.iter().map(bin))),
        (FILES[1], Table::new(policies, evidence.policies.iter().map(policy))),
    ]
}
