# Bare metal, with MetalLB installed in metallb-system. Put a free range of your own network in place of 192.0.2.x.
apiVersion: gateway.portico.dev/v1alpha1
kind: GatewayClassParameters
metadata:
  name: metal
spec:
  service:
    # Keeps the client's address.
    externalTrafficPolicy: Local
    annotations:
      metallb.io/address-pool: gateways
  workload:
    replicas: 2
    disruptionBudget:
      maxUnavailable: 1
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: metal
spec:
  controllerName: gateway.portico.dev/controller
  parametersRef:
    group: gateway.portico.dev
    kind: GatewayClassParameters
    name: metal
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: public
spec:
  gatewayClassName: metal
  addresses:
    - value: 192.0.2.10
  listeners:
    - name: http
      protocol: HTTP
      port: 80
---
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata:
  name: gateways
  namespace: metallb-system
spec:
  addresses:
    - 192.0.2.10-192.0.2.19
---
apiVersion: metallb.io/v1beta1
kind: L2Advertisement
metadata:
  name: gateways
  namespace: metallb-system
spec:
  ipAddressPools:
    - gateways
