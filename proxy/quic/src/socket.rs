//! A UDP socket that one task reads and every thread writes, in batches where the kernel can.

use std::{
    io::{self, IoSliceMut},
    net::{IpAddr, SocketAddr, UdpSocket},
    sync::Arc,
};

use bytes::BytesMut;
use portico_net::{UdpReader, watch_udp};
use quinn_proto::{EcnCodepoint, Transmit};
use quinn_udp::{RecvMeta, UdpSocketState};

/// What fits an Ethernet frame over IPv4. Clients are told so, and a larger datagram is dropped.
pub(crate) const MAX_DATAGRAM_BYTES: u16 = 1472;
/// The kernel may join the datagrams of one client into a message of up to this size.
const MESSAGE_BYTES: usize = u16::MAX as usize;
const MESSAGES_PER_READ: usize = 16;
/// All clients share the socket's buffers. The kernel cuts this to `net.core.rmem_max` and `wmem_max`.
const KERNEL_BUFFER_BYTES: usize = 4 << 20;

pub struct Datagram {
    pub(crate) remote: SocketAddr,
    /// The address of ours that it was sent to, and that replies must come from.
    pub(crate) local: Option<IpAddr>,
    pub(crate) ecn: Option<EcnCodepoint>,
    pub(crate) data: BytesMut,
}

pub struct Socket {
    io: Arc<UdpSocket>,
    state: UdpSocketState,
}

/// The reading side of a [`Socket`].
pub struct Receiver {
    socket: Arc<Socket>,
    reader: UdpReader,
    buffer: Vec<u8>,
}

impl Socket {
    pub fn new(socket: socket2::Socket) -> io::Result<Self> {
        socket.set_recv_buffer_size(KERNEL_BUFFER_BYTES)?;
        socket.set_send_buffer_size(KERNEL_BUFFER_BYTES)?;
        let io = Arc::new(UdpSocket::from(socket));
        let state = UdpSocketState::new((&io).into())?;
        Ok(Self { io, state })
    }

    /// Whether a path's MTU can be probed, which it cannot where the kernel would fragment the probes.
    pub(crate) fn can_probe_mtu(&self) -> bool {
        !self.state.may_fragment()
    }

    /// How many datagrams one call can send.
    pub(crate) fn max_segments(&self) -> usize {
        let fitting = MESSAGE_BYTES / usize::from(MAX_DATAGRAM_BYTES);
        self.state.max_gso_segments().min(fitting)
    }

    /// Sends the start of `buffer`. What the kernel has no room for is lost, as it would be in any full queue.
    pub(crate) fn send(&self, transmit: &Transmit, buffer: &[u8]) {
        let transmit = quinn_udp::Transmit {
            destination: transmit.destination,
            ecn: (transmit.ecn).and_then(|ecn| quinn_udp::EcnCodepoint::from_bits(ecn as u8)),
            contents: buffer.get(..transmit.size).unwrap_or_default(),
            segment_size: transmit.segment_size,
            src_ip: transmit.src_ip,
        };
        let _ = self.state.try_send((&self.io).into(), &transmit);
    }
}

impl Receiver {
    pub fn new(socket: Arc<Socket>) -> io::Result<Self> {
        Ok(Self {
            reader: watch_udp(socket.io.clone())?,
            socket,
            buffer: vec![0; MESSAGES_PER_READ * MESSAGE_BYTES],
        })
    }

    /// Waits for datagrams, and adds those of one read to `received`.
    pub async fn receive(&mut self, received: &mut Vec<Datagram>) -> io::Result<()> {
        let mut readiness = self.reader.readable().await?;
        let mut chunks = self.buffer.chunks_mut(MESSAGE_BYTES);
        let mut messages: [_; MESSAGES_PER_READ] =
            std::array::from_fn(|_| IoSliceMut::new(chunks.next().unwrap_or_default()));
        let mut metas = [RecvMeta::default(); MESSAGES_PER_READ];
        let Socket { io, state } = &*self.socket;
        let count = match state.recv(io.into(), &mut messages, &mut metas) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => 0,
            result => result?,
        };
        // A short read has emptied the queue, and spares the call that would say so.
        if count < MESSAGES_PER_READ {
            readiness.clear_ready();
        }
        for (message, meta) in messages.iter().zip(&metas).take(count) {
            if !(1..=MAX_DATAGRAM_BYTES.into()).contains(&meta.stride) {
                continue;
            }
            let message = message.get(..meta.len).unwrap_or_default();
            received.extend(message.chunks(meta.stride).map(|data| Datagram {
                remote: meta.addr,
                local: meta.dst_ip,
                ecn: meta.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8)),
                data: data.into(),
            }));
        }
        Ok(())
    }
}
