//! The log, on standard error. An event is one line, whatever text a user has put in it.

use std::io::{self, IsTerminal, Write};

use tracing_subscriber::{EnvFilter, fmt};

/// `RUST_LOG` sets the level.
pub fn init() {
    let is_terminal = io::stderr().is_terminal();
    fmt()
        .with_env_filter(EnvFilter::try_from_default_env().unwrap_or_else(|_| "info".into()))
        .with_writer(move || Line { has_colour: is_terminal })
        .with_ansi(is_terminal)
        .with_target(false)
        .init();
}

/// Spells out control characters and line separators.
pub fn one_line(text: &str) -> String {
    escape(text, false)
}

fn escape(text: &str, has_colour: bool) -> String {
    let mut line = String::with_capacity(text.len() + 1);
    for character in text.chars() {
        match character {
            '\x1b' if has_colour => line.push(character),
            _ if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') => {
                line.extend(character.escape_default());
            }
            _ => line.push(character),
        }
    }
    line
}

/// The subscriber hands over each event whole, in one write.
struct Line {
    has_colour: bool,
}

impl Write for Line {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event.strip_suffix(b"\n").unwrap_or(event));
        io::stderr().write_all((escape(&text, self.has_colour) + "\n").as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
