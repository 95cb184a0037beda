//! A source file in lines, and the syntax of any stretch of them.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::source::SourceFile;

/// Longer lines, which only programs write, are cut.
const LONGEST_LINE: usize = 600;
/// Parsing starts at most this far above the wanted lines, so its cost does not grow with the file. A comment
/// that began earlier still is coloured as code.
const RUN_UP: usize = 300;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    Plain,
    Comment,
    Keyword,
    Literal,
    String,
    Callee,
}

/// For each line, its pieces as ranges of bytes.
pub type Tokens = Vec<Vec<(Range<usize>, Token)>>;

pub struct Listing {
    pub lines: Vec<String>,
    /// In characters.
    pub widest: usize,
    /// Where it was read from; `None` for a copy kept in the trace.
    pub path: Option<std::path::PathBuf>,
    pub newer_than_binary: bool,
    extension: String,
}

/// Two listings are the same question for the highlighter only if they are one and the same.
impl PartialEq for Listing {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Listing {
    pub fn new(recorded: &str, file: SourceFile) -> Self {
        let lines: Vec<_> = file.text.trim_start_matches('\u{feff}').lines().map(displayable).collect();
        let extension = Path::new(recorded).extension().unwrap_or_default().to_string_lossy();
        let extension = match &*extension.to_lowercase() {
            _ if extension == "C" || extension == "H" => "cpp".into(),
            "h" | "cu" | "cuh" | "hip" | "tcc" | "txx" => "cpp".into(),
            other => other.to_owned(),
        };
        let widest = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
        Self { lines, widest, path: file.path, newer_than_binary: file.newer_than_binary, extension }
    }

    /// `None` for a language that is not known.
    pub fn tokens(&self, wanted: Range<usize>) -> Option<Tokens> {
        let mut parser = ParseState::new(SYNTAXES.find_syntax_by_extension(&self.extension)?);
        let (kinds, mut scopes, mut tokens) = (kinds(), ScopeStack::new(), Vec::new());
        for number in self.run_up_to(wanted.start)..wanted.end.min(self.lines.len()) {
            let line = format!("{}\n", self.lines[number]);
            let changes = parser.parse_line(&line, &SYNTAXES).ok()?;
            let mut pieces = Vec::new();
            for (bytes, change) in ScopeRangeIterator::new(&changes, &line) {
                scopes.apply(change).ok()?;
                let within = |kind: &Scope| scopes.as_slice().iter().any(|scope| kind.is_prefix_of(*scope));
                let token =
                    kinds.iter().find(|(kind, _)| within(kind)).map_or(Token::Plain, |(_, token)| *token);
                let bytes = bytes.start..bytes.end.min(line.len() - 1);
                pieces.extend((!bytes.is_empty()).then_some((bytes, token)));
            }
            tokens.extend((number >= wanted.start).then_some(pieces));
        }
        Some(tokens)
    }

    /// The top of the file if that is near, or else a line that is likely to lie between two definitions.
    fn run_up_to(&self, line: usize) -> usize {
        let Some(earliest) = line.checked_sub(RUN_UP) else { return 0 };
        let after = |fits: fn(&str) -> bool| (earliest..line).find(|&number| fits(&self.lines[number]));
        after(|text| text == "}").or_else(|| after(str::is_empty)).map_or(earliest, |number| number + 1)
    }
}

/// The first that a piece lies within decides.
fn kinds() -> [(Scope, Token); 10] {
    [
        ("comment", Token::Comment),
        ("string", Token::String),
        ("constant", Token::Literal),
        ("keyword.operator", Token::Plain),
        ("keyword", Token::Keyword),
        ("storage", Token::Keyword),
        ("support.type", Token::Keyword),
        ("entity.name.function", Token::Callee),
        ("variable.function", Token::Callee),
        ("support.function", Token::Callee),
    ]
    .map(|(scope, token)| (Scope::new(scope).expect("the scope is well formed"), token))
}

fn displayable(line: &str) -> String {
    let (mut shown, mut column) = (String::new(), 0);
    for character in line.chars() {
        let width = if character == '\t' { 8 - column % 8 } else { 1 };
        shown.extend(std::iter::repeat_n(if character.is_control() { ' ' } else { character }, width));
        column += width;
        if column > LONGEST_LINE {
            return shown + "…";
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(name: &str, text: String) -> Listing {
        Listing::new(name, SourceFile { path: None, text, newer_than_binary: false })
    }

    #[test]
    fn each_language_is_recognised() {
        for (name, line) in [
            ("a.c", "if (x) y(); // note"),
            ("a.C", "class X {}; // note"),
            ("a.F90", "call y() ! note"),
            ("a.f", "      call y() ! note"),
            ("a.py", "if x: y() # note"),
            ("a.rs", "if x { y() } // note"),
        ] {
            let tokens = listing(name, format!("\u{feff}{line}\r\n")).tokens(0..1).expect(name).remove(0);
            assert!(tokens.iter().any(|(_, token)| *token == Token::Keyword), "{name}: {tokens:?}");
            assert_eq!(
                tokens.last().map(|(bytes, token)| (bytes.end, *token)),
                Some((line.len(), Token::Comment))
            );
        }
    }

    #[test]
    fn the_end_of_a_huge_file_is_coloured_without_parsing_the_rest() {
        let huge = listing("a.c", "x = 1;\n".repeat(500_000) + "/* one\ntwo */\n");
        assert_eq!(huge.run_up_to(500_001), 500_001 - RUN_UP);
        assert!(huge.tokens(500_001..500_100).unwrap()[0].iter().all(|(_, token)| *token == Token::Comment));
    }
}
