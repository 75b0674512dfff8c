# A second Gateway, behind load balancers on this machine. Its log shows whom it takes for the client.
#   portico run -f examples/quickstart -f examples/policies/client-address.yaml
#   curl http://127.0.0.1:8090/ -H 'X-Forwarded-For: 192.0.2.7'
#   curl http://127.0.0.1:8091/ --haproxy-protocol
apiVersion: gateway.portico.dev/v1alpha1
kind: GatewayParameters
metadata:
  name: behind
spec:
  proxy:
    trustedProxies: [127.0.0.1/32]
    proxyProtocol:
      mode: Required
      ports: [8091]
      trustedSources: [127.0.0.1/32]
    preserveHeaderCase: true
    accessLog:
      format: Text
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: behind
spec:
  gatewayClassName: portico
  infrastructure:
    parametersRef:
      group: gateway.portico.dev
      kind: GatewayParameters
      name: behind
  listeners:
    - name: behind-http
      protocol: HTTP
      port: 8090
    - name: behind-tcp
      protocol: HTTP
      port: 8091
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: behind
spec:
  parentRefs:
    - name: behind
  rules:
    - backendRefs:
        - group: gateway.portico.dev
          kind: WasmApp
          name: hello
