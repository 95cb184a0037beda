//! The structures that the index is made of. They hold rows of integers and know nothing of MPI.

mod packed_rows;
mod packing;
mod shard;
mod sorter;
mod spans;
mod sums;
mod table;
mod tally;

pub use packed_rows::PackedRows;
pub use shard::{Damaged, Shard, ShardWriter};
pub use sorter::{Merge, Runs, Sorter};
pub use spans::{SpanClass, SpanSetRef, SpanSetWriter, Unsummed};
pub use sums::{SumTreeRef, Summable};
pub use table::{Cursor, Table, TableRef, TableWriter};
pub use tally::{SUMMED, Tally, cache_place};
