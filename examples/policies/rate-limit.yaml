# Three requests in ten seconds for each API key.
#   portico run -f examples/quickstart -f examples/policies/rate-limit.yaml
#   curl -i -H 'X-Api-Key: a' 'http://127.0.0.1:8080/wasm?[1-4]'    # the fourth gets 429
#   curl -i -H 'X-Api-Key: b' http://127.0.0.1:8080/wasm
apiVersion: gateway.portico.dev/v1alpha1
kind: TrafficPolicy
metadata:
  name: rate-limit
spec:
  targetRefs:
    - group: gateway.networking.k8s.io
      kind: HTTPRoute
      name: demo
  rateLimit:
    requests: 3
    per: 10s
    key:
      type: Header
      name: X-Api-Key
