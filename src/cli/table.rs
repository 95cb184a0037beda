//! The two forms of a report: aligned text and JSON.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use crate::model::{Nanos, printable};

#[derive(Clone, Copy)]
pub enum Column {
    Text(&'static str),
    Figure(&'static str),
}

pub fn print_table(columns: &[Column], rows: impl IntoIterator<Item = Vec<String>>) -> io::Result<()> {
    // One long C++ name must not push every other row off the screen.
    const WIDEST: usize = 60;
    let titles =
        columns.iter().map(|&(Column::Text(title) | Column::Figure(title))| title.to_owned()).collect();
    let rows: Vec<Vec<String>> = std::iter::once(titles).chain(rows).collect();
    let width_of = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns.len()).map(|column| width_of(column).min(WIDEST)).collect();
    let mut out = BufWriter::new(io::stdout().lock());
    for row in &rows {
        let cells = row.iter().zip(columns).zip(&widths).map(|((cell, column), &width)| match column {
            Column::Text(_) => format!("{:<width$}", printable(cell)),
            Column::Figure(_) => format!("{cell:>width$}"),
        });
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    out.flush()
}

pub fn print_json(report: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    serde_json::to_writer_pretty(&mut out, report)?;
    writeln!(out)?;
    out.flush()
}

pub fn percent(part: Nanos, whole: Nanos) -> String {
    format!("{:.1} %", 100.0 * part.share_of(whole))
}
