"""Measures Portico beside other proxies, and against itself at scale. docs/performance.md has the method."""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from . import cache, chart, idle, latency, logins, pod, rotation, scale, sick, threads, variants, wasm
from .peers import PEERS, Peer, Portico
from .processes import BenchError
from .report import cheapest, cpu_ratios, print_rounds
from .rounds import OTHER_BUILD, Bench, Contender
from .site import Site
from .workloads import WORKLOADS, Workload

STUDIES = {
    "threads": threads.two_against_one,
    "pod": pod.memory,
    "routes": variants.many_routes,
    "policies": variants.policies,
    "logins": logins.logged_in,
    "patterns": variants.many_patterns,
    "cache": cache.hits,
    "cache-memory": cache.memory,
    "sick": sick.sick_endpoint,
    "overload": sick.overload,
    "rotation": rotation.one_renewal,
    "scale": scale.growth,
    "wasm": wasm.beside_wasmtime,
    "filter": wasm.header_filter,
    "apps": wasm.many_apps,
}
EVERYTHING = [*WORKLOADS, "idle", "latency", *STUDIES]
# These take minutes more when they first run: they build wasmtime and components, or compile thousands of apps.
SLOW = ["wasm", "filter", "apps"]
DEFAULT = [name for name in EVERYTHING if name not in SLOW]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    names = f"of {', '.join(EVERYTHING)} (default: all but {', '.join(SLOW)})"
    parser.add_argument("names", nargs="*", metavar="NAME", help=names)
    peers = parser.add_mutually_exclusive_group()
    peers.add_argument("--peer", action="append", choices=PEERS, help="may be repeated (default: all)")
    peers.add_argument("--against", type=Path, metavar="FOLDER", help="another build of Portico, as the only peer")
    parser.add_argument("--rounds", type=int, default=11, help="default: 11")
    parser.add_argument("--seconds", type=int, default=1, help="of one proxy in one round (default: 1)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the workloads' ratios as SVG")
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.seconds) < 1:
        parser.error("--rounds and --seconds must be at least 1")
    if unknown := set(arguments.names) - set(EVERYTHING):
        parser.error(f"there is no benchmark named {', '.join(sorted(unknown))}")
    if arguments.against and not (arguments.against / "portico").is_file():
        parser.error(f"{arguments.against} holds no binary named portico")
    if arguments.chart and not arguments.chart.parent.is_dir():
        parser.error(f"there is no folder {arguments.chart.parent} for the chart")
    return arguments


def compare(bench: Bench, proxies: dict[str, Peer], workload: Workload) -> float | None:
    """Returns Portico's CPU time as a ratio to the cheapest peer's."""
    starts = {name: it.start(workload.setup, bench.site) for name, it in proxies.items() if it.supports(workload.setup)}
    if len(starts) < 2:
        print(f"\n{workload.title}: none of these peers can do it")
        return None
    results = bench.compare([Contender(name, server, workload) for name, server in starts.items()])
    baseline = cheapest(results, bench.portico.name)
    print_rounds(workload.title, results, baseline)
    return median(cpu_ratios(results, bench.portico.name, baseline))


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="portico-bench-") as folder:
        site = Site.create(Path(folder))
        portico = Portico(Path(os.environ.get("PORTICO_BIN", "target/release")), site)
        other = Portico(arguments.against, site, "other") if arguments.against else None
        proxies: dict[str, Peer] = {portico.name: portico}
        proxies |= {OTHER_BUILD: other} if other else {name: PEERS[name] for name in arguments.peer or PEERS}
        os.sched_setaffinity(0, {site.load_cpu})
        bench = Bench(site, portico, arguments.rounds, arguments.seconds, other)
        print("; ".join(proxy.version() for proxy in proxies.values()))
        print(f"One thread each on CPU {site.proxy_cpu}; load and backend on CPU {site.load_cpu}.")
        print(f"Medians of {bench.rounds} rounds of {bench.seconds} s, with their range.", flush=True)
        if site.proxy_cpu == site.load_cpu:
            print("There is only one CPU: requests per second and p99 mean little.")
        ratios = {}
        with site.start_backend():
            for name in arguments.names or DEFAULT:
                if name in WORKLOADS:
                    if ratio := compare(bench, proxies, WORKLOADS[name]):
                        ratios[WORKLOADS[name].title] = ratio
                elif name in STUDIES:
                    STUDIES[name](bench)
                elif name == "latency":
                    latency.open_loop(bench, proxies)
                else:
                    idle.idle_connections(proxies, site)
    if len(ratios) > 1:
        mean = geometric_mean(ratios.values())
        print(f"\nThe geometric mean of {len(ratios)} ratios to the cheapest peer: {mean:.2f}")
    if arguments.chart:
        if not ratios:
            sys.exit("there is no chart, since no row was compared with a peer")
        arguments.chart.write_text(chart.draw(ratios))


if __name__ == "__main__":
    # So that the servers are stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("the run was ended"))
    try:
        main()
    except BenchError as error:
        sys.exit(f"the run is void: {error}")
