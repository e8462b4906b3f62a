//! A map: its answers, its pictures and its spread, and its simple form.

mod plots;

use crate::record::{Answer, Form, Homes, MapCheck, Place, Run};
use crate::report::wording::{cache_name, count, list, percent};
use crate::report::{Block, Fact, Section, Value, structure, what_it_has};
use crate::units::Bytes;

/// Shares of labelled lines that are closer than this count as the same.
const CLOSE: f64 = 0.01;

pub fn of(run: &Run) -> Option<Section> {
    let map = run.map.as_ref().filter(|map| map.span > 0)?;
    let share = format!("{} of the lines in {}", percent(map.labelled), Bytes(map.span));
    let is_labelled = map.labelled > 0.0;
    let (sets, banks) = (structure::sets(&map.sets), structure::banks(&map.banks));
    let cache = cache_name(&run.device);
    let counted = what_it_has(&cache, [&sets, &banks])
        .unwrap_or_else(|| format!("The sets of {cache} could not be counted"));

    let mut answers = vec![structure::ways(&map.ways), structure::line(&map.line), sets, banks];
    answers.extend(structure::size(run));
    let meaning = "consecutive bytes that go to one bank";
    answers
        .push(Fact::exact("interleave", meaning, &map.interleave, |&own| Bytes(own).to_string()));
    let labelled = Fact::new("labelled", "the lines whose set is known", share.clone());
    answers.push(
        labelled.valued(is_labelled.then_some(Value::Between(map.labelled, map.labelled + CLOSE))),
    );
    let mut evidence = Vec::new();
    if let Some(shape) = &map.shape {
        evidence.push(Block::Plots(plots::all(shape)));
        let forms = [
            ("set", "the rule that says which lines share a set", Some(&shape.set_form)),
            ("bank", "the rule that says which lines share a bank", shape.bank_form.as_ref()),
        ];
        for (noun, meaning, answer) in forms {
            let name = format!("{noun} form");
            answers.extend(answer.map(|answer| Fact::of(&name, meaning, answer, spell)));
            evidence
                .extend(answer.and_then(Answer::known).into_iter().flat_map(|own| rule(own, noun)));
        }
    }
    if let Some(home) = &map.home {
        let words = |own: &Homes| {
            format!("one of {} groups, in blocks of {}", own.groups.len(), Bytes(own.interleave))
        };
        answers.push(Fact::exact(
            "home",
            "the group from which the others fetch a line",
            home,
            words,
        ));
        if let Some(Homes { form, bits, .. }) = home.known() {
            answers.push(Fact::of(
                "home form",
                "the rule that says which lines share a home",
                form,
                spell,
            ));
            evidence.extend(form.known().into_iter().flat_map(|own| rule(own, "home")));
            evidence.push(Block::Paragraph(format!(
                "Flipping one of these bits of an offset can change its home: {}.",
                list(bits)
            )));
        }
    }
    let scope = is_labelled.then(|| scope(run));
    Some(Section {
        anchor: "map",
        title: "Map",
        finding: match is_labelled {
            true => format!("{counted}; {share} are labelled, for this allocation"),
            false => format!("{counted}; no line is labelled"),
        },
        brief: Some(Vec::from_iter(is_labelled.then(|| format!("{share} are mapped")))),
        introduction:
            "A map labels each line of the buffer with its set and its bank. The labels are \
            numbers in the order of their finding, and are not those that the hardware uses."
                .to_owned(),
        answers,
        remarks: map
            .check
            .iter()
            .map(|own| check(own, map.waves))
            .chain(scope)
            .map(Block::Paragraph)
            .collect(),
        evidence,
        method: "One workgroup finds the sets, by the device's clock; the whole card finds the banks.",
        ..Section::default()
    })
}

/// In a few words, for a table.
fn spell(form: &Form) -> (String, Value) {
    let exactly = |words: String| (words.clone(), Value::exactly(words));
    match form {
        Form::Textbook { unit, count } => {
            exactly(format!("textbook: offset / {unit} modulo {count}"))
        }
        Form::TextbookInBank { unit, count } => {
            exactly(format!("textbook: offset in its bank / {unit} modulo {count}"))
        }
        Form::Xor { masks, .. } => {
            (count(masks.len(), "XOR mask"), Value::AllOf(structure::basis(masks)))
        }
        Form::PartlyXor { masks, .. } => {
            let all = Value::AllOf(
                [structure::basis(masks), vec!["a part with no form".to_owned()]].concat(),
            );
            (format!("partly XOR, {}", count(masks.len(), "mask")), all)
        }
    }
}

/// In full. `noun` is `set`, `bank` or `home`.
fn rule(form: &Form, noun: &str) -> Vec<Block> {
    let sentence = match form {
        Form::Textbook { unit, count } => format!(
            "Two lines share a {noun} exactly when offset / {unit} is the same modulo {count}."
        ),
        Form::TextbookInBank { unit, count } => format!(
            "Two lines of one bank share a {noun} exactly when their offset among that bank's bytes, divided by {unit}, is the same modulo {count}."
        ),
        Form::Xor { page_bytes, .. } => format!(
            "Two lines of one {} page share a {noun} exactly when all these parities agree.",
            Bytes(*page_bytes)
        ),
        Form::PartlyXor { page_bytes, .. } => format!(
            "Two lines of one {} page share a {noun} only if all these parities agree. That is not enough: no XOR masks give the rest of the {noun}.",
            Bytes(*page_bytes)
        ),
    };
    let heading = Block::Heading(format!("The form of the {noun}"));
    let mut blocks = vec![heading, Block::Paragraph(sentence)];
    if let Form::Xor { masks, .. } | Form::PartlyXor { masks, .. } = form {
        blocks.push(Block::Table(structure::mask_table(masks)));
    }
    blocks
}

/// What the labels hold for.
fn scope(run: &Run) -> String {
    let groups = run.sharing().map(|sharing| sharing.groups.len());
    let part = match (run.device.pinned, groups) {
        (_, Some(1)) => String::new(),
        (Some(place @ Place::Die(_)), _) => format!(", and for the L2 of {place}"),
        (Some(place), Some(_)) => format!(", and for the L2 of the group that {place} is in"),
        (Some(place), None) => {
            format!(", and for the half of L2 that {place} uses, if L2 has halves")
        }
        (None, _) => ", and on a card with several L2s for this die or half".to_owned(),
    };
    format!("The map holds for this allocation only{part}.")
}

fn check(check: &MapCheck, waves: Option<u32>) -> String {
    let timed = match waves {
        Some(1) => "One wave timed the census. ".to_owned(),
        Some(waves) => format!("Up to {waves} waves timed the census at once. "),
        None => String::new(),
    };
    format!(
        "{timed}Checked afresh by a single lane: for {} of {}, as many lines as there are ways fit and one more conflicts; {} of {} of mixed labels fit.",
        check.confirmed,
        count(check.labels, "label"),
        check.mixed_that_fit,
        count(check.mixed, "ring")
    )
}
