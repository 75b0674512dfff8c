//! TLS towards clients and towards backends.

mod backend;
mod frontend;
pub mod hello;
mod pem;
mod verify;

use std::sync::{Arc, LazyLock};

pub use backend::{Alpn, ClientFactory, TlsClient};
pub use frontend::{Frontend, Session};
pub use hello::Hello;
use rustls::crypto::CryptoProvider;

static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(rustls::crypto::aws_lc_rs::default_provider()));

/// No variant holds any part of a key.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the Secret {0:?} does not hold a PEM certificate and its private key")]
    Certificate(String),
    #[error("there is no usable certificate")]
    NoCertificate,
    #[error("the CA bundle holds no usable certificate")]
    Roots,
    #[error("{0:?} is not a server name")]
    ServerName(String),
    #[error(transparent)]
    Rustls(#[from] rustls::Error),
}
