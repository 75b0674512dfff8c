"""How the start, the memory and the cost of one change grow with the number of routes."""

import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from . import manifests
from .client import Client
from .report import MIB, print_table
from .rounds import Bench
from .site import HOST, Listener

SIZES = (5000, 50_000)
CHANGES = 20
STARTS = 3


def measure(bench: Bench, folder: Path) -> tuple[float, float, float]:
    """CPU seconds to the first answer, MiB, and CPU milliseconds for a new route."""
    (folder / "new.yaml").unlink(missing_ok=True)
    with (
        bench.portico.serve_folder(Listener.HTTP, bench.site, folder) as server,
        closing(Client(server.port)) as client,
    ):
        client.await_success("/", f"r0.{HOST}")
        start, costs = server.cpu_seconds(), []
        for number in range(CHANGES):
            name, before = f"new{number}", server.cpu_seconds()
            route = manifests.http_route(name, f"{name}.{HOST}")
            manifests.write(folder / "new.yaml", [route, *manifests.service(name, bench.site)])
            client.await_success("/", f"{name}.{HOST}")
            time.sleep(0.05)
            costs.append(server.cpu_seconds() - before)
        return start, server.memory_bytes() / MIB, median(costs) * 1e3


def growth(bench: Bench) -> None:
    figures = []
    for size in SIZES:
        folder = Path(tempfile.mkdtemp(dir=bench.site.folder))
        names = [f"r{number}" for number in range(size)]
        manifests.write(folder / "routes.yaml", (manifests.http_route(name, f"{name}.{HOST}") for name in names))
        manifests.write(folder / "services.yaml", (it for name in names for it in manifests.service(name, bench.site)))
        figures.append(
            [median(column) for column in zip(*(measure(bench, folder) for _ in range(STARTS)), strict=True)]
        )
    rows = [["routes", "CPU s to start", "memory MiB", "CPU ms for one change"]]
    rows += [[f"{size:,}", *(f"{value:.2f}" for value in row)] for size, row in zip(SIZES, figures, strict=True)]
    rows.append(["ratio", *(f"{large / small:.1f}" for small, large in zip(*figures, strict=True))])
    print_table("Routes, each with its Service, under `portico run`", rows)
