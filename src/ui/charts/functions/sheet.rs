//! An answer as the lines of a table: sorted, folded, and with the lengths of their bars.

use std::sync::Arc;

use serde_json::Value;

use super::answer::{Answer, Entry};
use super::columns::{Column, Quantity};
use super::options::{Options, Tab};
use crate::query::{Comparison, RowKey, Subject, Unfolded};
use crate::ui::open_trace::Waiting;
use crate::write::Table;

#[derive(Clone, PartialEq)]
pub struct Arrangement {
    pub answer: Arc<Answer>,
    pub options: Options,
    pub shown: Comparison,
    pub unfolded: Unfolded,
    /// The selected row, then the rows above it, which stand in for it while it is absent.
    pub selected: Vec<RowKey>,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub entry: u32,
    pub key: RowKey,
    pub depth: u32,
    /// `None` without children.
    pub is_unfolded: Option<bool>,
    /// From -1 to 1.
    pub bar: f32,
}

#[derive(Clone, Copy)]
pub enum Line {
    Heading(&'static str),
    Row(Row),
}

pub struct Sheet {
    pub lines: Vec<Line>,
    pub selected: Option<RowKey>,
}

impl Line {
    pub fn row(&self) -> Option<&Row> {
        if let Self::Row(row) = self { Some(row) } else { None }
    }
}

/// The call graph's sections, from the top: position, heading, and name in a file.
fn section(subject: Subject) -> (u8, &'static str, &'static str) {
    match subject {
        Subject::Caller(_) => (0, "Callers", "caller"),
        Subject::Callee(_) => (2, "Callees", "callee"),
        _ => (1, "Central function", "central"),
    }
}

impl Arrangement {
    pub fn diverges(&self) -> bool {
        matches!(self.shown, Comparison::Difference | Comparison::Ratio)
    }

    pub fn text(&self, entry: Entry, column: Column, shown: Comparison) -> String {
        let unit = self.options.unit;
        match entry.value(column, unit, shown) {
            Some(value) => column.quantity(unit).print(value, shown),
            None if Column::OF_SPREAD.contains(&column) && entry.first().1.spread.is_none() => String::new(),
            None => "–".into(),
        }
    }

    /// Zero for no change, so that a halving lies as far to one side as a doubling to the other.
    fn extent(&self, entry: u32, column: Column) -> Option<f64> {
        let value = |shown| self.answer.entry(entry).value(column, self.options.unit, shown);
        if self.shown != Comparison::Ratio {
            return value(self.shown);
        }
        let grew_from_nothing =
            || value(Comparison::Difference).filter(|&growth| growth > 0.0).map(|_| f64::INFINITY);
        value(Comparison::Ratio).or_else(grew_from_nothing).map(f64::ln)
    }

    /// The bar of a ratio is full at tenfold, or else rows that one run lacks would dwarf all others.
    fn bar(&self, entry: u32) -> f64 {
        let longest = if self.shown == Comparison::Ratio { std::f64::consts::LN_10 } else { f64::INFINITY };
        self.extent(entry, self.options.barred()).map_or(0.0, |extent| extent.clamp(-longest, longest))
    }

    fn sort(&self, siblings: &mut [u32]) {
        let (answer, Options { reversed, .. }, column) =
            (&self.answer, &self.options, self.options.sorted_by());
        let Some(&first) = siblings.first() else { return };
        let subject = |&entry: &u32| answer.entry(entry).subject();
        let are_groups = matches!(subject(&first), Subject::Processes(_));
        if are_groups && self.options.chosen_order().is_none_or(|column| column == Column::Name) {
            siblings.sort_unstable_by_key(subject);
        } else if column == Column::Name {
            siblings.sort_by_cached_key(|&position| {
                let entry = answer.entry(position);
                let location =
                    entry.first().0.frame(entry.subject()).and_then(|it| it.location.as_ref().ok());
                (location.map(|it| (it.file.rsplit('/').next(), it.line)), entry.name(), entry.subject())
            });
        } else {
            // The bits of sizes have the order of the sizes.
            let size = |entry| self.extent(entry, column).map(|extent| extent.abs().to_bits());
            siblings.sort_by_cached_key(|entry| (std::cmp::Reverse(size(*entry)), subject(entry)));
        }
        if *reversed {
            siblings.reverse();
        }
        if self.options.tab == Tab::CallGraph {
            siblings.sort_by_key(|entry| section(subject(entry)).0);
        }
    }

    pub fn lay_out(_: &Waiting, this: &Self) -> Option<Sheet> {
        let (matched, tab) = (&this.answer.matched.0, this.options.tab);
        let (mut children, mut top) = (vec![Vec::new(); matched.len()], Vec::new());
        for (row, position) in matched.iter().zip(0..) {
            row.parent.map_or(&mut top, |parent| &mut children[parent as usize]).push(position);
        }
        // Bars share a scale with their siblings; all those of the call tree share one.
        let mut scale = 0.0;
        let mut rows_of = |mut siblings: Vec<u32>, parent: Option<&Row>| -> Vec<Row> {
            this.sort(&mut siblings);
            let extents: Vec<f64> = siblings.iter().map(|&it| this.bar(it)).collect();
            let longest = extents.iter().fold(0.0, |longest, extent| extent.abs().max(longest));
            scale = if tab == Tab::CallTree { longest.max(scale) } else { longest };
            let unit = if tab == Tab::CallTree || longest == 0.0 { 1.0 } else { longest };
            let row = |(entry, extent): (u32, f64)| Row {
                entry,
                key: this.answer.entry(entry).key(parent.map(|parent| parent.key)),
                depth: parent.map_or(0, |parent| parent.depth + 1),
                is_unfolded: None,
                bar: (extent / unit) as f32,
            };
            siblings.into_iter().zip(extents).map(row).rev().collect()
        };

        let (mut pending, mut lines, mut heading) = (rows_of(top, None), Vec::new(), "");
        while let Some(mut row) = pending.pop() {
            let below = std::mem::take(&mut children[row.entry as usize]);
            // Process groups and their functions are only asked for once they are unfolded.
            let is_lazy = tab == Tab::LoadBalance || tab == Tab::Flat && this.options.per_group;
            if !below.is_empty() || is_lazy && row.depth == 0 {
                let starts_open = tab == Tab::CallTree && row.depth == 0 && !this.options.expanded;
                row.is_unfolded = Some(this.unfolded.has(|| row.key) != starts_open);
            }
            if row.is_unfolded == Some(true) {
                pending.extend(rows_of(below, Some(&row)));
            }
            let (_, own, _) = section(this.answer.entry(row.entry).subject());
            if tab == Tab::CallGraph && std::mem::replace(&mut heading, own) != own {
                lines.push(Line::Heading(own));
            }
            lines.push(Line::Row(row));
        }
        if tab == Tab::CallTree && scale > 0.0 {
            for line in &mut lines {
                if let Line::Row(row) = line {
                    row.bar /= scale as f32;
                }
            }
        }
        let is_listed = |key: &RowKey| lines.iter().filter_map(Line::row).any(|row| row.key == *key);
        Some(Sheet { selected: this.selected.iter().copied().find(is_listed), lines })
    }

    /// With all the chosen columns, whether or not they fit the window.
    pub fn table(&self, sheet: &Sheet) -> Table {
        let (Options { tab, unit, .. }, compares) = (&self.options, self.answer.compares());
        let names: &[&str] = match tab {
            Tab::Flat if self.options.per_group => &["process_group", "function"],
            Tab::Flat => &["function"],
            Tab::LoadBalance => &["function", "process_group"],
            Tab::CallTree => &["depth", "function"],
            Tab::CallGraph => &["role", "function"],
            Tab::CallSites => &["function", "file", "line"],
        };
        let figures: Vec<_> = self
            .options
            .figures()
            .into_iter()
            .map(|it| (it, it.heading(*unit, compares.then_some(self.shown))))
            .collect();
        let has_tag = !compares && self.answer.runs[0].scope.tag.is_some();
        let mut columns = names.to_vec();
        columns.extend(figures.iter().map(|(_, (heading, _))| heading.as_str()));
        columns.extend(compares.then_some("only_in").into_iter().chain(has_tag.then_some("tagged_self_s")));

        let mut top = Value::Null;
        let cells = |row: &Row| {
            let entry = self.answer.entry(row.entry);
            let name = Value::from(entry.name());
            let location = entry.first().0.frame(entry.subject()).and_then(|it| it.location.as_ref().ok());
            let mut cells = match tab {
                Tab::CallTree => vec![row.depth.into(), name],
                Tab::CallGraph => vec![section(entry.subject()).2.into(), name],
                Tab::CallSites => {
                    vec![name, location.map(|it| &it.file[..]).into(), location.map(|it| it.line).into()]
                }
                _ if row.depth > 0 => vec![top.clone(), name],
                _ => {
                    top = name.clone();
                    [name, Value::Null][..names.len()].to_vec()
                }
            };
            cells.extend(figures.iter().map(|&(column, (_, divisor))| {
                match entry.value(column, *unit, self.shown) {
                    Some(count) if column.quantity(*unit) == Quantity::Number && count.fract() == 0.0 => {
                        (count as i64).into()
                    }
                    value => value.map(|value| value / divisor).into(),
                }
            }));
            cells.extend(compares.then(|| entry.only_in().into()));
            cells.extend(has_tag.then(|| entry.totals(self.shown).tagged_time.seconds().into()));
            cells
        };
        Table::new(&columns, sheet.lines.iter().filter_map(Line::row).map(cells))
    }
}

impl Sheet {
    /// The keys of the row on this line, and of those above it.
    pub fn lineage(&self, line: usize) -> Vec<RowKey> {
        let mut depth = u32::MAX;
        let rows = self.lines[..=line].iter().rev().filter_map(Line::row);
        rows.filter(|row| row.depth < depth && std::mem::replace(&mut depth, row.depth) > 0)
            .map(|row| row.key)
            .collect()
    }
}
