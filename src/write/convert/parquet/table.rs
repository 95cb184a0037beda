//! One Parquet file, written a group of rows at a time.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, Encoding};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::model::printable;

const GROUP_ROWS: usize = 1 << 17;

/// What a column's numbers stand for.
#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Integer,
    /// Nearly all differ, so a dictionary is of no use; but neighbours are close.
    Time,
    Flag,
    /// Positions in this list.
    Text(&'a [ByteArray]),
}

pub fn texts<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<ByteArray> {
    texts.map(|text| ByteArray::from(&*printable(text))).collect()
}

#[derive(Default)]
struct Pending {
    values: Vec<i64>,
    /// For each row, 1 if it has a value.
    present: Vec<i16>,
}

pub struct Table<'a, W: Write + Send, const N: usize> {
    file: SerializedFileWriter<W>,
    kinds: [Kind<'a>; N],
    pending: [Pending; N],
}

impl<'a, W: Write + Send, const N: usize> Table<'a, W, N> {
    pub fn new(out: W, columns: [(&str, Kind<'a>); N]) -> io::Result<Self> {
        let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
        for (name, _) in columns.iter().filter(|(_, kind)| matches!(kind, Kind::Time)) {
            properties = properties
                .set_column_dictionary_enabled((*name).into(), false)
                .set_column_encoding((*name).into(), Encoding::DELTA_BINARY_PACKED);
        }
        let fields = columns.map(|(name, kind)| match kind {
            Kind::Integer | Kind::Time => format!("optional int64 {name};"),
            Kind::Flag => format!("optional boolean {name};"),
            Kind::Text(_) => format!("optional binary {name} (STRING);"),
        });
        let schema = parse_message_type(&format!("message schema {{ {} }}", fields.concat()))?;
        let file = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties.build()))?;
        Ok(Self { file, kinds: columns.map(|(_, kind)| kind), pending: columns.map(|_| Pending::default()) })
    }

    pub fn push(&mut self, row: [Option<i64>; N]) -> io::Result<()> {
        for (column, value) in self.pending.iter_mut().zip(row) {
            column.values.extend(value);
            column.present.push(value.is_some().into());
        }
        if self.pending[0].present.len() < GROUP_ROWS { Ok(()) } else { self.write_group() }
    }

    pub fn finish(mut self) -> io::Result<()> {
        if !self.pending[0].present.is_empty() {
            self.write_group()?;
        }
        Ok(self.file.close().map(drop)?)
    }

    fn write_group(&mut self) -> io::Result<()> {
        let mut group = self.file.next_row_group()?;
        for (kind, Pending { values, present }) in self.kinds.iter().zip(&mut self.pending) {
            let mut column = group.next_column()?.expect("the schema has this column");
            match kind {
                Kind::Integer | Kind::Time => {
                    column.typed::<Int64Type>().write_batch(values, Some(present), None)
                }
                Kind::Flag => {
                    let flags: Vec<_> = values.iter().map(|&value| value != 0).collect();
                    column.typed::<BoolType>().write_batch(&flags, Some(present), None)
                }
                Kind::Text(texts) => {
                    let texts: Vec<_> = values.iter().map(|&value| texts[value as usize].clone()).collect();
                    column.typed::<ByteArrayType>().write_batch(&texts, Some(present), None)
                }
            }?;
            column.close()?;
            values.clear();
            present.clear();
        }
        Ok(group.close().map(drop)?)
    }
}
