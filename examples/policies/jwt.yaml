# Requires a token, and tells the backend whose it is. Anyone can read this token, so use the key for nothing else.
#   portico run -f examples/quickstart -f examples/policies/jwt.yaml
#   curl http://127.0.0.1:8080/wasm    # 401
#   curl http://127.0.0.1:8080/wasm --oauth2-bearer eyJhbGciOiJFZERTQSJ9.eyJpc3MiOiJkZW1vIiwiYXVkIjoic2hvcCIsInN1YiI6InVzZXItMSIsImV4cCI6NDEwMjQ0NDgwMH0.4GWd0dgK7a17CnG9kQADQzRbsCuAoY3ybhs-ZTp4nk1lAtMsR85pSUw5nIe3NXCzBcKPCtK6bWeOwZWptrpzCg
apiVersion: gateway.portico.dev/v1alpha1
kind: TrafficPolicy
metadata:
  name: jwt
spec:
  targetRefs:
    - group: gateway.networking.k8s.io
      kind: HTTPRoute
      name: demo
  jwt:
    issuer: demo
    audiences: [shop]
    jwks:
      # Or the issuer's own set, as uri: https://login.example.com/keys
      configMap:
        name: keys
        key: jwks.json
    claimsToHeaders:
      - claim: sub
        header: X-User
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: keys
data:
  jwks.json: |
    {"keys": [{"kty": "OKP", "crv": "Ed25519", "x": "dDxEmr9VPf7PtHhHXAjEm7Sl4LrBtxYWolDlTrGNCcQ"}]}
