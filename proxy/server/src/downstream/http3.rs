//! One thread's share of a port's HTTP/3: which clients get a connection, and each connection to its end.

use std::{
    future::poll_fn,
    io,
    net::SocketAddr,
    rc::Rc,
    sync::{Arc, OnceLock},
    task::Poll,
    time::{Duration, Instant},
};

use aws_lc_rs::hmac;
use portico_http::{MemoryPressure, http3};
use portico_quic::{Arrival, Connection, Datagram, Endpoint, Incoming, Owner, Socket, TlsChooser};
use tokio::{
    sync::{mpsc, watch},
    task::spawn_local,
};

use super::{
    client::Client,
    client_limit::ClientPermit,
    connection_limit::{ConnectionLimit, Permit},
    drain::DrainScope,
    http3_counts::Http3Event,
    peer,
    worker::Worker,
};
use crate::{
    base::supervise::supervise,
    tls::{Session, server_name},
};

/// With so many handshakes under way on a thread, a client must prove its address before it costs any memory.
const RETRY_THRESHOLD: usize = 64;
const MAX_HANDSHAKES: usize = 512;
/// A browser has long since turned to TCP by then.
const MAX_HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const DATAGRAMS_PER_TURN: usize = 64;

/// What a thread needs to serve its share.
pub struct Http3Share {
    pub port: u16,
    pub socket: Arc<Socket>,
    pub owner: Owner,
    pub reset_key: hmac::Key,
    /// Those that name this thread. The share ends when their sender is dropped.
    pub datagrams: mpsc::Receiver<Datagram>,
    /// Each connection holds a receiver of it, on whichever thread.
    pub users: watch::Sender<()>,
}

struct Acceptor {
    worker: Rc<Worker>,
    connections: Arc<ConnectionLimit>,
    port: u16,
    thread: usize,
    endpoint: Rc<Endpoint>,
    /// Each handshake holds a clone.
    handshakes: Rc<()>,
    users: watch::Sender<()>,
}

/// A connection whose handshake has begun.
struct Admitted {
    connection: Connection,
    peer: SocketAddr,
    /// Set once the hello has come.
    server_name: Arc<OnceLock<String>>,
    /// An address that is not proved yet counts against nobody's limit.
    client_permit: Option<ClientPermit>,
    permit: Permit,
    handshake: Rc<()>,
}

/// Serves a thread's share until its port is closed, and then ends its connections.
pub async fn serve(
    worker: Rc<Worker>,
    connections: Arc<ConnectionLimit>,
    mut share: Http3Share,
) -> io::Result<()> {
    let acceptor = Rc::new(Acceptor {
        worker,
        connections,
        port: share.port,
        thread: share.owner.thread.into(),
        endpoint: Rc::new(Endpoint::new(share.socket, share.owner, share.reset_key)?),
        handshakes: Rc::default(),
        users: share.users,
    });
    let receive = async || {
        let mut datagrams = Vec::new();
        while share
            .datagrams
            .recv_many(&mut datagrams, DATAGRAMS_PER_TURN)
            .await
            > 0
        {
            let now = Instant::now();
            for datagram in datagrams.drain(..) {
                match acceptor.endpoint.receive(datagram, now) {
                    Arrival::Handled => {}
                    Arrival::StatelessReset => acceptor.count(Http3Event::StatelessReset),
                    Arrival::Incoming(incoming) => acceptor.answer(incoming),
                }
            }
        }
    };
    acceptor.worker.open_http3(share.port);
    supervise("HTTP/3", receive).await;
    acceptor.worker.close_http3(share.port);
    acceptor.endpoint.close(http3::NO_ERROR);
    Ok(())
}

impl Acceptor {
    fn answer(self: &Rc<Self>, incoming: Incoming) {
        // The client asks again, and by then its load balancer may lead it to a pod that is not stopping.
        if !self.worker.takes_http3_connections() {
            return self.endpoint.ignore(incoming);
        }
        let is_busy = self.handshakes() >= RETRY_THRESHOLD
            || self.worker.memory.pressure() > MemoryPressure::None;
        if is_busy && !incoming.is_validated() {
            self.count(Http3Event::Retried);
            return self.endpoint.retry(incoming);
        }
        let peer = peer::canonical(incoming.peer());
        let permits = self.permit().and_then(|permit| {
            let client_permit = incoming.is_validated().then(|| self.admit_client(peer));
            Some((permit, client_permit.transpose().ok()?.flatten()))
        });
        let Some((permit, client_permit)) = permits else {
            self.count(Http3Event::Refused);
            return self.endpoint.refuse(incoming);
        };

        let server_name = Arc::<OnceLock<String>>::default();
        let limits = http3::server::quic_limits(self.worker.memory.pressure());
        let chooser = self.tls_chooser(server_name.clone());
        let Some(connection) = Connection::accept(&self.endpoint, incoming, limits, chooser) else {
            return self.count(Http3Event::Failed);
        };
        spawn_local(self.clone().run(Admitted {
            connection,
            peer,
            server_name,
            client_permit,
            permit,
            handshake: self.handshakes.clone(),
        }));
    }

    fn handshakes(&self) -> usize {
        Rc::strong_count(&self.handshakes) - 1
    }

    /// Returns the room for one more connection, if there is any. A client that is refused turns to TCP.
    fn permit(&self) -> Option<Permit> {
        let snapshot = self.worker.snapshot();
        if !snapshot.serves_http3(self.port) {
            return None;
        }
        let has_room = self.handshakes() < MAX_HANDSHAKES
            && self.worker.memory.pressure() < MemoryPressure::High;
        let limit = snapshot.settings.max_connections as usize;
        let permit = has_room
            .then(|| self.connections.admit_on(self.thread, limit, None))
            .flatten();
        if permit.is_none() {
            self.connections.count_refusal();
            tracing::warn!(
                port = self.port,
                "refused an HTTP/3 connection: there is no room"
            );
        }
        permit
    }

    fn admit_client(&self, peer: SocketAddr) -> Result<Option<ClientPermit>, peer::TooMany> {
        peer::admit(&self.worker, &self.connections, peer)
    }

    /// Returns what finds a hello's listener among those that the port has now.
    fn tls_chooser(&self, server_name: Arc<OnceLock<String>>) -> TlsChooser {
        let listeners = self.worker.snapshot().tcp_listeners(self.port).cloned();
        Arc::new(move |hello| {
            let name = server_name::of_hello(hello).ok()?;
            let listener = listeners.as_ref()?.most_specific(&name)?;
            server_name.set(name).ok()?;
            listener.tls.as_ref()?.quic_config()
        })
    }

    async fn run(self: Rc<Self>, admitted: Admitted) {
        let Admitted {
            mut connection,
            peer,
            server_name,
            mut client_permit,
            permit,
            handshake,
        } = admitted;
        let (user, drain) = (
            self.users.subscribe(),
            self.worker.drain_of(DrainScope::Http3(self.port)),
        );
        let limit = self.worker.limits().head_timeout.min(MAX_HANDSHAKE_TIME);
        let chain = match connection.handshake(limit).await {
            Ok(chain) => chain,
            Err(error) => {
                tracing::debug!(port = self.port, %peer, %error, "a QUIC handshake failed");
                return self.count(Http3Event::Failed);
            }
        };
        drop(handshake);
        if client_permit.is_none() {
            let Ok(permit) = self.admit_client(peer) else {
                self.count(Http3Event::Refused);
                return connection
                    .close(http3::EXCESSIVE_LOAD, "the client has too many connections");
            };
            client_permit = permit;
        }

        {
            let _open = self.connections.http3.open();
            let _watch = poll_fn(|cx| Poll::Ready(drain.watch(cx.waker()))).await;
            let session = Session::of_quic(server_name.get().cloned().unwrap_or_default(), chain);
            let client = Client::new(
                self.worker.clone(),
                self.port,
                peer,
                Some(session),
                drain.clone(),
            );
            http3::server::serve(client, &mut connection).await;
        }
        drop((client_permit, permit, drain, user));
        connection.linger().await;
    }

    fn count(&self, event: Http3Event) {
        self.connections.http3.count(event);
    }
}
