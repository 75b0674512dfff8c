# `make run` serves this folder. Edit it while it runs, and the change applies at once.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: demo
spec:
  gatewayClassName: portico
  listeners:
    - name: http
      protocol: HTTP
      port: 8080
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: demo
spec:
  parentRefs:
    - name: demo
  rules:
    - matches:
        - path:
            value: /wasm
      backendRefs:
        - group: gateway.portico.dev
          kind: WasmApp
          name: hello
    - filters:
        - type: RequestHeaderModifier
          requestHeaderModifier:
            set:
              - name: X-Greeting
                value: hello from Portico
      backendRefs:
        - name: demo
          port: 8081
---
# With no cluster, a backend is an ExternalName Service like this one, or an EndpointSlice.
apiVersion: v1
kind: Service
metadata:
  name: demo
spec:
  type: ExternalName
  externalName: localhost
---
# The proxy runs this app itself. Its source is in examples/wasm/rust.
apiVersion: gateway.portico.dev/v1alpha1
kind: WasmApp
metadata:
  name: hello
spec:
  source:
    file: hello.wasm
  env:
    - name: GREETING
      value: Hello
