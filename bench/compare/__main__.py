"""Runs each workload against each proxy in interleaved rounds, and prints the medians."""

import argparse
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from .peers import PEERS, Peer, Portico
from .processes import BenchError, Server
from .report import Round, print_table
from .site import Site
from .workloads import WORKLOADS, Workload

WARM_UP_SECONDS = 1


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="may be repeated (default: http1)")
    parser.add_argument("--peer", action="append", choices=PEERS, help="may be repeated (default: nginx)")
    parser.add_argument("--all", action="store_true", help="every workload and every peer")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument("--seconds", type=int, default=4, help="of one proxy in one round (default: 4)")
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.seconds) < 1:
        parser.error("--rounds and --seconds must be at least 1")
    return arguments


def measure(workload: Workload, server: Server, site: Site, seconds: int) -> Round:
    before = server.cpu_seconds()
    load = workload.run(server.port, site, seconds)
    spent = server.cpu_seconds() - before
    return Round(spent / load.requests, load.requests / load.seconds, load.p99_seconds, server.memory_bytes())


def compare(workload: Workload, peers: list[Peer], site: Site, rounds: int, seconds: int) -> dict[str, list[Round]]:
    with ExitStack() as stack:
        servers = [stack.enter_context(peer.start(workload.listener, site)) for peer in peers]
        for server in servers:
            workload.run(server.port, site, WARM_UP_SECONDS)
        results: dict[str, list[Round]] = {server.name: [] for server in servers}
        for _ in range(rounds):
            for server in servers:
                results[server.name].append(measure(workload, server, site, seconds))
            # No proxy always follows the same other.
            servers.append(servers.pop(0))
        return results


def main() -> None:
    arguments = parse_arguments()
    workloads = list(WORKLOADS) if arguments.all else arguments.workload or ["http1"]
    others = list(PEERS) if arguments.all else arguments.peer or ["nginx"]
    binaries = Path(os.environ.get("PORTICO_BIN", "target/release"))
    peers = [Portico(binaries / "portico"), *(PEERS[name] for name in dict.fromkeys(others))]

    with tempfile.TemporaryDirectory(prefix="portico-bench-") as folder:
        site = Site.create(Path(folder))
        print("; ".join(peer.version() for peer in peers))
        print(f"One thread each on CPU {site.proxy_cpu}; load and backend on CPU {site.load_cpu}.")
        print(f"Medians of {arguments.rounds} rounds of {arguments.seconds} s, with their range.")
        if site.proxy_cpu == site.load_cpu:
            print("There is only one CPU: requests per second and p99 mean little.")
        with site.start_backend():
            for workload in (WORKLOADS[name] for name in workloads):
                print(f"\n{workload.title}", flush=True)
                print_table(compare(workload, peers, site, arguments.rounds, arguments.seconds), baseline=others[0])


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"the run is void: {error}")
