"""What every proxy of a run shares: the CPUs, the certificate and the backend."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from .processes import Server, free_port, output_of, pinned, serving

HOST = "shop.test"
SMALL_BYTES = 128
LARGE_BYTES = 64 << 10
MAX_CONNECTIONS = 12_000
ROOT = Path(os.environ["PORTICO_ROOT"])
TOOLS = Path(os.environ["PORTICO_TOOLS"])
PEER_TOOLS = TOOLS / "bench-peers"
NGINX = PEER_TOOLS / "sbin/nginx"


class Listener(Enum):
    """What a proxy listens for, by the Gateway API's name."""

    HTTP = "HTTP"
    HTTPS = "HTTPS"
    TCP = "TCP"


@dataclass(frozen=True)
class Site:
    folder: Path
    proxy_cpu: int
    load_cpu: int
    backend_port: int

    @property
    def certificate(self) -> Path:
        return self.folder / "tls.crt"

    @property
    def key(self) -> Path:
        return self.folder / "tls.key"

    @staticmethod
    def create(folder: Path) -> "Site":
        cpus = sorted(os.sched_getaffinity(0))
        site = Site(folder, proxy_cpu=cpus[-1], load_cpu=cpus[0], backend_port=free_port())
        (folder / "large").write_bytes(b"x" * LARGE_BYTES)
        request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={HOST}".split()
        names = ["-addext", f"subjectAltName=DNS:{HOST}"]
        output_of(["openssl", *request, *names, "-keyout", site.key, "-out", site.certificate])
        return site

    def start_backend(self) -> AbstractContextManager[Server]:
        server = f"""
            sendfile on;
            tcp_nopush on;
            open_file_cache max=8;
            server {{
                listen 127.0.0.1:{self.backend_port} backlog=4096;
                location / {{ return 200 "{"x" * SMALL_BYTES}"; }}
                location = /large {{ root {self.folder}; }}
            }}"""
        return self.start_nginx("backend", self.load_cpu, self.backend_port, self.nginx_http(server))

    def nginx_http(self, body: str) -> str:
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {self.folder}/{kind};" for kind in kinds)
        return f"http {{ access_log off; keepalive_requests 1000000000; keepalive_timeout 5m; {paths} {body} }}"

    def start_nginx(
        self, name: str, cpu: int, port: int, config: str, modules: str = ""
    ) -> AbstractContextManager[Server]:
        path = self.folder / f"{name}.conf"
        # Started by any other user, nginx ignores `user`.
        main = f"daemon off; user root; worker_processes 1; pid {self.folder}/{name}.pid;"
        path.write_text(f"{modules}\n{main}\nevents {{ worker_connections {MAX_CONNECTIONS}; }}\n{config}\n")
        return serving(name, pinned(cpu, [NGINX, "-e", "stderr", "-p", self.folder, "-c", path]), port, self.folder)
