//! The forms of a report: aligned text, JSON and CSV.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use crate::model::{Nanos, printable};
use crate::write::{EscapeControls, write_csv};

#[derive(Clone, Copy, clap::Args)]
pub struct Form {
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    pub json: bool,
    /// Print CSV, for spreadsheets
    #[arg(long, global = true, conflicts_with = "json")]
    pub csv: bool,
}

impl Form {
    pub fn is_data(self) -> bool {
        self.json || self.csv
    }

    /// Prints objects that have these keys, as JSON or as CSV.
    pub fn print_rows(self, keys: &[&str], rows: impl Iterator<Item = impl Serialize>) -> io::Result<()> {
        if self.csv { print_csv(keys, rows) } else { print_json(&rows.collect::<Vec<_>>()) }
    }
}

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
    let mut out = EscapeControls(BufWriter::new(io::stdout().lock()));
    serde_json::to_writer_pretty(&mut out, report)?;
    writeln!(out)?;
    out.flush()
}

/// A column for each key.
pub fn print_csv(keys: &[&str], rows: impl IntoIterator<Item = impl Serialize>) -> io::Result<()> {
    let cells = |row| {
        let row = serde_json::to_value(row).expect("reports are plain data");
        keys.iter().map(|key| row[key].clone()).collect::<Vec<_>>()
    };
    write_csv(io::stdout().lock(), b',', keys, rows.into_iter().map(cells))
}

pub fn percent(part: Nanos, whole: Nanos) -> String {
    format!("{:.1} %", 100.0 * part.share_of(whole))
}
