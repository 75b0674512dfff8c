"""The kinds of traffic, and the load generators that make them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .processes import BenchError, output_of, pinned
from .site import HOST, Listener, Site

CONNECTIONS = 64
HTTP2_CONNECTIONS = 8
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


@dataclass(frozen=True)
class Load:
    """What a generator saw. Every request succeeded."""

    requests: int
    seconds: float
    p99_seconds: float


@dataclass(frozen=True)
class Workload:
    title: str
    listener: Listener
    path: str
    generator: Callable[[str, tuple[str, ...], Site, int], Load]
    headers: tuple[str, ...] = BROWSER_HEADERS

    def run(self, port: int, site: Site, seconds: int) -> Load:
        scheme = "https" if self.listener is Listener.HTTPS else "http"
        return self.generator(f"{scheme}://127.0.0.1:{port}{self.path}", self.headers, site, seconds)


def header_options(*headers: str) -> list[str]:
    return [word for header in headers for word in ("-H", header)]


def wrk(url: str, headers: tuple[str, ...], site: Site, seconds: int) -> Load:
    script = Path(__file__).with_name("summary.lua")
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=10s", f"--script={script}"]
    output = output_of(pinned(site.load_cpu, ["wrk", *options, *header_options(f"Host: {HOST}", *headers), url]))
    requests, failures, microseconds, p99 = map(int, output.splitlines()[-1].split())
    if failures or not requests:
        raise BenchError(f"requests to {url} failed:\n{output}")
    return Load(requests, microseconds / 1e6, p99 / 1e6)


def h2load(url: str, headers: tuple[str, ...], site: Site, seconds: int) -> Load:
    log = site.folder / "h2load.tsv"
    log.unlink(missing_ok=True)
    options = [f"-c{HTTP2_CONNECTIONS}", f"-m{CONNECTIONS // HTTP2_CONNECTIONS}", f"-D{seconds}", f"--log-file={log}"]
    command = ["h2load", *options, *header_options(f":authority: {HOST}", *headers), url]
    output = output_of(pinned(site.load_cpu, command))
    rows = [line.split("\t") for line in log.read_text().splitlines()]
    is_clean = re.search(r" 0 failed, 0 errored, 0 timeout", output) and "Application protocol: h2" in output
    if not is_clean or not rows or any(row[1] != "200" for row in rows):
        raise BenchError(f"requests to {url} failed:\n{output}")
    latencies = sorted(int(row[2]) for row in rows)
    return Load(len(rows), seconds, latencies[len(latencies) * 99 // 100] / 1e6)


WORKLOADS = {
    "http1": Workload("HTTP/1.1, a browser's headers, 128-byte replies", Listener.HTTP, "/small", wrk),
    "http2": Workload("HTTP/2 over TLS, a browser's headers, 128-byte replies", Listener.HTTPS, "/small", h2load),
    "large": Workload("HTTP/1.1, 64 KiB replies", Listener.HTTP, "/large", wrk),
    "handshake": Workload(
        "A new TLS connection for each request", Listener.HTTPS, "/small", wrk, (*BROWSER_HEADERS, "Connection: close")
    ),
    "tcp": Workload("TCP passthrough, 128-byte replies", Listener.TCP, "/small", wrk),
}
