"""The proxies that are compared. Each has one thread, keeps its backend connections, and sends the same headers."""

import base64
import json
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from .processes import Server, free_port, output_of, pinned, serving
from .site import HOST, Listener, Site

# The load generators offer several. Left to choose, the proxies would not pick the same.
CIPHER_SUITE = "TLS_AES_256_GCM_SHA384"


class Peer(Protocol):
    def version(self) -> str: ...

    def start(self, listener: Listener, site: Site) -> AbstractContextManager[Server]: ...


class Portico:
    """`portico run` on the manifests that a cluster would get."""

    def __init__(self, binary: Path) -> None:
        self.binary = binary

    def version(self) -> str:
        return output_of([self.binary, "--version"]).strip()

    def start(self, listener: Listener, site: Site) -> AbstractContextManager[Server]:
        port = free_port()
        folder = site.folder / "manifests"
        folder.mkdir(exist_ok=True)
        (folder / "gateway.yaml").write_text("\n---\n".join(map(json.dumps, self.manifests(listener, port, site))))
        command = pinned(site.proxy_cpu, [self.binary, "run", "-f", folder, "--threads", "1"])
        return serving("portico", command, port, site.folder)

    @staticmethod
    def manifests(listener: Listener, port: int, site: Site) -> list[dict[str, object]]:
        def manifest(api: str, kind: str, **fields: object) -> dict[str, object]:
            return {"apiVersion": api, "kind": kind, "metadata": {"name": "shop"}, **fields}

        def encoded(path: Path) -> str:
            return base64.b64encode(path.read_bytes()).decode()

        api = "gateway.networking.k8s.io/v1"
        spec: dict[str, object] = {"name": "main", "port": port, "protocol": listener.value}
        if listener is Listener.HTTPS:
            spec["tls"] = {"certificateRefs": [{"name": "shop"}]}
        route: dict[str, object] = {
            "parentRefs": [{"name": "shop"}],
            "rules": [{"backendRefs": [{"name": "shop", "port": 80}]}],
        }
        if listener is not Listener.TCP:
            route["hostnames"] = [HOST]
        keys = {"tls.crt": encoded(site.certificate), "tls.key": encoded(site.key)}
        return [
            manifest(api, "Gateway", spec={"gatewayClassName": "portico", "listeners": [spec]}),
            manifest(api, "TCPRoute" if listener is Listener.TCP else "HTTPRoute", spec=route),
            manifest("v1", "Secret", type="kubernetes.io/tls", data=keys),
            manifest("v1", "Service", spec={"ports": [{"name": "http", "port": 80}]}),
            manifest(
                "discovery.k8s.io/v1",
                "EndpointSlice",
                metadata={"name": "shop", "labels": {"kubernetes.io/service-name": "shop"}},
                addressType="IPv4",
                ports=[{"name": "http", "port": site.backend_port}],
                endpoints=[{"addresses": ["127.0.0.1"]}],
            ),
        ]


class Nginx:
    def version(self) -> str:
        return output_of(["nginx", "-v"]).split()[2]

    def start(self, listener: Listener, site: Site) -> AbstractContextManager[Server]:
        port = free_port()
        listen = f"listen 127.0.0.1:{port} backlog=4096"
        backend = f"127.0.0.1:{site.backend_port}"
        if listener is Listener.TCP:
            config = f"stream {{ server {{ {listen}; proxy_pass {backend}; }} }}"
            module = "load_module /usr/lib/nginx/modules/ngx_stream_module.so;"
            return site.start_nginx("nginx", site.proxy_cpu, port, config, module)
        server = f"""
            upstream shop {{ server {backend}; keepalive 512; keepalive_requests 1000000000; }}
            server {{
                {listen} {"ssl http2" if listener is Listener.HTTPS else ""};
                server_name {HOST};
                ssl_certificate {site.certificate};
                ssl_certificate_key {site.key};
                ssl_protocols TLSv1.2 TLSv1.3;
                ssl_conf_command Ciphersuites {CIPHER_SUITE};
                location / {{
                    proxy_pass http://shop;
                    proxy_http_version 1.1;
                    # A large reply fits in memory, and takes one read.
                    proxy_buffer_size 96k;
                    proxy_buffers 4 96k;
                    proxy_max_temp_file_size 0;
                    proxy_set_header Connection "";
                    proxy_set_header Host $http_host;
                    proxy_set_header X-Forwarded-For $remote_addr;
                    proxy_set_header X-Forwarded-Proto $scheme;
                    proxy_set_header X-Forwarded-Host $http_host;
                    proxy_set_header Via "1.1 nginx";
                }}
            }}"""
        return site.start_nginx("nginx", site.proxy_cpu, port, site.nginx_http(server))


class HAProxy:
    def version(self) -> str:
        return "haproxy/" + output_of(["haproxy", "-v"]).split()[2].partition("-")[0]

    def start(self, listener: Listener, site: Site) -> AbstractContextManager[Server]:
        port = free_port()
        bundle = site.folder / "bundle.pem"
        bundle.write_text(site.certificate.read_text() + site.key.read_text())
        tls = f"ssl crt {bundle} alpn h2,http/1.1 ciphersuites {CIPHER_SUITE}" if listener is Listener.HTTPS else ""
        http = f"""
                mode http
                http-reuse always
                http-request set-header X-Forwarded-For %[src]
                http-request set-header X-Forwarded-Proto {listener.value.lower()}
                http-request set-header X-Forwarded-Host %[req.hdr(host)]
                http-request add-header Via "1.1 haproxy"
        """
        config = f"""
            global
                nbthread 1
                maxconn 4096
                tune.bufsize 98304
            listen shop
                bind 127.0.0.1:{port} {tls}
                timeout connect 5s
                timeout client 5m
                timeout server 5m
                {"mode tcp" if listener is Listener.TCP else http}
                server shop 127.0.0.1:{site.backend_port}
        """
        path = site.folder / "haproxy.cfg"
        path.write_text(config + "\n")
        return serving("haproxy", pinned(site.proxy_cpu, ["haproxy", "-db", "-f", path]), port, site.folder)


PEERS: dict[str, Peer] = {"nginx": Nginx(), "haproxy": HAProxy()}
