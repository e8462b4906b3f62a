//! What a data sheet lacks, and how long each of its parts took.

use super::block::Block;
use super::fact::Fact;
use super::section::Section;
use super::table::Table;
use super::wording::{ABSENT, figure, series};
use crate::record::{Part, PartState, Run};

/// Why `part` lacks answers, if it does.
fn lack(part: &Part) -> Option<String> {
    match (&part.error, part.state) {
        (Some(error), _) => Some(error.message.clone()),
        (None, PartState::Done) => None,
        (None, PartState::Running) => Some(
            "the process ended while it ran: it was killed, or a fault of the device aborted it"
                .into(),
        ),
        (None, _) => Some("the run ended before its turn".to_owned()),
    }
}

/// Each part that lacks answers counts as an answer that is not determined.
pub fn parts_section(run: &Run) -> Option<Section> {
    let first = run.parts.first()?;
    let fact = |part: &Part| {
        let fact = Fact::new(&part.name, "the answers of that command", ABSENT.to_owned());
        Some(Fact { reason: lack(part)?, ..fact })
    };
    let answers = Vec::from_iter(run.parts.iter().filter_map(fact));
    let lacking = format!("it lacks {}", series(answers.iter().map(|fact| &fact.name), "and"));
    let has_run = |part: &&Part| part.state != PartState::Waiting;
    let row = |part: &Part| {
        let [seconds, allocation] = match has_run(&part) {
            true => [figure(part.seconds), part.allocation.saturating_add(1).to_string()],
            false => [ABSENT; 2].map(str::to_owned),
        };
        [part.name.clone(), part.state.to_string(), seconds, allocation]
    };
    let table = Table::new(["Part", "State", "Seconds", "Allocation"], run.parts.iter().map(row));
    let others = run.parts.iter().filter(has_run).filter(|own| own.allocation != first.allocation);
    let others = series(others.map(|part| &part.name), "and");
    let remark = (!others.is_empty()).then(|| {
        Block::Paragraph(format!(
            "The run was resumed, so {others} ran in another allocation than {}. Offsets and labels hold only in their own.",
            first.name
        ))
    });
    Some(Section {
        anchor: "parts",
        title: "Parts",
        brief: Some(Vec::from_iter((!answers.is_empty()).then_some(lacking))),
        answers,
        remarks: Vec::from_iter(remark),
        evidence: vec![Block::Table(table)],
        ..Section::default()
    })
}
