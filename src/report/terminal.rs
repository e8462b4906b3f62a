//! A run in a few lines for the terminal.

use super::block::{Access, Block};
use super::fact::Fact;
use super::finding::finding;
use super::section::{Report, Section};
use super::wording::{columns, device_name, terminal_text};

/// Columns of accesses in a row; with the row's label they fit a terminal of 80.
const ROW_WIDTH: usize = 66;
/// A longer name or value gets a line of its own, so that it does not widen every row.
const WIDEST_CELL: usize = 44;

/// The device, each section's answers, and last the finding.
pub fn summary(report: &Report) -> String {
    let run = report.run;
    let mut lines = vec![device_name(&run.device)];
    let faulty = run.controls.iter().filter(|own| !own.passed || own.diagnosis.is_some());
    lines.extend(faulty.map(|controls| format!("Controls: {}", controls.message)));
    for section in &report.sections {
        if report.is_sheet() && section.answers.len() + section.remarks.len() > 0 {
            lines.push(section.title.to_owned());
        }
        lines.extend(answers(report, section).iter().map(|line| format!("  {line}")));
        lines.extend(section.remarks.iter().flat_map(block_lines));
    }
    lines.push(finding(report));
    terminal_text(lines)
}

/// A data sheet has every answer, and a reason only for what is not measured. A section that stands
/// alone has its overview, and every answer that has a reason.
fn answers(report: &Report, section: &Section) -> Vec<String> {
    let is_sheet = report.is_sheet();
    let status = |fact: &Fact| {
        let word = fact.status_word(report.run.device.simulated);
        let is_bare = fact.reason.is_empty() || is_sheet && fact.is_measured();
        if is_bare { word } else { format!("{word}: {}", fact.reason) }
    };
    let rows = section.rows().into_iter().filter(|fact| is_sheet || !fact.reason.is_empty());
    let (long, short): (Vec<Fact>, Vec<Fact>) =
        rows.partition(|fact| fact.name.len().max(fact.shown.len()) > WIDEST_CELL);
    let cells = short.iter().map(|fact| vec![fact.name.clone(), fact.shown.clone(), status(fact)]);
    let overview = section.overview.iter().filter(|_| !is_sheet).flat_map(|table| table.lines());
    let long = long.iter().map(|fact| format!("{}: {} ({})", fact.name, fact.shown, status(fact)));
    overview.chain(columns(&Vec::from_iter(cells))).chain(long).collect()
}

/// For what has no run, such as a prediction.
pub fn blocks_text(blocks: &[Block]) -> String {
    terminal_text(blocks.iter().flat_map(block_lines))
}

fn block_lines(block: &Block) -> Vec<String> {
    match block {
        Block::Heading(text) => vec![String::new(), text.clone()],
        Block::Paragraph(text) | Block::Note(text) => vec![text.clone()],
        Block::Code(text) => text.lines().map(str::to_owned).collect(),
        Block::Notice(first, rest) => vec![format!("{first} {rest}")],
        Block::Command(sentence, command) => vec![format!("{sentence} {command}")],
        Block::Table(table) => [vec![String::new()], table.lines()].concat(),
        Block::Accesses(accesses) => {
            let widest = accesses.iter().map(width).max().unwrap_or(1);
            accesses.chunks((ROW_WIDTH / widest).max(1)).flat_map(access_lines).collect()
        }
        Block::Terms(_) | Block::Marked(_) | Block::Plots(_) | Block::Folded(..) => Vec::new(),
    }
}

fn width(access: &Access) -> usize {
    access.name.chars().count().clamp(1, ROW_WIDTH) + 1
}

fn access_lines(row: &[Access]) -> Vec<String> {
    let line = |label: &str, cell: fn(&Access) -> String| {
        let cells = row.iter().map(|access| format!("{:1$} ", cell(access), width(access) - 1));
        format!("{label:11}{}", cells.collect::<String>())
    };
    let compared = row.iter().any(|access| access.predicted.is_some());
    let mut lines = vec![
        line("access", |access| access.name.to_owned()),
        line(if compared { "device" } else { "outcome" }, |access| access.outcome.to_string()),
    ];
    if compared {
        lines.push(line("predicted", |access| access.predicted.unwrap_or(' ').to_string()));
    }
    if row.iter().any(|access| access.differs) {
        lines.push(line("differs", |access| if access.differs { "^" } else { "" }.to_owned()));
    }
    lines
}
