"""The work whose profile guides the optimised build. What never runs here is compiled for size, and put aside."""

import os
import sys
import tempfile
from base64 import b64encode
from dataclasses import replace
from pathlib import Path

from . import cache, logins, manifests, pod, variants
from .manifests import Manifest
from .peers import Portico
from .peers.portico import Options
from .processes import BenchError
from .rounds import Bench, Contender
from .site import ROOT, SMALL_BYTES, Listener, Site
from .workloads import HTTP1, WORKLOADS, Workload

EXAMPLES = ROOT / "examples"


def with_headers(workload: Workload, *more: str) -> Workload:
    return replace(workload, headers=(*workload.headers, *more))


def features(site: Site) -> dict[str, tuple[list[Manifest], Workload]]:
    """What the benchmark's rows leave out."""

    def governed(**settings: object) -> list[Manifest]:
        return [*manifests.shop(Listener.HTTP, site), manifests.policy("shop", **settings)]

    users = manifests.manifest("v1", "Secret", "logins", stringData={"users": logins.USERS})
    edit = {"set": [{"name": "x-team", "value": "shop"}], "remove": ["server"]}
    filters = [
        {"type": "RequestHeaderModifier", "requestHeaderModifier": edit},
        {"type": "ResponseHeaderModifier", "responseHeaderModifier": edit},
        {"type": "URLRewrite", "urlRewrite": {"path": {"type": "ReplacePrefixMatch", "replacePrefixMatch": "/v2"}}},
    ]
    edited = manifests.http_route("shop", filters=filters, timeouts={"request": "10s"}, retry={"attempts": 2})
    hello, reuse = EXAMPLES / "quickstart/hello.wasm", {"maxRequests": 10_000}
    guard = manifests.wasm_app("guard", EXAMPLES / "wasm/filter/filter.wasm", instances=reuse)
    return {
        "filters": ([edited, *manifests.service_of("shop", [site.backend_port, site.second_port])], HTTP1),
        "brotli": (governed(compression=["br"]), WORKLOADS["gzip"]),
        "zstd": (governed(compression=["zstd"]), WORKLOADS["gzip"]),
        "password": (
            [*governed(basicAuth={"secret": {"name": "logins", "key": "users"}}), users],
            with_headers(HTTP1, f"Authorization: Basic {b64encode(b'ann:secret').decode()}"),
        ),
        "app": (manifests.app("hello", hello), HTTP1),
        "reused app": (manifests.app("hello", hello, instances=reuse), HTTP1),
        "wasm filter": ([*governed(wasm=[{"name": "guard"}]), guard], with_headers(HTTP1, "X-Team: shop")),
    }


def train(bench: Bench) -> None:
    site, portico = bench.site, bench.portico
    for name, workload in WORKLOADS.items():
        if not workload.is_exclusive:
            bench.compare([Contender(name, portico.start(workload.setup, site), workload)])
    # With an empty cache, so that the wasm compiler runs too.
    options = Options(wrapper=("env", f"XDG_CACHE_HOME={site.folder}/cache"))
    for name, (objects, workload) in features(site).items():
        bench.compare([Contender(name, portico.serve(Listener.HTTP, site, objects, options), workload)])
    with cache.origin(site) as origin:
        hit = replace(HTTP1, path=f"/{SMALL_BYTES}", headers=cache.HEADERS)
        for workload in (hit, replace(hit, path=f"{hit.path}?", is_numbered=True, is_paced=False)):
            bench.compare([Contender("cache", cache.portico(bench, origin), workload)])
    variants.many_routes(bench)
    variants.many_patterns(bench)
    variants.policies(bench)
    pod.memory(bench)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="portico-training-") as folder:
        site = Site.create(Path(folder))
        with site.start_backend():
            train(Bench(site, Portico(Path(os.environ["PORTICO_BIN"]), site), rounds=1, seconds=1))


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"the training has failed: {error}")
