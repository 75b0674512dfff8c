# Keeps each tenant on one endpoint. The quickstart's backend has only one, so ask what the policy would do:
#   portico explain http://127.0.0.1:8080/ -f examples/quickstart -f examples/policies/load-balancing.yaml
apiVersion: gateway.portico.dev/v1alpha1
kind: TrafficPolicy
metadata:
  name: load-balancing
spec:
  targetRefs:
    - group: gateway.networking.k8s.io
      kind: HTTPRoute
      name: demo
  loadBalancing:
    type: ConsistentHash
    key:
      type: Header
      name: X-Tenant
