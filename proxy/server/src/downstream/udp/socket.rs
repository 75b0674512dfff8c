//! A UDP listener that replies from the address that was asked.
//!
//! Left alone, the kernel picks the source by its routes, and on a host with several addresses the client would
//! take the reply for a stranger's.

use std::{
    io::{self, IoSlice, IoSliceMut},
    net::{SocketAddr, UdpSocket},
    os::fd::AsRawFd,
    sync::Arc,
};

use nix::{
    libc::{cmsghdr, in_addr, in_pktinfo, in6_pktinfo},
    sys::socket::{
        ControlMessage, ControlMessageOwned, MsgFlags, SockaddrStorage, recvmsg, sendmsg,
        setsockopt, sockopt,
    },
};
use portico_net::{UdpReader, watch_udp};
use socket2::Socket;
use tokio::io::Interest;

pub struct Listener(UdpReader);

/// A client, and the address of ours that it wrote to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Peer {
    pub address: SocketAddr,
    local: Option<Local>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Local {
    V4(in_pktinfo),
    /// Also for IPv4 on a socket that takes both.
    V6(in6_pktinfo),
}

/// Room for either kind of [`Local`], aligned as the header of a control message is.
#[repr(align(8))]
struct Control([u8; CONTROL_BYTES]);

const CONTROL_BYTES: usize = size_of::<cmsghdr>() + size_of::<in6_pktinfo>().next_multiple_of(8);

impl Listener {
    pub fn new(socket: Socket) -> io::Result<Self> {
        if socket.local_addr()?.is_ipv6() {
            setsockopt(&socket, sockopt::Ipv6RecvPacketInfo, &true)?;
        } else {
            setsockopt(&socket, sockopt::Ipv4PacketInfo, &true)?;
        }
        watch_udp(Arc::new(socket.into())).map(Self)
    }

    pub async fn receive(&self, buffer: &mut [u8]) -> io::Result<(usize, Peer)> {
        let receive = |socket: &Arc<UdpSocket>| {
            let mut control = Control([0; CONTROL_BYTES]);
            let mut slices = [IoSliceMut::new(buffer)];
            let message = recvmsg::<SockaddrStorage>(
                socket.as_raw_fd(),
                &mut slices,
                Some(&mut control.0),
                MsgFlags::empty(),
            )?;
            let address = message.address.and_then(|address| {
                let v4 = address
                    .as_sockaddr_in()
                    .map(|&v4| SocketAddr::V4(v4.into()));
                v4.or_else(|| {
                    address
                        .as_sockaddr_in6()
                        .map(|&v6| SocketAddr::V6(v6.into()))
                })
            });
            // With no interface named, the routes choose the way back.
            let local = message.cmsgs()?.find_map(|control| match control {
                ControlMessageOwned::Ipv4PacketInfo(info) => Some(Local::V4(in_pktinfo {
                    ipi_ifindex: 0,
                    ipi_addr: in_addr { s_addr: 0 },
                    ..info
                })),
                ControlMessageOwned::Ipv6PacketInfo(info) => Some(Local::V6(in6_pktinfo {
                    ipi6_ifindex: 0,
                    ..info
                })),
                _ => None,
            });
            Ok((
                message.bytes,
                Peer {
                    address: address.ok_or(io::ErrorKind::InvalidData)?,
                    local,
                },
            ))
        };
        self.0.async_io(Interest::READABLE, receive).await
    }

    /// Drops the datagram if it cannot be sent at once.
    pub fn send(&self, datagram: &[u8], peer: Peer) {
        let source = peer.local.as_ref().map(|local| match local {
            Local::V4(info) => ControlMessage::Ipv4PacketInfo(info),
            Local::V6(info) => ControlMessage::Ipv6PacketInfo(info),
        });
        let address = SockaddrStorage::from(peer.address);
        let _ = sendmsg(
            self.0.as_raw_fd(),
            &[IoSlice::new(datagram)],
            source.as_slice(),
            MsgFlags::empty(),
            Some(&address),
        );
    }
}
