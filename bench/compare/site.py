"""What every proxy of a run shares: the CPUs, the certificate and the backend."""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from random import Random

from .processes import Server, free_ports, output_of, pinned, serving

HOST = "shop.test"
SMALL_BYTES = 128
PAGE_BYTES = 4 << 10
LARGE_BYTES = 64 << 10
BULK_BYTES = 1 << 20
CATALOGUE_BYTES = 32 << 10
MAX_CONNECTIONS = 12_000
ROOT = Path(os.environ["PORTICO_ROOT"])
TOOLS = Path(os.environ["PORTICO_TOOLS"])
PEER_TOOLS = TOOLS / "bench-peers"
DEBIAN_PEERS = TOOLS / "debian-peers/programs"
NGINX = PEER_TOOLS / "sbin/nginx"


class Listener(Enum):
    """What a proxy listens for, by the Gateway API's name."""

    HTTP = "HTTP"
    HTTPS = "HTTPS"
    TCP = "TCP"
    UDP = "UDP"


def catalogue() -> bytes:
    """JSON as an API sends it, the same in every run."""
    random = Random(0)
    words = ["".join(random.choices("etaoinshrdlu", k=random.randint(3, 9))) for _ in range(300)]
    items = [
        {"id": random.getrandbits(32), "name": " ".join(random.choices(words, k=6)), "price": random.randrange(9999)}
        for _ in range(500)
    ]
    return json.dumps(items).encode()[:CATALOGUE_BYTES]


def self_sign(name: str, key: Path, certificate: Path, *extensions: str) -> None:
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={name}".split()
    added = [word for extension in (f"subjectAltName=DNS:{name}", *extensions) for word in ("-addext", extension)]
    output_of(["openssl", *request, *added, "-keyout", key, "-out", certificate])


@dataclass(frozen=True)
class Site:
    folder: Path
    proxy_cpu: int
    load_cpu: int
    backend_port: int
    # The same backend, as another endpoint, with HTTP/2, and with TLS.
    second_port: int
    http2_port: int
    tls_port: int
    # That of `tools/echoes`.
    echo_port: int

    @property
    def certificate(self) -> Path:
        return self.folder / "tls.crt"

    @property
    def key(self) -> Path:
        return self.folder / "tls.key"

    @staticmethod
    def create(folder: Path) -> "Site":
        cpus = sorted(os.sched_getaffinity(0))
        site = Site(folder, cpus[-1], cpus[0], *free_ports(5))
        (folder / "page").write_bytes(b"x" * PAGE_BYTES)
        (folder / "large").write_bytes(b"x" * LARGE_BYTES)
        (folder / "bulk").write_bytes(b"x" * BULK_BYTES)
        (folder / "catalogue").write_bytes(catalogue())
        # A gRPC message of as many zeros as a small reply has bytes.
        (folder / "message").write_bytes(SMALL_BYTES.to_bytes(5) + bytes(SMALL_BYTES))
        self_sign(HOST, site.key, site.certificate)
        return site

    @contextmanager
    def start_backend(self) -> Iterator[None]:
        server = f"""
            sendfile on;
            tcp_nopush on;
            open_file_cache max=8;
            server {{
                listen 127.0.0.1:{self.backend_port} backlog=4096;
                listen 127.0.0.1:{self.second_port};
                listen 127.0.0.1:{self.http2_port};
                listen 127.0.0.1:{self.tls_port} ssl;
                http2 on;
                ssl_certificate {self.certificate};
                ssl_certificate_key {self.key};
                location / {{ return 200 "{"x" * SMALL_BYTES}"; }}
                location ~ ^/(page|large|bulk|catalogue)$ {{ root {self.folder}; }}
            }}"""
        echoes = pinned(self.load_cpu, ["echoes", "-serve", f"-address=127.0.0.1:{self.echo_port}"])
        with (
            self.start_nginx("backend", self.load_cpu, self.backend_port, self.nginx_http(server)),
            serving("echoes", echoes, self.echo_port, self.folder),
        ):
            yield

    def nginx_http(self, body: str) -> str:
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {self.folder}/{kind};" for kind in kinds)
        return f"http {{ access_log off; keepalive_requests 1000000000; keepalive_timeout 5m; {paths} {body} }}"

    def start_nginx(
        self, name: str, cpu: int, port: int, config: str, modules: str = "", binary: Path = NGINX, clients: int = 0
    ) -> AbstractContextManager[Server]:
        path = self.folder / f"{name}.conf"
        # Started by any other user, nginx ignores `user`.
        main = f"daemon off; user root; worker_processes 1; pid {self.folder}/{name}.pid;"
        connections = max(MAX_CONNECTIONS, clients * 22 // 10)
        path.write_text(f"{modules}\n{main}\nevents {{ worker_connections {connections}; }}\n{config}\n")
        return serving(name, pinned(cpu, [binary, "-e", "stderr", "-p", self.folder, "-c", path]), port, self.folder)
