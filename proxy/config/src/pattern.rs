//! Regular expressions. The controller accepts exactly those that the proxy compiles.

pub use regex::bytes::Regex;
use regex::bytes::RegexBuilder;

/// Bounds a pattern's memory, and with it the time that matching takes for each byte.
const MAX_COMPILED_BYTES: usize = 64 << 10;
const MAX_CACHE_BYTES: usize = 256 << 10;

/// Compiles `pattern` to match a whole value. Classes such as `\w` are ASCII, as in RE2.
pub fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    let build = |pattern: &str| {
        RegexBuilder::new(pattern).unicode(false).size_limit(MAX_COMPILED_BYTES).dfa_size_limit(MAX_CACHE_BYTES).build()
    };
    // Alone first, or `a)|(b` would escape the anchors.
    build(pattern)?;
    build(&format!("^(?:{pattern})$"))
}
