//! A connection, plain or TLS, with the bytes that were read from it and not yet used.
//!
//! Every read on a thread goes to one buffer, so a connection that waits holds none.

use std::{
    cell::RefCell,
    io::{self, IoSlice},
    mem::MaybeUninit,
    os::fd::AsRawFd,
    pin::Pin,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    task::{Context, Poll, Waker, ready},
    time::Duration,
};

use bytes::{Buf, BufMut, BytesMut};
use socket2::SockRef;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};
use tokio_rustls::TlsStream;

use crate::{descriptors::Descriptor, input::Input, splice};

/// A 64 KiB body and its head take one read.
const READ_BYTES: usize = 96 << 10;

const SMALL_READ_BYTES: usize = 8 << 10;

static READ_LIMIT: AtomicUsize = AtomicUsize::new(READ_BYTES);

thread_local! {
    static BUFFER: RefCell<BytesMut> = RefCell::default();
}

pub struct Wire {
    io: Io,
    pub input: Input,
    /// TLS has ended with no `close_notify`.
    is_cut: bool,
    _descriptor: Option<Descriptor>,
}

enum Io {
    Plain(TcpStream),
    /// Over a plain wire, whose input may hold the first records.
    Tls(Box<TlsStream<Wire>>),
}

macro_rules! with_io {
    ($wire:expr, |$io:ident| $call:expr) => {
        match &mut $wire.io {
            Io::Plain(io) => {
                let $io = Pin::new(io);
                $call
            }
            Io::Tls(io) => {
                let $io = Pin::new(&mut **io);
                $call
            }
        }
    };
}

impl Wire {
    pub fn plain(stream: TcpStream) -> Self {
        Self {
            io: Io::Plain(stream),
            input: Input::default(),
            is_cut: false,
            _descriptor: None,
        }
    }

    /// A plain wire that gives its descriptor back when it closes.
    pub fn counted(stream: TcpStream, descriptor: Descriptor) -> Self {
        Self {
            _descriptor: Some(descriptor),
            ..Self::plain(stream)
        }
    }

    pub fn tls(stream: impl Into<TlsStream<Wire>>) -> Self {
        Self {
            io: Io::Tls(Box::new(stream.into())),
            input: Input::default(),
            is_cut: false,
            _descriptor: None,
        }
    }

    /// Reads more input, and says how much. Zero is the end of the stream.
    pub fn poll_fill(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        self.poll_read_through(cx, |_, _| Ok(()))
    }

    /// Reads like [`Self::poll_fill`], but writes to `to` what that takes at once, and keeps only the rest.
    /// There must be no input yet.
    pub fn poll_copy_to(&mut self, cx: &mut Context<'_>, to: &mut Wire) -> Poll<io::Result<usize>> {
        self.poll_read_through(cx, |cx, read| {
            if !read.is_empty()
                && let Poll::Ready(count) = Pin::new(to).poll_write(cx, read)?
            {
                if count == read.len() {
                    read.clear()
                } else {
                    read.advance(count)
                }
            }
            Ok(())
        })
    }

    /// The same for a wire that is likely to have much to read. Between plain wires, nothing is copied then.
    pub fn poll_splice_to(
        &mut self,
        cx: &mut Context<'_>,
        to: &mut Wire,
    ) -> Poll<io::Result<usize>> {
        if let (Io::Plain(source), Io::Plain(sink)) = (&self.io, &to.io) {
            ready!(source.poll_read_ready(cx))?;
            let mut rest = BytesMut::new();
            if let Some(count) = splice::transfer(source, sink, read_limit(), &mut rest)? {
                self.input.absorb(&mut rest);
                return Poll::Ready(Ok(count));
            }
        }
        self.poll_copy_to(cx, to)
    }

    fn poll_read_through(
        &mut self,
        cx: &mut Context<'_>,
        take: impl FnOnce(&mut Context<'_>, &mut BytesMut) -> io::Result<()>,
    ) -> Poll<io::Result<usize>> {
        BUFFER.with_borrow_mut(|buffer| {
            if !buffer.try_reclaim(READ_BYTES) {
                *buffer = BytesMut::with_capacity(READ_BYTES);
            }
            let read = with_io!(self, |io| tokio_util::io::poll_read_buf(
                io,
                cx,
                &mut buffer.limit(read_limit())
            ));
            let count = match ready!(read) {
                // Too many peers end TLS with no close_notify. Framing, where there is any, still shows a cut.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    self.is_cut = true;
                    0
                }
                result => result?,
            };
            // The buffer is the next connection's, so it is emptied after an error too.
            let taken = take(cx, buffer);
            self.input.absorb(buffer);
            Poll::Ready(taken.map(|()| count))
        })
    }

    /// Whether the stream's end could be anyone's doing, since TLS did not vouch for it.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// Whether the peer had neither spoken nor hung up when the event loop last looked. It makes no system call then.
    pub fn is_quiet(&mut self) -> bool {
        self.input.is_empty()
            && self
                .poll_fill(&mut Context::from_waker(Waker::noop()))
                .is_pending()
    }

    /// Whether the peer has neither spoken nor hung up at this very moment. It costs a system call.
    pub fn is_quiet_now(&self) -> bool {
        let peeked = SockRef::from(self.socket()).peek(&mut [MaybeUninit::uninit()]);
        peeked.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    /// Whether the kernel holds written bytes that the peer has not acknowledged.
    #[expect(unsafe_code, reason = "no crate in use wraps this ioctl")]
    pub fn is_sending(&self) -> bool {
        let mut queued: libc::c_int = 0;
        // SAFETY: the socket is open, and this request writes one int to the pointer.
        let result = unsafe { libc::ioctl(self.socket().as_raw_fd(), libc::TIOCOUTQ, &mut queued) };
        // A FIN counts as one byte.
        result == 0 && queued > 1
    }

    /// Holds back what is written from now on, so that it shares a packet with the close that must soon follow.
    pub fn cork(&self) {
        let _ = SockRef::from(self.socket()).set_tcp_cork(true);
    }

    /// Makes the coming close a reset, which no peer takes for a proper end.
    pub fn abort(&self) {
        abort(self.socket());
    }

    /// The protocol that the TLS handshake has agreed on, if any.
    pub fn alpn_protocol(&self) -> Option<&[u8]> {
        match &self.io {
            Io::Plain(_) => None,
            Io::Tls(stream) => stream.get_ref().1.alpn_protocol(),
        }
    }

    /// The version of TLS that it speaks, if any.
    pub fn tls_version(&self) -> Option<&'static str> {
        match &self.io {
            Io::Plain(_) => None,
            Io::Tls(stream) => version_name(stream.get_ref().1),
        }
    }

    pub fn socket(&self) -> &TcpStream {
        match &self.io {
            Io::Plain(stream) => stream,
            Io::Tls(stream) => stream.get_ref().0.socket(),
        }
    }
}

/// Makes every connection of the process read little at a time, so that one which stalls holds little.
pub fn use_small_reads(are_small: bool) {
    READ_LIMIT.store(
        if are_small {
            SMALL_READ_BYTES
        } else {
            READ_BYTES
        },
        Relaxed,
    );
}

/// The most that a connection reads at a time.
pub fn read_limit() -> usize {
    READ_LIMIT.load(Relaxed)
}

/// Makes the coming close of a socket a reset.
pub fn abort<'a>(socket: impl Into<SockRef<'a>>) {
    // It fails only on a socket that is already dead.
    let _ = socket.into().set_linger(Some(Duration::ZERO));
}

impl AsyncRead for Wire {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.input.is_empty() {
            return with_io!(self, |io| io.poll_read(cx, out));
        }
        out.put_slice(&self.input.take(out.remaining()));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Wire {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        with_io!(self, |io| io.poll_write(cx, data))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        with_io!(self, |io| io.poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        with_io!(self, |io| io.poll_flush(cx))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        with_io!(self, |io| io.poll_shutdown(cx))
    }
}

/// Returns the number of a connection's TLS version, once it is agreed.
pub fn version_name(connection: &tokio_rustls::rustls::CommonState) -> Option<&'static str> {
    match connection.protocol_version()? {
        tokio_rustls::rustls::ProtocolVersion::TLSv1_2 => Some("1.2"),
        _ => Some("1.3"),
    }
}
