//! Serves the config stream: TLS, then a token that the API server vouches for, then one Gateway's config.

use std::{
    collections::VecDeque,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use anyhow::{Context, anyhow, bail, ensure};
use futures_util::{SinkExt, StreamExt};
use portico_config::stream::{
    HEARTBEAT, MAX_TO_CONTROLLER_BYTES, MAX_TO_PROXY_BYTES, SILENCE_LIMIT, TOKEN_AUDIENCE, ToController, ToProxy,
    Update,
};
use portico_translate::{
    Id, Kind, ObjectKey,
    input::{items, text},
};
use serde_json::json;
use tokio::{
    io::{ReadHalf, WriteHalf},
    net::{TcpListener, TcpStream},
    sync::watch,
    time::timeout,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};

use super::{
    Event, Events,
    api::Api,
    hub::{Follower, Hub},
    metrics::Metrics,
};

/// Connections that have not shown a token yet. The oldest makes way, so that silent ones keep no proxy out.
const MAX_STRANGERS: usize = 512;
const GREETING_TIME: Duration = Duration::from_secs(10);
/// For a proxy to take in an update, which for a snapshot of tens of thousands of routes is no instant.
const UPDATE_TIME: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Server {
    pub client: kube::Client,
    pub hub: Arc<Hub>,
    pub events: Events,
    pub metrics: Arc<Metrics>,
}

struct Connection {
    reader: FramedRead<ReadHalf<TlsStream<TcpStream>>, LengthDelimitedCodec>,
    writer: FramedWrite<WriteHalf<TlsStream<TcpStream>>, LengthDelimitedCodec>,
}

struct Peer {
    follower: Arc<Follower>,
    pod: Id,
    pod_uid: String,
}

impl Server {
    pub async fn serve(self, listener: TcpListener, tls: watch::Receiver<Option<TlsAcceptor>>) {
        let mut strangers = VecDeque::new();
        loop {
            let Ok((socket, address)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let Some(tls) = tls.borrow().clone().filter(|_| self.metrics.synced.load(Relaxed)) else { continue };
            let server = self.clone();
            strangers.retain(|task: &tokio::task::JoinHandle<()>| !task.is_finished());
            strangers.push_back(tokio::spawn(async move {
                match timeout(GREETING_TIME, server.greet(socket, tls)).await {
                    Ok(Ok((connection, peer))) => drop(tokio::spawn(server.attend(connection, peer))),
                    Ok(Err(error)) => tracing::info!(%address, error = format!("{error:#}"), "refused a config stream"),
                    Err(_) => tracing::debug!(%address, "no greeting came"),
                }
            }));
            if strangers.len() > MAX_STRANGERS {
                strangers.pop_front().inspect(|oldest| oldest.abort());
            }
        }
    }

    async fn greet(&self, socket: TcpStream, tls: TlsAcceptor) -> anyhow::Result<(Connection, Peer)> {
        socket.set_nodelay(true)?;
        let (reader, writer) = tokio::io::split(tls.accept(socket).await?);
        let mut connection = Connection {
            reader: LengthDelimitedCodec::builder().max_frame_length(MAX_TO_CONTROLLER_BYTES).new_read(reader),
            writer: LengthDelimitedCodec::builder().max_frame_length(MAX_TO_PROXY_BYTES).new_write(writer),
        };
        let ToController::Hello { token } = connection.receive().await? else { bail!("it sent no token") };
        match self.identify(&token.0).await {
            Ok(peer) => Ok((connection, peer)),
            Err(error) => {
                self.metrics.refused_streams.inc();
                connection.send(&ToProxy { refused: Some(error.to_string()), update: None }).await?;
                Err(error)
            }
        }
    }

    async fn identify(&self, token: &str) -> anyhow::Result<Peer> {
        let api = Api { client: self.client.clone(), versions: Arc::default() };
        let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token, "audiences": [TOKEN_AUDIENCE]}});
        let review = api.create("/apis/authentication.k8s.io/v1/tokenreviews".to_owned(), &review).await;
        let status = &review.map_err(|error| anyhow!("{error}")).context("the token cannot be checked now")?["status"];
        // An authenticator that knows nothing of audiences vouches for any token, and names none.
        let is_valid =
            status["authenticated"] == true && items(&status["audiences"]).iter().any(|it| it == TOKEN_AUDIENCE);
        ensure!(is_valid, "the token is not valid for the audience {TOKEN_AUDIENCE}");

        let user = &status["user"];
        let account =
            text(&user["username"]).strip_prefix("system:serviceaccount:").and_then(|name| name.split_once(':'));
        let account = account
            .map(|(namespace, name)| ObjectKey::new(namespace, name))
            .context("the token is no ServiceAccount's")?;
        let follower = self
            .hub
            .follow(&account, text(&user["uid"]))
            .with_context(|| format!("the ServiceAccount {account} is no Gateway's"))?;
        let claim = |name: &str| text(&user["extra"][format!("authentication.kubernetes.io/{name}")][0]);
        Ok(Peer {
            follower,
            pod: Kind::Pod.of(&account.sibling(claim("pod-name"))),
            pod_uid: claim("pod-uid").to_owned(),
        })
    }

    async fn attend(self, mut connection: Connection, peer: Peer) {
        let (pod, gateway) = (&peer.pod.key, &peer.follower.gateway);
        tracing::info!(%pod, %gateway, "a proxy connected");
        self.metrics.proxies.inc();
        let Err(error) = self.converse(&mut connection, &peer).await;
        self.metrics.proxies.dec();
        tracing::info!(%pod, %gateway, cause = format!("{error:#}"), "a proxy left");
    }

    /// One message is unacknowledged at most, and changes merge in the meantime.
    async fn converse(&self, connection: &mut Connection, peer: &Peer) -> anyhow::Result<std::convert::Infallible> {
        let mut sequence = 0;
        let mut ping = tokio::time::interval_at(tokio::time::Instant::now() + HEARTBEAT, HEARTBEAT);
        loop {
            let update = tokio::select! {
                delta = peer.follower.next() => {
                    sequence += 1;
                    Some(Update { sequence, delta: delta.context("its ServiceAccount or Gateway is gone")? })
                }
                _ = ping.tick() => None,
                message = connection.receive() => {
                    self.hear(message?, peer).await;
                    continue;
                }
            };
            let limit = if update.is_some() { UPDATE_TIME } else { SILENCE_LIMIT };
            let exchange = async {
                connection.send(&ToProxy { update, refused: None }).await?;
                while self.hear(connection.receive().await?, peer).await != Some(sequence) {}
                anyhow::Ok(())
            };
            timeout(limit, exchange).await.context("it does not answer")??;
            ping.reset();
        }
    }

    /// Returns the sequence that an acknowledgement names.
    async fn hear(&self, message: ToController, peer: &Peer) -> Option<u64> {
        match message {
            ToController::Ack { sequence } => return Some(sequence),
            ToController::Report { report } if !peer.pod_uid.is_empty() => {
                let _ = self
                    .events
                    .send(Event::Reported { pod: peer.pod.clone(), uid: peer.pod_uid.clone(), report })
                    .await;
            }
            _ => {}
        }
        None
    }
}

impl Connection {
    async fn receive(&mut self) -> anyhow::Result<ToController> {
        let frame = self.reader.next().await.context("it closed the stream")??;
        // The parser's own error could quote a token.
        serde_json::from_slice(&frame).map_err(|_| anyhow!("it sent a message that cannot be read"))
    }

    async fn send(&mut self, message: &ToProxy) -> anyhow::Result<()> {
        self.writer.send(tokio_util::bytes::Bytes::from(serde_json::to_vec(message)?)).await?;
        // Or each proxy would cost the size of its snapshot for good.
        *self.writer.write_buffer_mut() = Default::default();
        Ok(())
    }
}
