# No request to the Gateway may have more than 1 KiB of body.
#   portico run -f examples/quickstart -f examples/policies/body-limit.yaml
#   head -c 1025 /dev/zero | curl --data-binary @- http://127.0.0.1:8080/wasm    # 413
apiVersion: gateway.portico.dev/v1alpha1
kind: TrafficPolicy
metadata:
  name: body-limit
spec:
  targetRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: demo
  maxRequestBody: 1Ki
