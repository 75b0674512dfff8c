"""Latency from an open loop: requests come at a fixed rate, whether or not earlier ones were answered."""

import json
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Event

from . import manifests
from .client import Client
from .peers import Peer
from .processes import BenchError, output_of, pinned
from .report import print_table, spread
from .rounds import Bench
from .site import HOST, Listener, Site
from .workloads import PACED_RATE, PLAIN

SECONDS = 2
ROUTES = 1000
CHANGES_PER_SECOND = 10
CHANGING = "portico, changing"
# The load generator asks the backend itself, which shows how much of a tail is the machine's.
DIRECT = "no proxy"
PERCENTILES = {"p50_seconds": "p50 ms", "p99_seconds": "p99 ms", "p999_seconds": "p99.9 ms"}


def measure(name: str, port: int, site: Site) -> dict[str, float]:
    options = [f"-url=http://127.0.0.1:{port}/small", f"-host={HOST}", f"-rate={PACED_RATE}"]
    outcome: dict[str, float] = json.loads(
        output_of(pinned(site.load_cpu, ["fleet", *options, f"-duration={SECONDS}s"]))
    )
    if outcome["served"] != outcome["sent"]:
        raise BenchError(f"requests to {name} failed: {outcome}")
    return outcome


def write_version(folder: Path, site: Site, version: int) -> None:
    """Gives the route that is asked for another filter, and its Service one endpoint more or fewer."""
    edit = {"type": "RequestHeaderModifier", "requestHeaderModifier": {"set": [{"name": "V", "value": str(version)}]}}
    ports = [site.backend_port, site.second_port][: 1 + version % 2]
    route = manifests.http_route("shop", filters=[edit])
    manifests.write(folder / "shop.yaml", [route, *manifests.service_of("shop", ports)])


@contextmanager
def changing(folder: Path, site: Site) -> Iterator[None]:
    stopped = Event()

    def change() -> None:
        for version in range(1, 100 * SECONDS * CHANGES_PER_SECOND):
            if stopped.wait(1 / CHANGES_PER_SECOND):
                return
            write_version(folder, site, version)

    with ThreadPoolExecutor() as pool:
        changes = pool.submit(change)
        try:
            yield
        finally:
            stopped.set()
        changes.result()


def open_loop(bench: Bench, proxies: dict[str, Peer]) -> None:
    site = bench.site
    folder = Path(tempfile.mkdtemp(dir=site.folder))
    others = (
        manifests.http_route(f"r{number}", f"h{number}.{HOST}", "/", {"name": "shop", "port": 80})
        for number in range(ROUTES)
    )
    manifests.write(folder / "others.yaml", others)
    write_version(folder, site, 0)
    with ExitStack() as stack:
        servers = {name: stack.enter_context(proxy.start(PLAIN, site)) for name, proxy in proxies.items()}
        servers[CHANGING] = stack.enter_context(bench.portico.serve_folder(Listener.HTTP, site, folder))
        for server in servers.values():
            stack.enter_context(closing(Client(server.port))).await_success("/small")
        turns = [*((name, server.port) for name, server in servers.items()), (DIRECT, site.backend_port)]
        outcomes: dict[str, list[dict[str, float]]] = {name: [] for name, _ in turns}
        for _ in range(bench.rounds):
            for name, port in turns:
                with ExitStack() as churn:
                    if name == CHANGING:
                        churn.enter_context(changing(folder, site))
                    outcomes[name].append(measure(name, port, site))
            turns.append(turns.pop(0))
    rows = [["", *PERCENTILES.values()]]
    for name, rounds in outcomes.items():
        rows.append([name, *(spread([one[key] * 1e3 for one in rounds], 2) for key in PERCENTILES)])
    print_table(f"{PACED_RATE:,} requests a second from an open loop, in rounds of {SECONDS} s", rows)
