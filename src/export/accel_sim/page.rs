//! A comparison as text and as a page.

use super::comparison::{Comparison, Figure, Ring, TOLERANCE, cliff};
use crate::record::CliffStep;
use crate::report::plot::{LineChart, Mark, Plot, Series, Style};
use crate::report::wording::{count, figure, percent, yes_or_no};
use crate::report::{self, Block, Cell, Page, Table};

const SIMULATOR: &str = "Accel-Sim";

impl Comparison<'_> {
    pub fn text(&self) -> String {
        let finding = Block::Heading(self.finding.clone());
        report::blocks_text(&[self.ring_table(), self.figure_table(), finding])
    }

    /// `notes` are the reader's, of the log.
    pub fn page(&self, notes: &[String]) -> Page {
        let mut blocks =
            Vec::from_iter(notes.iter().map(|note| Block::Note(format!("Of the log: {note}."))));
        blocks.extend([
            self.figure_table(),
            Block::Note(format!(
                "Two latencies agree if they are within {:.0}%. The card's levels are averages over \
                 its sets, and its size is ways × sets × line. In {SIMULATOR}, L2 and memory are timed \
                 by loads that pass L1 by, and the size is what a second pass hits on while one \
                 more line in each set evicts another.",
                100.0 * TOLERANCE
            )),
            Block::Heading("Rings in one set".to_owned()),
            Block::Plots(vec![self.plot()]),
            self.ring_table(),
        ]);
        report::page_beside(self.run, SIMULATOR, &self.finding, &blocks)
    }

    fn card(&self) -> &'static str {
        if self.run.device.simulated { "Simulated card" } else { "Card" }
    }

    fn figure_table(&self) -> Block {
        let row = |Figure { name, card, simulator, agrees }: &Figure| {
            let agrees = Cell::optional(agrees.map(yes_or_no));
            [Cell::from(name), Cell::from(&card.text), Cell::from(&simulator.text), agrees]
        };
        let headings = ["Figure", self.card(), SIMULATOR, "Agree"];
        Block::Table(Table::new(headings, self.figures.iter().map(row)))
    }

    fn ring_table(&self) -> Block {
        let row = |Ring { lines, card, simulator }: &Ring| {
            let sides = [card.as_ref(), Some(simulator)];
            let cycles = sides.map(|step| step.map(|own| figure(own.latency)));
            let misses = sides.map(|step| step?.miss_rate.map(percent));
            [Some(lines.to_string())].into_iter().chain(cycles).chain(misses).map(Cell::optional)
        };
        let of_both = |what| [self.card(), SIMULATOR].map(|side| format!("{side}: {what}"));
        let headings = ["Lines".to_owned()].into_iter().chain(of_both("cycles"));
        Block::Table(Table::new(headings.chain(of_both("misses")), self.rings.iter().map(row)))
    }

    fn plot(&self) -> Plot {
        let series = |label: &str, style, steps: &[CliffStep]| {
            let mut marks = Vec::from_iter(steps.iter().map(|step| Mark {
                x: step.lines.into(),
                value: step.latency,
                hover: format!(
                    "{label}, {}\n{} cycles",
                    count(step.lines, "line"),
                    figure(step.latency)
                ),
                ..Mark::default()
            }));
            marks.sort_by(|a, b| a.x.total_cmp(&b.x));
            Series { label: label.to_owned(), style, marks }
        };
        let simulated = Vec::from_iter(self.rings.iter().map(|ring| ring.simulator));
        let both = vec![
            series(self.card(), Style::nth(0), cliff(self.run)),
            series(SIMULATOR, Style::nth(1).dashed(true), &simulated),
        ];
        let caption = "A ring is a list of lines, loaded one after another for some laps. The card's \
            lie in the one set that its probe found, whose times need not be the cache's average. \
            Where the card has a level between L2 and memory, that may serve its misses.";
        let chart = LineChart::from_zero("Latency per load (cycles)", both);
        Plot::new("rings", "L2 latency against ring length", chart, caption)
    }
}
