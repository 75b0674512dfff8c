"""`portico-proxy` as a pod runs it, with this program in the controller's place."""

import json
import shutil
import socket
import ssl
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from .client import PATIENCE_SECONDS, Client
from .manifests import Manifest
from .processes import Server, free_ports, pinned, serving
from .report import MIB, print_table
from .rounds import Bench
from .site import HOST, Site, self_sign
from .workloads import WORKLOADS

CONTROLLER_NAME = "controller.gateway.portico.dev"
ROUTES = (1, 5000)
# In this time the proxy gives back what it has freed.
REST_SECONDS = 3


def snapshot(port: int, routes: int, site: Site) -> Manifest:
    """In the format of the config stream. Each route has a host and a Service of its own."""

    def route(number: int) -> Manifest:
        target = {"type": "Service", "backend": f"default/r{number}:80"}
        return {
            "kind": "Http",
            "created": 0,
            "name": f"default/r{number}",
            "attachments": [{"listener": "main", "hostnames": [f"r{number}.{HOST}" if number else HOST]}],
            "rules": [{"matches": [{}], "backends": [{"target": target, "weight": 1}]}],
        }

    backend = {"endpoints": [{"host": "127.0.0.1", "port": site.backend_port}]}
    return {
        "reset": True,
        "listeners": {"main": {"port": port, "protocol": "Http"}},
        "routes": {f"HTTPRoute/default/r{number}": route(number) for number in range(routes)},
        "backends": {f"default/r{number}:80": backend for number in range(routes)},
    }


def controller_tls(folder: Path) -> ssl.SSLContext:
    """Writes the files with which a proxy trusts the result."""
    self_sign(CONTROLLER_NAME, folder / "key", folder / "ca", "basicConstraints=CA:FALSE")
    (folder / "token").write_text("token")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "ca", folder / "key")
    return context


@contextmanager
def start(binaries: Path, site: Site, routes: int) -> Iterator[Server]:
    folder = Path(tempfile.mkdtemp(dir=site.folder))
    tls = controller_tls(folder)
    port, health, metrics = free_ports(3)
    with socket.create_server(("127.0.0.1", 0)) as controller:
        controller.settimeout(PATIENCE_SECONDS)
        options = {
            "controller": f"127.0.0.1:{controller.getsockname()[1]}",
            "ca-file": folder / "ca",
            "token-file": folder / "token",
            "cache-dir": folder / "cache",
            "health-port": health,
            "metrics-port": metrics,
            "threads": 1,
            "shutdown-delay": "0s",
        }
        binary = shutil.copy(binaries / "portico-proxy", folder)
        command = pinned(site.proxy_cpu, [binary, *(f"--{name}={value}" for name, value in options.items())])
        with (
            serving("pod", command, health, site.folder) as process,
            tls.wrap_socket(controller.accept()[0], server_side=True) as stream,
        ):
            message = json.dumps({"update": {"sequence": 1, "delta": snapshot(port, routes, site)}}).encode()
            stream.sendall(len(message).to_bytes(4) + message)
            # The kubelet and Prometheus ask too.
            for asked, path in ((port, "/small"), (health, "/readyz"), (metrics, "/metrics")):
                with closing(Client(asked)) as client:
                    client.await_success(path)
            yield Server(process.name, port, process.pid)


def memory(bench: Bench) -> None:
    builds = [build for build in (bench.portico, bench.other) if build]
    rows = [["routes", *(f"{build.name}, MiB" for build in builds)]]
    for routes in ROUTES:
        rows.append([f"{routes:,}"])
        for build in builds:
            with start(build.binaries, bench.site, routes) as server:
                WORKLOADS["http1"].saturate(server.port, bench.site, bench.seconds)
                time.sleep(REST_SECONDS)
                rows[-1].append(f"{server.memory_bytes() / MIB:.1f}")
    print_table("A pod's proxy at rest after some traffic, each route with its Service", rows)
