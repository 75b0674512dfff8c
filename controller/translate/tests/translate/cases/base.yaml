# What every test starts from: a Gateway with empty parameters on both levels, and a route to one ready pod.
GatewayClass portico:
  spec:
    controllerName: gateway.portico.dev/controller
    parametersRef: {group: gateway.portico.dev, kind: GatewayClassParameters, name: portico}
GatewayClassParameters portico: {spec: {}}
GatewayParameters web: {spec: {}}
Gateway web:
  spec:
    gatewayClassName: portico
    infrastructure:
      parametersRef: {group: gateway.portico.dev, kind: GatewayParameters, name: web}
    listeners: [{name: http, protocol: HTTP, port: 80}]
HTTPRoute app:
  spec:
    parentRefs: [{name: web}]
    rules: [{backendRefs: [{name: app, port: 80}]}]
Service app: {spec: {ports: [{name: http, port: 80, targetPort: web}]}}
EndpointSlice app-1:
  metadata: {labels: {kubernetes.io/service-name: app}}
  ports: [{name: http, port: 8080}]
  endpoints: [{addresses: [10.1.0.1]}]
Secret shop: {stringData: {tls.crt: $shop.crt, tls.key: $shop.key}}
Secret blog: {stringData: {tls.crt: $blog.crt, tls.key: $blog.key}}
ConfigMap ca: {data: {ca.crt: $shop.crt}}
