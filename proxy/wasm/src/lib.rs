//! Runs `wasi:http` components as backends of the Portico proxy.

use std::{num::NonZeroUsize, path::PathBuf, sync::Arc};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use portico_config::Digest;

/// Where components come from.
pub trait CodeSource: Send + Sync + 'static {
    /// An error is taken to be transient. The host checks the bytes against the digest.
    fn fetch(&self, digest: Digest) -> BoxFuture<'static, Result<Bytes, String>>;
}

pub struct HostOptions {
    pub cache_dir: PathBuf,
    pub threads: NonZeroUsize,
    pub code: Arc<dyn CodeSource>,
}
