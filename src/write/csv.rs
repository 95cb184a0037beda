//! Tables as CSV, in which no text from a trace can become a formula.

use std::borrow::Borrow;
use std::io::{self, Write};

use serde_json::Value;

use super::EscapeControls;
use crate::model::printable;

/// A chart's figures, in seconds and bytes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    pub fn new(columns: &[impl ToString], rows: impl IntoIterator<Item = Vec<Value>>) -> Self {
        Self { columns: columns.iter().map(ToString::to_string).collect(), rows: rows.into_iter().collect() }
    }

    pub fn to_text(&self, delimiter: u8) -> String {
        let mut text = Vec::new();
        write_csv(&mut text, delimiter, &self.columns, self.rows.iter()).expect("memory can be written");
        String::from_utf8(text).expect("cells are text")
    }
}

/// Without columns there is no header, and rows may differ in length. A value that is a list stays JSON, within its cell.
pub fn write_csv(
    out: impl Write,
    delimiter: u8,
    columns: &[impl AsRef<str>],
    rows: impl Iterator<Item = impl Borrow<Vec<Value>>>,
) -> io::Result<()> {
    // The crate's own conversion would hide that the error is a closed pipe.
    let cause = |error: csv::Error| match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    };
    let mut out = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .flexible(true)
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(out);
    let mut write = |row: &[Value]| {
        out.write_record(row.iter().map(cell).collect::<io::Result<Vec<_>>>()?).map_err(cause)
    };
    if !columns.is_empty() {
        write(&columns.iter().map(|name| name.as_ref().into()).collect::<Vec<_>>())?;
    }
    for row in rows {
        write(row.borrow())?;
    }
    out.flush()
}

/// Spreadsheets run a cell that begins with one of these, in some languages at full width too.
pub const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

fn cell(value: &Value) -> io::Result<Vec<u8>> {
    let mut cell = Vec::new();
    match value {
        Value::Null => {}
        Value::String(text) => {
            cell.extend(text.trim_start().starts_with(FORMULA_STARTS).then_some(b'\''));
            cell.extend(printable(text).bytes());
        }
        other => serde_json::to_writer(EscapeControls(&mut cell), other)?,
    }
    Ok(cell)
}
