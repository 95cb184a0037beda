//! Copies text that may be pasted into a spreadsheet.

use crate::write::FORMULA_STARTS;

/// Lines of tab-separated cells, in which no text from a trace can become a formula.
pub fn copy(ui: &egui::Ui, text: &str) {
    ui.copy_text(defused(text));
}

fn defused(text: &str) -> String {
    let cells = text.split_inclusive(['\t', '\n']);
    cells.flat_map(|cell| [if may_run(cell.trim()) { "'" } else { "" }, cell]).collect()
}

fn may_run(cell: &str) -> bool {
    let (number, unit) = cell.split_once(' ').unwrap_or((cell, ""));
    let is_figure = number.parse::<f64>().is_ok() && unit.chars().all(char::is_alphabetic);
    // A spreadsheet takes the quotes off a cell before it looks at it.
    !is_figure && (cell.starts_with(FORMULA_STARTS) || cell.starts_with('"'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_cells_that_could_run_are_changed() {
        let defused = super::defused("Duration\t-2.00 µs\n=a\t-1+b\t \"@c\"\t-5\n");
        assert_eq!(defused, "Duration\t-2.00 µs\n'=a\t'-1+b\t' \"@c\"\t-5\n");
    }
}
