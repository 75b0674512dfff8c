//! An HTTP/2 client that writes its own frames, for what `h2` will not send.

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{soon, tcp};

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const WINDOW_UPDATE: u8 = 8;

pub struct Frames {
    stream: TcpStream,
    last_id: u32,
}

impl Frames {
    /// Returns once it has acknowledged the proxy's settings.
    pub async fn connect(port: u16) -> Self {
        let mut client = Self {
            stream: tcp(port).await,
            last_id: 1,
        };
        client
            .stream
            .write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
            .await
            .unwrap();
        client.send(SETTINGS, 0, 0, b"").await;
        let settings = client.next(SETTINGS).await;
        assert_eq!(settings[..6], [0, 1, 0, 0, 16, 0], "a table of 4,096 bytes");
        client.send(SETTINGS, 1, 0, b"").await;
        client
    }

    /// Sends a request with no body.
    pub async fn request(&mut self, header_block: &[u8]) {
        self.last_id += 2;
        self.send(HEADERS, 5, self.last_id, header_block).await;
    }

    /// Waits for the head of a response.
    pub async fn response(&mut self) {
        self.next(HEADERS).await;
    }

    /// Lets the proxy send so many more bytes of the last request's response.
    pub async fn grant(&mut self, bytes: usize) {
        for id in [0, self.last_id] {
            self.send(WINDOW_UPDATE, 0, id, &(bytes as u32).to_be_bytes())
                .await;
        }
    }

    pub async fn data(&mut self) -> Vec<u8> {
        self.next(DATA).await
    }

    pub async fn answer_ping(&mut self) {
        let payload = self.next(PING).await;
        self.send(PING, 1, 0, &payload).await;
    }

    /// It writes in two pieces, which part within the frame.
    async fn send(&mut self, kind: u8, flags: u8, id: u32, payload: &[u8]) {
        let length = (payload.len() as u32).to_be_bytes();
        let frame = [&length[1..], &[kind, flags], &id.to_be_bytes(), payload].concat();
        let (first, second) = frame.split_at(id as usize % frame.len());
        self.stream.write_all(first).await.unwrap();
        tokio::task::yield_now().await;
        self.stream.write_all(second).await.unwrap();
    }

    /// The payload of the next frame of this kind.
    async fn next(&mut self, kind: u8) -> Vec<u8> {
        loop {
            let mut head = [0; 9];
            soon(self.stream.read_exact(&mut head)).await.unwrap();
            let mut payload = vec![0; u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize];
            soon(self.stream.read_exact(&mut payload)).await.unwrap();
            if head[3] == kind {
                return payload;
            }
        }
    }
}
