//! Header fields in their order and case, kept as the lines that HTTP/1 sends.
//!
//! Most fields pass through unread, so nothing is hashed and a head takes two allocations however many it has.

use std::borrow::Cow;

use http::{HeaderName, HeaderValue};

use super::header_kind::{HeaderKind, is_same_name};

pub const MAX_FIELDS: usize = 256;
/// Room for the fields that the proxy adds.
const SPARE_BYTES: usize = 256;
const SPARE_FIELDS: usize = 7;

/// Whether a field is safe in a message. Text that no protocol parser has vouched for must pass this first.
pub fn is_valid_field(name: &[u8], value: &[u8]) -> bool {
    HeaderName::from_bytes(name).is_ok() && HeaderValue::from_bytes(value).is_ok()
}

#[derive(Clone, Default)]
pub struct Headers {
    /// `name: value\r\n` for each field ever added, and perhaps other bytes between them.
    lines: Vec<u8>,
    fields: Vec<Field>,
    /// Every kind that is present, and perhaps some that were.
    kinds: u16,
}

#[derive(Clone, Copy)]
struct Field {
    start: u32,
    colon: u32,
    end: u32,
    kind: HeaderKind,
}

/// Where a field's value is, which stays readable after the field is removed.
#[derive(Clone, Copy, Default)]
pub struct Bookmark {
    start: u32,
    end: u32,
}

/// A `Content-Length` that is no number, or that is repeated with another value.
pub struct InvalidLength;

impl Field {
    #[inline]
    fn name(self, lines: &[u8]) -> &[u8] {
        lines
            .get(self.start as usize..self.colon as usize)
            .unwrap_or_default()
    }

    #[inline]
    fn value(self, lines: &[u8]) -> &[u8] {
        lines
            .get(self.colon as usize + 2..self.end as usize - 2)
            .unwrap_or_default()
    }
}

impl Headers {
    pub fn with_capacity(fields: usize, bytes: usize) -> Self {
        Self {
            lines: Vec::with_capacity(bytes + SPARE_BYTES),
            fields: Vec::with_capacity(fields + SPARE_FIELDS),
            kinds: 0,
        }
    }

    /// Returns a copy to which some fields can be added with no further allocation.
    pub fn clone_with_room(&self) -> Self {
        let mut copy = Self::with_capacity(self.fields.len(), self.lines.len());
        copy.lines.extend_from_slice(&self.lines);
        copy.fields.extend_from_slice(&self.fields);
        copy.kinds = self.kinds;
        copy
    }

    pub fn append(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        self.push(name.as_ref(), |lines| {
            lines.extend_from_slice(value.as_ref())
        });
    }

    /// Adds a field whose value is these pieces, one after the other.
    pub fn append_joined(&mut self, name: &str, pieces: &[&str]) {
        self.push(name.as_bytes(), |lines| {
            for piece in pieces {
                lines.extend_from_slice(piece.as_bytes());
            }
        });
    }

    /// Marks the value of the first field of this kind and name. With no such field, the mark is of an empty value.
    #[inline]
    pub fn bookmark(&self, kind: HeaderKind, name: &str) -> Bookmark {
        if self.kinds & kind as u16 == 0 {
            return Bookmark::default();
        }
        let is_meant = |field: &&Field| {
            field.kind == kind
                && field
                    .name(&self.lines)
                    .eq_ignore_ascii_case(name.as_bytes())
        };
        let mark = |field: &Field| Bookmark {
            start: field.colon + 2,
            end: field.end - 2,
        };
        self.fields
            .iter()
            .find(is_meant)
            .map(mark)
            .unwrap_or_default()
    }

    pub fn at(&self, mark: Bookmark) -> &[u8] {
        self.lines
            .get(mark.start as usize..mark.end as usize)
            .unwrap_or_default()
    }

    /// Takes the fields that a parser has found in `head`. One copy does for all, if they are written as HTTP/1 sends them.
    pub(crate) fn from_parsed(head: &[u8], fields: &[httparse::Header<'_>]) -> Self {
        let mut headers = Self::with_capacity(fields.len(), head.len());
        headers.lines.extend_from_slice(head);
        for field in fields {
            let start = field
                .name
                .as_ptr()
                .addr()
                .wrapping_sub(head.as_ptr().addr());
            let colon = start.wrapping_add(field.name.len());
            let end = colon.wrapping_add(field.value.len() + 4);
            let is_usual = |rest: &[u8]| {
                rest.starts_with(b": ")
                    && rest.ends_with(b"\r\n")
                    && rest.as_ptr().wrapping_add(2) == field.value.as_ptr()
            };
            if head.get(colon..end).is_some_and(is_usual) {
                let kind = HeaderKind::of(field.name.as_bytes());
                headers.fields.push(Field {
                    start: start as u32,
                    colon: colon as u32,
                    end: end as u32,
                    kind,
                });
                headers.kinds |= kind as u16;
            } else {
                headers.append(field.name, field.value);
            }
        }
        headers
    }

    /// Adds the value of the first field of `kind` under another name.
    pub fn append_copy(&mut self, name: &str, kind: HeaderKind) {
        if let Some(&field) = self.fields.iter().find(|field| field.kind == kind) {
            self.push(name.as_bytes(), |lines| {
                lines.extend_from_within(field.colon as usize + 2..field.end as usize - 2)
            });
        }
    }

    fn push(&mut self, name: &[u8], write_value: impl FnOnce(&mut Vec<u8>)) {
        let (start, kind) = (self.lines.len() as u32, HeaderKind::of(name));
        self.lines.extend_from_slice(name);
        self.lines.extend_from_slice(b": ");
        write_value(&mut self.lines);
        self.lines.extend_from_slice(b"\r\n");
        self.fields.push(Field {
            start,
            colon: start + name.len() as u32,
            end: self.lines.len() as u32,
            kind,
        });
        self.kinds |= kind as u16;
    }

    pub fn set(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        self.remove(&name);
        self.append(name, value);
    }

    pub fn remove(&mut self, name: impl AsRef<[u8]>) {
        self.remove_if(|candidate| candidate.eq_ignore_ascii_case(name.as_ref()));
    }

    /// Removes every field that a backend could take for one of this name.
    pub fn remove_any_spelling(&mut self, name: impl AsRef<[u8]>) {
        self.remove_if(|candidate| is_same_name(candidate, name.as_ref()));
    }

    pub fn remove_if(&mut self, unwanted: impl Fn(&[u8]) -> bool) {
        self.fields
            .retain(|field| !unwanted(field.name(&self.lines)));
    }

    /// Adds a name to `Vary`, unless it is there.
    pub fn vary_by(&mut self, name: &str) {
        if !self
            .elements("vary")
            .any(|listed| listed.eq_ignore_ascii_case(name.as_bytes()))
        {
            self.append("vary", name);
        }
    }

    pub fn lowercase_names(&mut self) {
        for field in &self.fields {
            if let Some(name) = self
                .lines
                .get_mut(field.start as usize..field.colon as usize)
            {
                make_lowercase(name);
            }
        }
    }

    /// The name of the first field of `kind` as it is written here, or else `usual`.
    pub fn spelling<'a>(&'a self, kind: HeaderKind, usual: &'a str) -> &'a [u8] {
        self.fields
            .iter()
            .find(|field| field.kind == kind)
            .map_or(usual.as_bytes(), |field| field.name(&self.lines))
    }

    #[inline]
    pub fn remove_kind(&mut self, kind: HeaderKind) {
        if self.kinds & kind as u16 != 0 {
            self.fields.retain(|field| field.kind != kind);
        }
    }

    /// Removes the fields that `Connection` names, which are for this hop alone (RFC 9110, 7.6.1).
    pub fn remove_connection_options(&mut self) {
        let is_usual = |token: &[u8]| {
            token.eq_ignore_ascii_case(b"keep-alive") || token.eq_ignore_ascii_case(b"close")
        };
        if self.tokens(HeaderKind::Connection).all(is_usual) {
            return;
        }
        let named: std::collections::HashSet<_> = self
            .tokens(HeaderKind::Connection)
            .map(<[u8]>::to_ascii_lowercase)
            .collect();
        let lines = &self.lines;
        self.fields.retain(|field| {
            !field.kind.is_end_to_end() || !named.contains(&field.name(lines).to_ascii_lowercase())
        });
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.all(name).next()
    }

    /// The values of the fields of this name, joined by commas.
    pub fn combined(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        let mut values = self.all(name);
        let mut combined = Cow::Borrowed(values.next()?);
        for value in values {
            combined.to_mut().push(b',');
            combined.to_mut().extend_from_slice(value);
        }
        Some(combined)
    }

    pub fn all<'a>(&'a self, name: &str) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        let named = self.fields.iter().filter(|field| {
            field
                .name(&self.lines)
                .eq_ignore_ascii_case(name.as_bytes())
        });
        named.map(|field| field.value(&self.lines))
    }

    #[inline]
    pub fn of_kind(&self, kind: HeaderKind) -> impl Iterator<Item = &[u8]> {
        let fields = if self.kinds & kind as u16 == 0 {
            &[]
        } else {
            self.fields.as_slice()
        };
        fields
            .iter()
            .filter(move |field| field.kind == kind)
            .map(|field| field.value(&self.lines))
    }

    #[inline]
    pub fn first(&self, kind: HeaderKind) -> Option<&[u8]> {
        self.of_kind(kind).next()
    }

    /// The elements of a comma-separated list.
    pub fn tokens(&self, kind: HeaderKind) -> impl Iterator<Item = &[u8]> {
        self.of_kind(kind)
            .flat_map(|value| value.split(|&byte| byte == b','))
            .map(<[u8]>::trim_ascii)
    }

    /// The elements of a comma-separated list, for a field that has no kind.
    pub fn elements<'a>(&'a self, name: &str) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        self.all(name)
            .flat_map(|value| value.split(|&byte| byte == b','))
            .map(<[u8]>::trim_ascii)
    }

    pub fn has_token(&self, kind: HeaderKind, token: &str) -> bool {
        self.tokens(kind)
            .any(|candidate| candidate.eq_ignore_ascii_case(token.as_bytes()))
    }

    /// The stated length: digits alone, and the same each time that it is repeated (RFC 9110, 8.6).
    pub fn content_length(&self) -> Result<Option<u64>, InvalidLength> {
        let mut length = None;
        for value in self.of_kind(HeaderKind::ContentLength) {
            let parsed = parse_decimal(value).ok_or(InvalidLength)?;
            if length.is_some_and(|earlier| earlier != parsed) {
                return Err(InvalidLength);
            }
            length = Some(parsed);
        }
        Ok(length)
    }

    /// The names and values that the next hop gets.
    pub fn end_to_end(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let passed = self
            .fields
            .iter()
            .filter(|field| field.kind.is_end_to_end());
        passed.map(|field| (field.name(&self.lines), field.value(&self.lines)))
    }

    /// Writes [`Self::end_to_end`] as HTTP/1 lines, with one copy for each run of neighbours.
    pub fn write_lines(&self, out: &mut Vec<u8>) {
        let mut run = 0..0;
        for field in self
            .fields
            .iter()
            .filter(|field| field.kind.is_end_to_end())
        {
            if run.end != field.start as usize {
                out.extend_from_slice(self.lines.get(run).unwrap_or_default());
                run = field.start as usize..0;
            }
            run.end = field.end as usize;
        }
        out.extend_from_slice(self.lines.get(run).unwrap_or_default());
    }

    pub fn count(&self) -> usize {
        self.fields.len()
    }

    /// An upper bound on the bytes that [`Self::write_lines`] writes.
    pub fn size(&self) -> usize {
        self.lines.len()
    }
}

/// Works on eight bytes at a time, which `make_ascii_lowercase` does not for a text as short as a name.
#[inline]
fn make_lowercase(name: &mut [u8]) {
    let Some(last) = name.last_chunk_mut::<8>() else {
        return name.make_ascii_lowercase();
    };
    lowercase_word(last);
    name.as_chunks_mut::<8>()
        .0
        .iter_mut()
        .for_each(lowercase_word);
}

#[inline]
fn lowercase_word(bytes: &mut [u8; 8]) {
    let each = |byte| u64::from_ne_bytes([byte; 8]);
    let word = u64::from_ne_bytes(*bytes);
    // The top bit of each byte says whether that byte is at least `bound`.
    let at_least = |bound: u8| (word & each(0x7f)) + each(0x80 - bound);
    let is_capital = at_least(b'A') & !at_least(b'Z' + 1) & !word & each(0x80);
    *bytes = (word | is_capital >> 2).to_ne_bytes();
}

/// Unlike `str::parse`, it takes no sign.
fn parse_decimal(digits: &[u8]) -> Option<u64> {
    if digits.is_empty() {
        return None;
    }
    digits.iter().try_fold(0_u64, |number, &digit| {
        let digit = char::from(digit).to_digit(10)?;
        number.checked_mul(10)?.checked_add(digit.into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_at_every_place_is_lowered_as_the_library_does() {
        let bytes: Vec<u8> = (0..=u8::MAX).collect();
        for name in (1..20).flat_map(|length| bytes.windows(length)) {
            let mut lowered = name.to_vec();
            make_lowercase(&mut lowered);
            assert_eq!(lowered, name.to_ascii_lowercase());
        }
    }
}
