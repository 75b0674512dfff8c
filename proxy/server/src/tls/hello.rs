//! Reads a ClientHello, and keeps its bytes in case the connection is to be passed through.

use std::io::{self, Read};

use rustls::server::{Accepted, Acceptor};
use tokio::net::TcpStream;
use tokio_rustls::server::{StartHandshake, TlsStream};

use super::Frontend;
use crate::wire::Wire;

/// rustls takes a hello of 64 KiB. This also bounds records that carry none of it.
const MAX_BYTES: usize = 80 << 10;

pub struct Hello {
    stream: TcpStream,
    accepted: Accepted,
    bytes: Vec<u8>,
}

struct Recorder<'a> {
    stream: &'a TcpStream,
    bytes: &'a mut Vec<u8>,
}

impl Hello {
    pub async fn read(stream: TcpStream) -> io::Result<Self> {
        let (mut acceptor, mut bytes) = (Acceptor::default(), Vec::new());
        while bytes.len() < MAX_BYTES {
            stream.readable().await?;
            match acceptor.read_tls(&mut Recorder { stream: &stream, bytes: &mut bytes }) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => continue,
                result => result?,
            };
            match acceptor.accept() {
                Ok(Some(accepted)) => return Ok(Self { stream, accepted, bytes }),
                Ok(None) => {}
                Err((error, mut alert)) => {
                    let mut record = Vec::new();
                    alert.write_all(&mut record)?;
                    let _ = stream.try_write(&record);
                    return Err(io::Error::other(error));
                }
            }
        }
        Err(io::Error::other("the hello is too large"))
    }

    /// Lower case, and empty if the client sent none.
    pub fn server_name(&self) -> String {
        self.accepted.client_hello().server_name().unwrap_or_default().trim_end_matches('.').to_ascii_lowercase()
    }

    pub fn socket(&self) -> &TcpStream {
        &self.stream
    }

    pub fn pass_through(self) -> Wire {
        Wire::plain(self.stream, &self.bytes)
    }

    pub async fn accept(self, frontend: &Frontend) -> io::Result<TlsStream<TcpStream>> {
        StartHandshake::from_parts(self.accepted, self.stream).into_stream(frontend.config.clone()).await
    }
}

impl Read for Recorder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.try_read(buffer)?;
        self.bytes.extend_from_slice(buffer.get(..count).unwrap_or_default());
        Ok(count)
    }
}
