# Lets in this machine and one network, less one address of each.
#   portico run -f examples/quickstart -f examples/policies/access.yaml
#   curl http://127.0.0.1:8080/wasm
#   curl http://127.0.0.1:8080/wasm --interface 127.0.0.7    # 403
apiVersion: gateway.portico.dev/v1alpha1
kind: TrafficPolicy
metadata:
  name: access
spec:
  targetRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: demo
  access:
    allow: [127.0.0.0/8, "::1/128", 192.0.2.0/24]
    deny: [127.0.0.7/32, 192.0.2.7/32]
