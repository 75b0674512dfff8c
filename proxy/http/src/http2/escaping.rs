//! A client's connection as `h2` sees it: every HEADERS frame has been through the [`Escaper`].
//!
//! Bytes are read straight into `h2`'s buffer and looked at there. Only a frame that is cut or changed is copied.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll, ready},
};

use portico_net::{Input, Wire};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::hpack::{CLIENT_TABLE_BYTES, Escaper};

const PREFACE_BYTES: usize = 24;
const FRAME_HEAD_BYTES: usize = 9;
/// `h2` refuses a larger frame.
const MAX_PAYLOAD_BYTES: usize = 16 << 10;
const PRIORITY_BYTES: usize = 5;
/// Where the value of the table's size stands in the SETTINGS frame that `h2` writes first.
const TABLE_SETTING: std::ops::Range<usize> = 11..15;

const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;
const CONTINUATION: u8 = 9;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;
const PADDED: u8 = 8;
const PRIORITY: u8 = 0x20;

pub struct Escaping {
    /// Its input is what has been read and not yet scanned.
    wire: Wire,
    scanner: Scanner,
    /// Scanned, and waiting for `h2`.
    ready: Input,
    /// Counted only up to the end of [`TABLE_SETTING`].
    written: usize,
}

struct Scanner {
    /// How many bytes pass unread before the next frame begins.
    skipping: usize,
    escaper: Escaper,
}

/// What to do with the start of the input.
enum Scanned {
    Pass(usize),
    /// Take off this many bytes, and put these in their place.
    Replace(usize, Vec<u8>),
    Incomplete,
}

impl Escaping {
    pub fn new(wire: Wire) -> Self {
        let scanner = Scanner {
            skipping: PREFACE_BYTES,
            escaper: Escaper::default(),
        };
        Self {
            wire,
            scanner,
            ready: Input::default(),
            written: 0,
        }
    }

    pub fn into_wire(self) -> Wire {
        self.wire
    }

    /// Scans what was just read into `out` from `start` on, and takes back what `h2` may not have as it is.
    fn scan_in_place(&mut self, out: &mut ReadBuf<'_>, start: usize) {
        let mut passed = start;
        while let Some(rest @ [_, ..]) = out.filled().get(passed..) {
            let unscanned = match self.scanner.scan(rest) {
                Scanned::Pass(count) => {
                    passed += count;
                    continue;
                }
                Scanned::Replace(count, frames) => {
                    self.ready = frames.as_slice().into();
                    rest.get(count..).unwrap_or_default()
                }
                Scanned::Incomplete => rest,
            };
            self.wire.input = unscanned.into();
            out.set_filled(passed);
        }
    }
}

impl Scanner {
    fn scan(&mut self, input: &[u8]) -> Scanned {
        if self.skipping == 0 {
            let Some((head, rest)) = input.split_first_chunk::<FRAME_HEAD_BYTES>() else {
                return Scanned::Incomplete;
            };
            let [high, middle, low, kind, flags, ..] = *head;
            let length = u32::from_be_bytes([0, high, middle, low]) as usize;
            if kind == HEADERS && length <= MAX_PAYLOAD_BYTES {
                let Some(payload) = rest.get(..length) else {
                    return Scanned::Incomplete;
                };
                if let Some(frames) = self.rewrite(*head, payload) {
                    return Scanned::Replace(FRAME_HEAD_BYTES + length, frames);
                }
            }
            self.escaper.may_grow |= kind == SETTINGS && flags & ACK != 0;
            self.skipping = FRAME_HEAD_BYTES + length;
        }
        let count = self.skipping.min(input.len());
        self.skipping -= count;
        Scanned::Pass(count)
    }

    /// The frames that stand for a HEADERS frame, or `None` if it can stay.
    fn rewrite(&mut self, head: [u8; FRAME_HEAD_BYTES], mut payload: &[u8]) -> Option<Vec<u8>> {
        let [_, _, _, _, flags, stream @ ..] = head;
        if flags & PADDED != 0 {
            let (&padding, rest) = payload.split_first()?;
            payload = rest.get(..rest.len().checked_sub(padding.into())?)?;
        }
        let priority_bytes = if flags & PRIORITY != 0 {
            PRIORITY_BYTES
        } else {
            0
        };
        let (priority, block) = payload.split_at_checked(priority_bytes)?;
        let payload = [priority, &self.escaper.rewrite(block)?].concat();

        let mut frames = Vec::new();
        let mut pieces = payload.chunks(MAX_PAYLOAD_BYTES).peekable();
        let (mut kind, mut own_flags) = (HEADERS, flags & !(PADDED | END_HEADERS));
        while let Some(piece) = pieces.next() {
            let end = if pieces.peek().is_none() {
                flags & END_HEADERS
            } else {
                0
            };
            let [_, length @ ..] = (piece.len() as u32).to_be_bytes();
            frames.extend([&length[..], &[kind, own_flags | end], &stream, piece].concat());
            (kind, own_flags) = (CONTINUATION, 0);
        }
        Some(frames)
    }
}

impl AsyncRead for Escaping {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = &mut *self;
        let start = out.filled().len();
        while out.filled().len() == start && out.remaining() > 0 {
            if !this.ready.is_empty() {
                out.put_slice(&this.ready.take(out.remaining()));
            } else if this.wire.input.is_empty() {
                ready!(Pin::new(&mut this.wire).poll_read(cx, out))?;
                if out.filled().len() == start {
                    break;
                }
                this.scan_in_place(out, start);
            } else {
                match this.scanner.scan(&this.wire.input) {
                    Scanned::Pass(count) => this.ready = this.wire.input.split_to(count),
                    Scanned::Replace(count, frames) => {
                        this.wire.input.consume(count);
                        this.ready = frames.as_slice().into();
                    }
                    Scanned::Incomplete if ready!(this.wire.poll_fill(cx))? == 0 => break,
                    Scanned::Incomplete => {}
                }
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Escaping {
    /// `h2` announces the table that it really has. The client is told of the smaller one.
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        if self.written >= TABLE_SETTING.end {
            return Pin::new(&mut self.wire).poll_write(cx, data);
        }
        let mut patched = data.to_vec();
        for (position, byte) in TABLE_SETTING.zip(CLIENT_TABLE_BYTES.to_be_bytes()) {
            if let Some(place) = position
                .checked_sub(self.written)
                .and_then(|at| patched.get_mut(at))
            {
                *place = byte;
            }
        }
        let count = ready!(Pin::new(&mut self.wire).poll_write(cx, &patched))?;
        self.written += count;
        Poll::Ready(Ok(count))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if self.written >= TABLE_SETTING.end {
            return Pin::new(&mut self.wire).poll_write_vectored(cx, slices);
        }
        let first = slices.iter().find(|slice| !slice.is_empty());
        self.poll_write(cx, first.map_or(&[], |slice| slice))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.wire).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.wire).poll_shutdown(cx)
    }
}
