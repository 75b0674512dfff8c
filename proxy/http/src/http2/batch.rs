//! Gathers what `h2` writes, so that the frames of many streams share a system call, a packet and a TLS record.
//!
//! `h2` writes and flushes every DATA frame of 256 bytes or more by itself. So its flushes do nothing here, and
//! whoever polls the connection sends the batch once `h2` has no more to add.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    io::{self, IoSlice},
    mem,
    pin::{Pin, pin},
    rc::Rc,
    task::{Context, Poll, ready},
};

use portico_net::read_limit;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// As much as rustls takes at once.
const MAX_BATCH_BYTES: usize = 64 << 10;

thread_local! {
    /// The buffer of the last batch that was sent, so that a connection which waits holds none.
    static SPARE: Cell<Vec<u8>> = Cell::default();
}

/// A connection with its batch. One clone is `h2`'s, and another is for [`Self::poll_send`].
pub struct Batching<T>(Rc<RefCell<Batch<T>>>);

struct Batch<T> {
    io: T,
    bytes: Vec<u8>,
    /// How many of `bytes` are written.
    written: usize,
    /// False while `io` may hold something back.
    is_flushed: bool,
}

impl<T: AsyncWrite + Unpin> Batching<T> {
    pub fn new(io: T) -> Self {
        Self(Rc::new(RefCell::new(Batch {
            io,
            bytes: Vec::new(),
            written: 0,
            is_flushed: true,
        })))
    }

    /// Returns the connection, unless `h2` still has its clone.
    pub fn into_inner(self) -> Option<T> {
        Some(Rc::into_inner(self.0)?.into_inner().io)
    }

    /// Sends what has been gathered. It must be called whenever `h2` is left pending.
    pub fn poll_send(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.borrow_mut().poll_send(cx)
    }

    /// Awaits what `h2` does on this connection, and sends what it writes meanwhile.
    pub async fn drive<F: Future>(&self, work: F) -> io::Result<F::Output> {
        let mut work = pin!(work);
        poll_fn(|cx| {
            if let Poll::Ready(output) = work.as_mut().poll(cx) {
                return Poll::Ready(Ok(output));
            }
            ready!(self.poll_send(cx))?;
            Poll::Pending
        })
        .await
    }
}

impl<T: AsyncWrite + Unpin> Batch<T> {
    fn poll_send(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.is_flushed {
            return Poll::Ready(Ok(()));
        }
        while let Some(rest @ [_, ..]) = self.bytes.get(self.written..) {
            match ready!(Pin::new(&mut self.io).poll_write(cx, rest))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.written += count,
            }
        }
        if mem::take(&mut self.written) > 0 {
            self.bytes.clear();
            SPARE.set(mem::take(&mut self.bytes));
        }
        ready!(Pin::new(&mut self.io).poll_flush(cx))?;
        self.is_flushed = true;
        Poll::Ready(Ok(()))
    }
}

impl<T> Clone for Batching<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for Batching<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0.borrow_mut().io).poll_read(cx, out)
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Batching<T> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(data)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let batch = &mut *self.0.borrow_mut();
        let limit = MAX_BATCH_BYTES.min(read_limit());
        if batch.bytes.len() >= limit {
            ready!(batch.poll_send(cx))?;
        }
        if batch.bytes.is_empty() {
            batch.bytes = SPARE.take();
            batch.bytes.reserve_exact(limit);
        }
        let before = batch.bytes.len();
        for slice in slices {
            let room = limit - batch.bytes.len();
            batch
                .bytes
                .extend_from_slice(slice.get(..room).unwrap_or(slice));
        }
        batch.is_flushed = false;
        Poll::Ready(Ok(batch.bytes.len() - before))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let batch = &mut *self.0.borrow_mut();
        ready!(batch.poll_send(cx))?;
        Pin::new(&mut batch.io).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use futures_util::FutureExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    #[tokio::test]
    async fn the_responses_of_many_streams_leave_together() {
        let (ours, theirs) = duplex(1 << 20);
        let batching = Batching::new(ours);
        let (mut client, connection) = h2::client::handshake(theirs).await.unwrap();
        tokio::spawn(connection);
        let mut responses = Vec::new();
        for _ in 0..8 {
            let request = http::Request::get("http://a/").body(()).unwrap();
            client = client.ready().await.unwrap();
            responses.push(client.send_request(request, true).unwrap().0);
        }
        let handshake = h2::server::handshake(batching.clone());
        let mut server = batching.drive(handshake).await.unwrap().unwrap();
        for _ in 0..8 {
            let (_, mut respond) = server.accept().await.unwrap().unwrap();
            let stream = respond.send_response(http::Response::new(()), false);
            let body = Bytes::from(vec![7; 4096]);
            stream.unwrap().send_data(body, true).unwrap();
        }
        assert!(server.accept().now_or_never().is_none());
        assert!(batching.0.borrow().bytes.len() > 8 * 4096);

        assert!(batching.drive(server.accept()).now_or_never().is_none());
        for response in responses {
            let mut body = response.await.unwrap().into_body();
            assert_eq!(body.data().await.unwrap().unwrap(), vec![7; 4096]);
        }
        assert_eq!(batching.0.borrow().bytes.capacity(), 0);
    }

    #[tokio::test]
    async fn a_peer_that_stalls_holds_one_batch_and_then_gets_all() {
        let (ours, mut theirs) = duplex(1000);
        let mut batching = Batching::new(ours);
        let content: Vec<u8> = (0..100_000_u32).flat_map(u32::to_be_bytes).collect();
        let mut rest = &content[..];
        while let Some(count) = batching.write(&rest[..10_000]).now_or_never() {
            rest = &rest[count.unwrap()..];
        }
        assert_eq!(content.len() - rest.len(), MAX_BATCH_BYTES);
        assert_eq!(batching.0.borrow().bytes.capacity(), MAX_BATCH_BYTES);

        let mut received = Vec::new();
        let send = async {
            batching.write_all(rest).await?;
            batching.shutdown().await
        };
        tokio::try_join!(send, theirs.read_to_end(&mut received)).unwrap();
        assert!(received == content);
    }
}
