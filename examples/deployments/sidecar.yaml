# The proxy and an app in one pod. Each proxy sends requests to the app beside it, while that one is ready.
apiVersion: gateway.portico.dev/v1alpha1
kind: GatewayClassParameters
metadata:
  name: sidecar
spec:
  # A pod template can do whatever a pod can, so grant it only to those who may create pods.
  gatewayOverrides: [Service, Scaling, PodTemplate]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: sidecar
spec:
  controllerName: gateway.portico.dev/controller
  parametersRef:
    group: gateway.portico.dev
    kind: GatewayClassParameters
    name: sidecar
---
apiVersion: gateway.portico.dev/v1alpha1
kind: GatewayParameters
metadata:
  name: shop
spec:
  workload:
    replicas: 2
    podTemplate:
      metadata:
        labels:
          app: shop
      spec:
        containers:
          - name: app
            image: registry.example.com/shop:1.0
            # The pod's containers share its ports, so this is none of the listeners'.
            readinessProbe:
              tcpSocket:
                port: 8080
            # The app outlasts the proxy's shutdown.delay and shutdown.drain.
            lifecycle:
              preStop:
                sleep:
                  seconds: 35
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: shop
spec:
  gatewayClassName: sidecar
  infrastructure:
    parametersRef:
      group: gateway.portico.dev
      kind: GatewayParameters
      name: shop
  listeners:
    - name: http
      protocol: HTTP
      port: 80
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: shop
spec:
  parentRefs:
    - name: shop
  rules:
    - matches:
        - path:
            value: /
      backendRefs:
        - name: shop
          port: 80
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector:
    app: shop
  ports:
    - port: 80
      targetPort: 8080
