# A first Gateway in a cluster. Its backend is a wasm app, so there is no image to pull. Before you apply it:
#
#   kubectl create configmap hello --from-file=examples/quickstart/hello.wasm
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: hello
spec:
  gatewayClassName: portico
  listeners:
    - name: http
      protocol: HTTP
      port: 80
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: hello
spec:
  parentRefs:
    - name: hello
  rules:
    # For an app of your own, name its Service: {name: shop, port: 80}.
    - backendRefs:
        - group: gateway.portico.dev
          kind: WasmApp
          name: hello
---
apiVersion: gateway.portico.dev/v1alpha1
kind: WasmApp
metadata:
  name: hello
spec:
  source:
    configMap: {name: hello, key: hello.wasm}
  env:
    - name: GREETING
      value: Hello
