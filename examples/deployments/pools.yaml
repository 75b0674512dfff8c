# Three pods of one shape and four of another, behind one Service.
apiVersion: gateway.portico.dev/v1alpha1
kind: GatewayClassParameters
metadata:
  name: pools
spec:
  # What both pools start from.
  workload:
    disruptionBudget:
      maxUnavailable: 1
  pools:
    - name: zone-a
      replicas: 3
      nodeSelector:
        topology.kubernetes.io/zone: a
    - name: zone-b
      kind: StatefulSet
      replicas: 4
      nodeSelector:
        topology.kubernetes.io/zone: b
      threads: 4
      resources:
        requests:
          cpu: 2
          memory: 256Mi
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: pools
spec:
  controllerName: gateway.portico.dev/controller
  parametersRef:
    group: gateway.portico.dev
    kind: GatewayClassParameters
    name: pools
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: public
spec:
  gatewayClassName: pools
  listeners:
    - name: http
      protocol: HTTP
      port: 80
