//! What a map looks like, how evenly it spreads lines, and which address bits matter.

use crate::record::{AddressBit, BankSize, MapShape, SetSizes};
use crate::report::plot::{Cell, Column, Columns, Grid, Mosaic, Plot, Shade};
use crate::report::wording::{count, percent};
use crate::units::Bytes;

pub fn all(shape: &MapShape) -> Vec<Plot> {
    let sets = Mosaic { picture: shape.set_picture.clone(), noun: "set" };
    let caption = format!(
        "The first lines of rows that start {} apart. A column of one colour is a list of lines that \
         conflict at that stride. Blank lines have no label, and colours may look alike. Between runs, \
         only the patterns compare.",
        Bytes(sets.picture.pitch)
    );
    let mut plots = vec![Plot::new("map-sets", "The set of each line", sets, &caption).compared()];
    plots.extend(shape.bank_picture.clone().map(|picture| {
        let caption =
            format!("The start of the buffer, row after row, {} a cell.", Bytes(picture.cell));
        let banks = Mosaic { picture, noun: "bank" };
        Plot::new("map-banks", "The bank of each line", banks, &caption).compared()
    }));
    plots.push(lines_per_set(&shape.lines_per_set));
    plots.extend((shape.lines_per_bank.len() > 1).then(|| lines_per_bank(&shape.lines_per_bank)));
    plots.extend((!shape.bits.is_empty()).then(|| bits(&shape.bits)));
    plots
}

fn lines_per_set(sizes: &[SetSizes]) -> Plot {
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
    Plot::new("lines-per-set", "Lines per set", chart, caption)
}

fn lines_per_bank(sizes: &[BankSize]) -> Plot {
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
    Plot::new(
        "lines-per-bank",
        "Lines per bank",
        chart,
        "A higher bar takes more of a stream's traffic.",
    )
}

fn bits(bits: &[AddressBit]) -> Plot {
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
        quantity: "% of lines move when it flips".to_owned(),
        range: (0.0, 100.0),
        flag: "",
    };
    let caption = "A dark bit matters and a light one does not. From bit 21 on, a flip leads to another \
                   page, which may lie anywhere in memory.";
    Plot::new("address-bits", "Which address bits matter", grid, caption)
}
