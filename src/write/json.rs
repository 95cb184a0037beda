//! JSON that is safe to show in a terminal.

use std::io::{self, Write};

/// Escapes DEL and the C1 controls, which JSON allows in strings and terminals obey. For `serde_json`, which never
/// splits a character between two writes.
pub struct EscapeControls<W>(pub W);

impl<W: Write> Write for EscapeControls<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut rest = str::from_utf8(bytes).map_err(io::Error::other)?;
        while let Some((at, control)) = rest.char_indices().find(|(_, c)| ('\x7f'..='\u{9f}').contains(c)) {
            write!(self.0, "{}\\u{:04x}", &rest[..at], u32::from(control))?;
            rest = &rest[at + control.len_utf8()..];
        }
        self.0.write_all(rest.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// `text` as a JSON string.
pub fn quoted(text: &str) -> String {
    let mut bytes = Vec::new();
    serde_json::to_writer(EscapeControls(&mut bytes), text).expect("text always encodes");
    String::from_utf8(bytes).expect("JSON is text")
}
