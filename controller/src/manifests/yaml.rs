//! YAML documents as JSON, and the line of any field in one.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::{Error, Spanned};

/// Each document's first line and content. An error has its line, and never quotes the file, which may hold keys.
pub fn documents(content: &str) -> impl Iterator<Item = Result<(u64, Value), (u64, String)>> {
    parts(content).map(|(offset, part)| match parse::<Spanned<Value>>(part) {
        Ok(document) => Ok(document.map_or((offset + 1, Value::Null), |it| (offset + it.referenced.line(), it.value))),
        Err(error) => {
            let message = error.without_snippet().to_string();
            let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
            Err((offset + error.location().map_or(1, |at| at.line()), format!("invalid YAML: {message}")))
        }
    })
}

/// The line of the deepest step of `path` that the document has.
pub fn line_of(content: &str, document: usize, path: &[String]) -> Option<u64> {
    let (offset, part) = parts(content).nth(document)?;
    let outline = parse::<Outline>(part).ok()??;
    let (mut node, mut found) = (&outline, None);
    for step in path {
        let Some((_, line, child)) = node.0.iter().find(|(key, ..)| key == step) else { break };
        (node, found) = (child, Some(offset + line));
    }
    found
}

/// Each document's text, after the number of lines before it. YAML lets no scalar have `---` at the start of a line,
/// so this needs no parser, and the parser's limits then hold for each document and not for a whole file.
fn parts(content: &str) -> impl Iterator<Item = (u64, &str)> {
    let (mut starts, mut position, mut has_content) = (vec![(0, 0)], 0, false);
    for (line, number) in content.split_inclusive('\n').zip(0..) {
        let text = line.trim_start_matches('\u{feff}');
        let is_marker =
            text.strip_prefix("---").is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        if is_marker && has_content {
            starts.push((number, position));
        }
        // Comments and directives belong to the document that follows them.
        has_content |= !(text.trim().is_empty() || text.starts_with(['#', '%']));
        position += line.len();
    }
    let ends: Vec<usize> = starts.iter().skip(1).map(|(_, start)| *start).chain([content.len()]).collect();
    starts.into_iter().zip(ends).map(|((line, start), end)| (line, content[start..end].trim_start_matches('\u{feff}')))
}

fn parse<T: DeserializeOwned>(part: &str) -> Result<Option<T>, Error> {
    // A `List` is one document, however many objects it has.
    let budget = serde_saphyr::budget! { max_documents: 1, max_nodes: 4_000_000, max_events: 8_000_000, enforce_alias_anchor_ratio: false };
    serde_saphyr::from_multiple_with_options(part, serde_saphyr::options! { budget: budget }).map(|mut all| all.pop())
}

/// The keys or indexes of a node, each with its line. A scalar has none.
#[derive(Default)]
struct Outline(Vec<(String, u64, Outline)>);

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! scalars {
    ($($visit:ident($($value:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $value)?) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for Outline {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any YAML")
    }

    scalars!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(entry) = list.next_element::<Spanned<Self>>()? {
            self.0.push((self.0.len().to_string(), entry.referenced.line(), entry.value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, child)) = map.next_entry::<Spanned<String>, Self>()? {
            self.0.push((key.value, key.referenced.line(), child));
        }
        Ok(self)
    }
}
