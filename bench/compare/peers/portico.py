"""`portico run` on the manifests that a cluster would get."""

import shutil
import tempfile
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from .. import manifests
from ..manifests import Manifest
from ..processes import Server, free_port, output_of, pinned, serving
from ..setup import Setup
from ..site import TOOLS, Listener, Site


@dataclass(frozen=True)
class Options:
    # The `proxy` of its parameters.
    proxy: Manifest = field(default_factory=dict)
    # With more than one, it may use every CPU.
    threads: int = 1
    # A program that runs it.
    wrapper: tuple[str, ...] = ()


DEFAULTS = Options()


class Portico:
    def __init__(self, binaries: Path, site: Site, name: str = "portico") -> None:
        # How much of a binary counts as resident depends on how it came into the page cache, and on who else runs it.
        self.binary = Path(shutil.copy(binaries / "portico", tempfile.mkdtemp(dir=site.folder)))
        self.binaries = binaries
        self.name = name

    def version(self) -> str:
        return output_of([self.binary, "--version"]).strip()

    def supports(self, setup: Setup) -> bool:
        return True

    def start(
        self, setup: Setup, site: Site, threads: int = 1, wrapper: tuple[str, ...] = ()
    ) -> AbstractContextManager[Server]:
        proxy: Manifest = {"http3": True} if setup.has_http3 else {}
        proxy |= {"accessLog": {"format": "JSON"}} if setup.is_production else {}
        return self.serve(setup.listener, site, manifests.for_setup(setup, site), Options(proxy, threads, wrapper))

    def serve(
        self, listener: Listener, site: Site, objects: Iterable[Manifest], options: Options = DEFAULTS
    ) -> AbstractContextManager[Server]:
        folder = Path(tempfile.mkdtemp(dir=site.folder))
        manifests.write(folder / "routes.yaml", objects)
        return self.serve_folder(listener, site, folder, options)

    def serve_folder(
        self, listener: Listener, site: Site, folder: Path, options: Options = DEFAULTS
    ) -> AbstractContextManager[Server]:
        """Adds the Gateway to the folder."""
        port = free_port()
        manifests.write(folder / "gateway.yaml", manifests.gateway(listener, port, site, options.proxy))
        # Compiled components outlast the run, apart from the user's own.
        cache = ["env", f"--chdir={site.folder}", f"XDG_CACHE_HOME={TOOLS / 'bench-cache'}"]
        # An earlier release has no such flag, so only the working folder says where sessions' secret goes.
        command: list[str | Path] = [
            *cache,
            *options.wrapper,
            self.binary,
            "run",
            "-f",
            folder,
            "--threads",
            str(options.threads),
        ]
        cpus = [site.proxy_cpu] if options.threads == 1 else [site.proxy_cpu, site.load_cpu]
        return serving(self.name, pinned(cpus, command), port, site.folder)
