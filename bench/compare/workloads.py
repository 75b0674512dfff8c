"""The kinds of traffic."""

import resource
from dataclasses import dataclass, replace
from enum import Enum, auto

from . import jwt
from .generators import Load
from .setup import Setup, Upstream
from .site import HOST, Listener, Site

IN_FLIGHT = 64
MULTIPLEXED_CONNECTIONS = 8
HANDSHAKE_CLIENTS = 16
PACED_CONNECTIONS = 20
PACED_RATE = 2000
# Each takes two of a proxy's descriptors, which leaves some over.
MANY_CLIENTS = min(10_000, resource.getrlimit(resource.RLIMIT_NOFILE)[0] * 45 // 100)
GRPC_HEADERS = ("content-type: application/grpc", "te: trailers")
BROWSER_HEADERS = (
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Language: en-GB,en;q=0.5",
    "Accept-Encoding: gzip, deflate, br, zstd",
    f"Referer: https://{HOST}/catalogue/shoes",
    "Cookie: session=5f1c0e7a9b2d4c6e8a0b1d3f5e7c9a2b; theme=dark; consent=essential",
    "Upgrade-Insecure-Requests: 1",
    "Sec-Fetch-Dest: document",
    "Sec-Fetch-Mode: navigate",
    "Sec-Fetch-Site: same-origin",
    "Priority: u=0, i",
)


class Clients(Enum):
    HTTP1 = auto()
    UPLOAD = auto()
    HTTP2 = auto()
    HTTP3 = auto()
    GRPC_UNARY = auto()
    HANDSHAKE = auto()
    RESUMED = auto()
    # These are as `tools/echoes` calls them.
    GRPC_STREAM = "grpc"
    WEBSOCKET = "websocket"
    UDP = "udp"


@dataclass(frozen=True)
class Workload:
    title: str
    setup: Setup
    path: str = "/small"
    clients: Clients = Clients.HTTP1
    in_flight: int = IN_FLIGHT
    connections: int = MULTIPLEXED_CONNECTIONS
    # Pairs of host and path, which are asked for in turn in place of `path`.
    targets: tuple[tuple[str, str], ...] = ()
    headers: tuple[str, ...] = BROWSER_HEADERS
    # Whether each request has another number after `path`.
    is_numbered: bool = False
    # Whether its requests are light enough for the fixed rate.
    is_paced: bool = False
    # How many times the usual length its rounds have, so that the making of connections counts for little.
    stretch: int = 1
    # Whether the backend has room for only one proxy's connections.
    is_exclusive: bool = False

    def load(self, port: int, site: Site, seconds: int) -> Load:
        scheme = "https" if self.setup.listener is Listener.HTTPS else "http"
        token = [f"Authorization: Bearer {jwt.issue(site.folder).text}"] if self.setup.is_production else []
        return Load(site, port, seconds, scheme, self.path, [*self.headers, *token])

    def saturate(self, port: int, site: Site, seconds: int) -> int:
        """Sends each request as the one before returns, and counts them."""
        load, streams = self.load(port, site, seconds), self.in_flight // self.connections
        match self.clients:
            case Clients.HTTP1:
                targets = site.folder / "targets.txt"
                targets.write_text("".join(f"{host} {path}\n" for host, path in self.targets))
                script = "turns.lua" if self.targets else "numbered.lua" if self.is_numbered else "summary.lua"
                return load.wrk(self.in_flight, script, targets)
            case Clients.UPLOAD:
                return load.wrk(self.in_flight, "upload.lua", site.folder / "bulk")
            case Clients.HTTP2:
                return len(load.h2load([f"-c{self.connections}", f"-m{streams}"]))
            case Clients.GRPC_UNARY:
                return len(load.h2load([f"-c{self.connections}", f"-m{streams}", f"--data={site.folder}/message"]))
            case Clients.HTTP3:
                return len(load.quicload([f"-connections={self.connections}", f"-streams={streams}"]))
            case Clients.HANDSHAKE | Clients.RESUMED:
                return load.handshakes([f"-clients={self.in_flight}", f"-resume={self.clients is Clients.RESUMED}"])
            case Clients.GRPC_STREAM | Clients.WEBSOCKET | Clients.UDP:
                return load.echoes(self.clients.value, self.in_flight)

    def paced_p99(self, port: int, site: Site, seconds: int) -> float | None:
        """In seconds, at the fixed rate. A connection is paced, so each must be kept and ask for one thing."""
        if self.targets or not self.is_paced:
            return None
        load, rate = self.load(port, site, seconds), PACED_RATE // PACED_CONNECTIONS
        if self.clients is Clients.HTTP3:
            latencies = load.quicload([f"-connections={PACED_CONNECTIONS}", f"-interval={1000 // rate}ms"])
        else:
            version = ["--h1"] if self.clients is Clients.HTTP1 else []
            latencies = load.h2load([f"-c{PACED_CONNECTIONS}", f"--rps={rate}", *version])
        # The first wait behind the handshakes of the others.
        latencies = sorted(latencies[len(latencies) // 10 :])
        return latencies[len(latencies) * 99 // 100] / 1e6


PLAIN, SECURE, TCP = Setup(Listener.HTTP), Setup(Listener.HTTPS), Setup(Listener.TCP)
GRPC = replace(SECURE, upstream=Upstream.GRPC)
HTTP1 = Workload("HTTP/1.1, small replies", PLAIN, is_paced=True)
HTTP2 = Workload("HTTP/2 over TLS", SECURE, clients=Clients.HTTP2, is_paced=True)
HANDSHAKE = Workload("New TLS connections", SECURE, clients=Clients.HANDSHAKE, in_flight=HANDSHAKE_CLIENTS)
BULK = Workload("1 MiB replies", PLAIN, "/bulk", in_flight=16)


def many_clients(count: int) -> Workload:
    return Workload(f"{count:,} active clients", replace(PLAIN, clients=count), in_flight=count)


WORKLOADS = {
    "http1": HTTP1,
    "no-id": replace(HTTP1, title="HTTP/1.1, peers adding no ID", setup=replace(PLAIN, has_request_id=False)),
    "http2": HTTP2,
    "http2-page": replace(HTTP2, title="HTTP/2, 4 KiB replies", path="/page"),
    "http3": replace(HTTP2, title="HTTP/3", setup=replace(SECURE, has_http3=True), clients=Clients.HTTP3),
    "production": replace(HTTP2, title="HTTP/2, log, rate limit and JWT", setup=replace(SECURE, is_production=True)),
    "connection": Workload("New plain connections", PLAIN, headers=(*BROWSER_HEADERS, "Connection: close")),
    "handshake": HANDSHAKE,
    "resumed": replace(HANDSHAKE, title="New TLS connections that resume", clients=Clients.RESUMED),
    "clients-1k": many_clients(1000),
    "clients-10k": replace(many_clients(MANY_CLIENTS), stretch=3, is_exclusive=True),
    "large": Workload("64 KiB replies", PLAIN, "/large", is_paced=True),
    "bulk": BULK,
    "bulk-tls": replace(BULK, title="1 MiB replies over TLS", setup=SECURE),
    "bulk-tcp": replace(BULK, title="1 MiB replies through TCP", setup=TCP),
    "upload": replace(
        BULK, title="1 MiB uploads", setup=replace(PLAIN, upstream=Upstream.ECHO), clients=Clients.UPLOAD
    ),
    "gzip": Workload("32 KiB of JSON, with gzip", replace(PLAIN, has_gzip=True), "/catalogue", in_flight=16),
    "backend-tls": replace(HTTP1, title="TLS to the backend", setup=replace(PLAIN, upstream=Upstream.TLS)),
    "backend-http2": replace(HTTP1, title="HTTP/2 to the backend", setup=replace(PLAIN, upstream=Upstream.HTTP2)),
    "grpc": Workload("gRPC, unary", GRPC, "/echo.Echo/Unary", Clients.GRPC_UNARY, headers=GRPC_HEADERS),
    "grpc-stream": Workload("gRPC, messages of a stream", GRPC, clients=Clients.GRPC_STREAM),
    "websocket": Workload("WebSocket messages", replace(PLAIN, upstream=Upstream.WEBSOCKET), clients=Clients.WEBSOCKET),
    "tcp": replace(HTTP1, title="TCP passthrough", setup=TCP),
    "udp": Workload("UDP datagrams", Setup(Listener.UDP, Upstream.ECHO), clients=Clients.UDP),
}
