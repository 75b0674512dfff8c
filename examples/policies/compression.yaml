# Compresses the responses of all the Gateway's routes.
#   portico run -f examples/quickstart -f examples/policies/compression.yaml
#   curl --compressed --data-binary @LICENSE -D - -o /dev/null http://127.0.0.1:8080/echo
apiVersion: gateway.portico.dev/v1alpha1
kind: TrafficPolicy
metadata:
  name: compression
spec:
  targetRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: demo
  compression: [zstd, br, gzip]
---
# The quickstart's own answers are too short to be worth it. Here its app sends a request's body back.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: echo
spec:
  parentRefs:
    - name: demo
  rules:
    - matches:
        - path:
            value: /echo
      backendRefs:
        - group: gateway.portico.dev
          kind: WasmApp
          name: hello
