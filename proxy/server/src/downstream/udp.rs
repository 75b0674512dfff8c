//! UDP routes. Each client address has a session: a socket of its own towards one endpoint.

mod socket;

use std::{
    cell::{Cell, RefCell},
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    num::NonZeroUsize,
    rc::Rc,
    sync::{Arc, Weak},
    time::Duration,
};

use lru::LruCache;
use portico_config::Port;
use socket::{Listener, Peer};
use socket2::Socket;
use tokio::{
    io::Interest,
    sync::oneshot,
    task::{AbortHandle, spawn_local},
    time::{Instant, interval, timeout},
};

use nix::errno::Errno;
use portico_net::{Descriptor, Flow, UdpReader, is_exhaustion, watch_udp};

use super::{
    destination::{self, Destination},
    worker::Worker,
};
use crate::{
    base::{Refusal, supervise::supervise},
    snapshot::Snapshot,
    telemetry::Record,
    upstream::Endpoint,
};

/// For one port. The session that has been silent longest makes way for a new one.
const MAX_SESSIONS: NonZeroUsize = NonZeroUsize::MIN.saturating_add(4095);
const MAX_SILENCE: Duration = Duration::from_secs(60);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
const MAX_DATAGRAM_BYTES: usize = 64 << 10;

pub struct Datagrams {
    worker: Rc<Worker>,
    port: Port,
    shared: Rc<Shared>,
    sessions: LruCache<Peer, Session, foldhash::fast::RandomState>,
}

struct Shared {
    listener: Listener,
    /// For all sessions' replies, each of which is sent on before the next is read.
    reply: RefCell<Vec<u8>>,
}

struct Session {
    upstream: Rc<Upstream>,
    endpoint: Weak<Endpoint>,
    /// The last under which the endpoint was known to be the route's.
    snapshot: std::rc::Weak<Snapshot>,
    replies: AbortHandle,
}

struct Upstream {
    socket: UdpReader,
    last_used: Cell<Instant>,
    record: Record,
    _descriptor: Descriptor,
}

impl Datagrams {
    pub fn new(worker: Rc<Worker>, port: Port, socket: Socket) -> io::Result<Self> {
        let shared = Rc::new(Shared {
            listener: Listener::new(socket)?,
            reply: vec![0; MAX_DATAGRAM_BYTES].into(),
        });
        Ok(Self {
            worker,
            port,
            shared,
            sessions: LruCache::with_hasher(MAX_SESSIONS, Default::default()),
        })
    }

    pub async fn run(mut self, stop: oneshot::Receiver<()>) {
        tokio::select! {
            _ = stop => {}
            () = supervise("UDP port", async || self.receive_forever().await) => {}
        }
    }

    async fn receive_forever(&mut self) {
        let (mut buffer, mut sweep) = (vec![0; MAX_DATAGRAM_BYTES], interval(SWEEP_INTERVAL));
        loop {
            tokio::select! {
                _ = sweep.tick() => self.expire(),
                received = self.shared.listener.receive(&mut buffer) => match received {
                    Ok((size, peer)) => self.forward(peer, buffer.get(..size).unwrap_or_default()).await,
                    Err(error) => tracing::debug!(port = %self.port, %error, "cannot receive a datagram"),
                },
            }
        }
    }

    /// A datagram that cannot be sent at once is dropped, as any router would drop it.
    async fn forward(&mut self, peer: Peer, datagram: &[u8]) {
        let snapshot = self.worker.snapshot();
        let session = self.sessions.get_mut(&peer);
        if !session.is_some_and(|session| session.is_current(&snapshot, self.port, peer)) {
            self.sessions.pop(&peer);
            match self.open(&snapshot, peer).await {
                Ok(session) => drop(self.sessions.put(peer, session)),
                Err(error) if is_exhaustion(&error) => drop(self.sessions.pop_lru()),
                Err(error) => tracing::debug!(port = %self.port, %error, "dropped a datagram"),
            }
        }
        if let Some(Session { upstream, .. }) = self.sessions.peek(&peer) {
            upstream.last_used.set(Instant::now());
            upstream.record.carried(Flow::FromClient, datagram.len());
            let _ = upstream.socket.get_ref().send(datagram);
        }
    }

    async fn open(&self, snapshot: &Rc<Snapshot>, peer: Peer) -> io::Result<Session> {
        let listener = snapshot
            .listener(self.port, "")
            .ok_or(io::ErrorKind::NotFound)?;
        let (recorder, client) = (&self.worker.recorder, peer.address.ip());
        let mut record =
            Record::of_stream(recorder, client, &listener.id, listener.protocol, "", None);
        let chosen =
            Destination::choose(snapshot, listener, "", client, &mut record).and_then(|it| {
                let endpoint = self.worker.upstreams.pick(&it.backend);
                endpoint.cloned().ok_or(Refusal::NoEndpoint)
            });
        let endpoint = chosen.map_err(|refusal| {
            record.refused(refusal);
            io::Error::other(refusal.name())
        })?;
        let address = timeout(
            self.worker.upstreams.connect_timeout(None),
            endpoint.datagram_address(),
        )
        .await??;
        let local = if address.is_ipv4() {
            Ipv4Addr::UNSPECIFIED.into()
        } else {
            Ipv6Addr::UNSPECIFIED.into()
        };
        let descriptor = Descriptor::for_client().ok_or(Errno::EMFILE)?;
        let socket = UdpSocket::bind(SocketAddr::new(local, 0))?;
        socket.connect(address)?;
        let socket = watch_udp(socket.into())?;
        record.opened();
        if let Some(log) = record.attempt_log() {
            log.note_session(&endpoint);
        }
        let upstream = Rc::new(Upstream {
            record,
            socket,
            last_used: Cell::new(Instant::now()),
            _descriptor: descriptor,
        });
        let replies = spawn_local(relay_replies(
            Rc::downgrade(&self.shared),
            upstream.clone(),
            peer,
        ))
        .abort_handle();
        Ok(Session {
            upstream,
            endpoint: Arc::downgrade(&endpoint),
            snapshot: Rc::downgrade(snapshot),
            replies,
        })
    }

    fn expire(&mut self) {
        let limit = self.worker.limits().idle_timeout.min(MAX_SILENCE);
        let silent = self
            .sessions
            .iter()
            .filter(|(_, session)| session.upstream.last_used.get().elapsed() >= limit);
        for peer in silent.map(|(&peer, _)| peer).collect::<Vec<_>>() {
            self.sessions.pop(&peer);
        }
    }
}

/// Sends replies back to the client. It ends when the endpoint refuses a datagram, so that the client's next one may go elsewhere.
async fn relay_replies(shared: std::rc::Weak<Shared>, upstream: Rc<Upstream>, peer: Peer) {
    let relay = |socket: &Arc<UdpSocket>| {
        let shared = shared.upgrade().ok_or(io::ErrorKind::NotConnected)?;
        let mut reply = shared.reply.borrow_mut();
        let size = socket.recv(&mut reply)?;
        upstream.last_used.set(Instant::now());
        upstream.record.carried(Flow::ToClient, size);
        shared
            .listener
            .send(reply.get(..size).unwrap_or_default(), peer);
        Ok(())
    };
    while upstream
        .socket
        .async_io(Interest::READABLE | Interest::ERROR, relay)
        .await
        .is_ok()
    {}
}

impl Session {
    /// Whether the client is still let in, and the endpoint is still one of its route.
    fn is_current(&mut self, snapshot: &Rc<Snapshot>, port: Port, peer: Peer) -> bool {
        if self.replies.is_finished() {
            return false;
        }
        let checked = std::mem::replace(&mut self.snapshot, Rc::downgrade(snapshot));
        if checked.as_ptr() == Rc::as_ptr(snapshot) {
            return true;
        }
        let (Some(listener), Some(endpoint)) =
            (snapshot.listener(port, ""), self.endpoint.upgrade())
        else {
            return false;
        };
        let rule = destination::admitting_rule(snapshot, listener, peer.address.ip());
        rule.is_some_and(|rule| snapshot.backends.position_of(rule, endpoint.key).is_some())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.replies.abort();
    }
}
