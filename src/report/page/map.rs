//! A map: its answers, its pictures and its spread, and its simple form.

use maud::{Markup, html};

use super::probe::mask_table;
use crate::record::{AddressBit, Answer, BankSize, Form, Map, MapShape, Run, SetSizes};
use crate::report::answers::{answer_table, answers, of_map};
use crate::report::map;
use crate::report::plot::{Cell, Column, Columns, Figures, Grid, Mosaic, Shade};
use crate::report::wording::{count, percent};
use crate::units::Bytes;

pub fn section(run: &Run, map: &Map, figures: &mut Figures) -> Markup {
    let above = Vec::from_iter(run.probe.iter().flat_map(|probe| answers(&run.device, probe)));
    let mut rows = of_map(&run.device, map);
    rows.retain(|row| {
        !above.iter().any(|other| other.name == row.name && other.reason == row.reason)
    });
    html! {
        h2 #map { "The set and bank of each line" }
        (answer_table(&rows))
        @for remark in map::remarks(&run.device, map) { p { (remark) } }
        @if let Some(shape) = &map.shape {
            p.faint {
                code { "map.csv" } " has a row for each line; " (map::labelled(map)) " have a set. \
                 The numbers of sets and banks are ours, not the hardware's."
            }
            div.plots {
                (pictures(shape, figures))
                (lines_per_set(&shape.lines_per_set, figures))
                @if shape.lines_per_bank.len() > 1 { (lines_per_bank(&shape.lines_per_bank, figures)) }
                @if !shape.bits.is_empty() { (bits(&shape.bits, figures)) }
            }
            div.plots {
                (form(&shape.set_form, "set"))
                @if let Some(answer) = &shape.bank_form { (form(answer, "bank")) }
            }
        }
    }
}

fn pictures(shape: &MapShape, figures: &mut Figures) -> Markup {
    let sets = Mosaic { picture: &shape.set_picture, noun: "set" };
    let caption = format!(
        "The first lines of rows that start {} apart. A column of one colour is a ring that conflicts \
         at that stride. White lines have no label, and colours may look alike.",
        Bytes(sets.picture.pitch)
    );
    html! {
        (figures.add("map-sets", "The set of each line", &sets, &caption))
        @if let Some(picture) = &shape.bank_picture {
            @let caption = format!("The start of the buffer, row after row, {} a cell.", Bytes(picture.cell));
            (figures.add("map-banks", "The bank of each line", &Mosaic { picture, noun: "bank" }, &caption))
        }
    }
}

fn lines_per_set(sizes: &[SetSizes], figures: &mut Figures) -> Markup {
    let column = |&SetSizes { least, most, sets }: &SetSizes| {
        let from = if least == most { String::new() } else { format!("{least} to ") };
        let hover = format!("{} with {from}{}", count(sets, "set"), count(most, "line"));
        Column { covers: (least, most), count: sets, hover }
    };
    let chart = Columns {
        x_label: "Lines of the span in one set",
        y_label: "Sets (% of all)",
        columns: sizes.iter().map(column).collect(),
    };
    let caption = "An even mapping gives one bar. Lines without a label count for no set.";
    figures.add("lines-per-set", "Lines per set", &chart, caption)
}

fn lines_per_bank(sizes: &[BankSize], figures: &mut Figures) -> Markup {
    let all: f64 = sizes.iter().map(|size| size.lines as f64).sum();
    let column = |(size, bank): (&BankSize, u64)| Column {
        covers: (bank, bank),
        count: size.lines,
        hover: format!(
            "bank {bank}: {} ({}) in {}",
            count(size.lines, "line"),
            percent(size.lines as f64 / all),
            count(size.sets, "set")
        ),
    };
    let chart = Columns {
        x_label: "Bank",
        y_label: "Lines (% of those with a bank)",
        columns: sizes.iter().zip(0..).map(column).collect(),
    };
    figures.add(
        "lines-per-bank",
        "Lines per bank",
        &chart,
        "A higher bar takes more of a stream's traffic.",
    )
}

fn bits(bits: &[AddressBit], figures: &mut Figures) -> Markup {
    const NOUNS: [&str; 2] = ["set", "bank"];
    let cells = bits.iter().enumerate().flat_map(|(column, bit)| {
        let shares = [bit.changes_set, bit.changes_bank].into_iter().enumerate();
        shares.filter_map(move |(row, share)| {
            let hover = format!(
                "bit {} changes the {} of {} of lines",
                bit.bit,
                NOUNS[row],
                percent(share?)
            );
            let shade = Shade::Value(100.0 * share?.clamp(0.0, 1.0));
            Some(((row, column), Cell { shade, flagged: false, hover, link: None }))
        })
    });
    let rows = 1 + usize::from(bits.iter().any(|bit| bit.changes_bank.is_some()));
    let grid = Grid {
        rows: NOUNS[..rows].iter().map(ToString::to_string).collect(),
        columns: bits.iter().map(|bit| bit.bit.to_string()).collect(),
        column_axis: "Bit of the offset".to_owned(),
        cells: cells.collect(),
        quantity: "% of lines move when the bit flips".to_owned(),
        range: (0.0, 100.0),
        flag: "",
    };
    let caption = "A dark bit matters and a light one does not. From bit 21 on, a flip leads to another \
                   page, which may lie anywhere in memory.";
    figures.add("address-bits", "Which address bits matter", &grid, caption)
}

fn form(answer: &Answer<Form>, noun: &str) -> Markup {
    html! {
        @if let Some(form) = answer.known() {
            div {
                h3 { "The form of the " (noun) }
                p { (map::rule(form, noun)) }
                @if let Form::Xor { masks, .. } | Form::PartlyXor { masks, .. } = form { (mask_table(masks)) }
            }
        }
    }
}
