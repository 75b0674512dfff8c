# No load balancer: a proxy on port 80 of every node with the label role=edge.
apiVersion: gateway.portico.dev/v1alpha1
kind: GatewayClassParameters
metadata:
  name: host
spec:
  workload:
    kind: DaemonSet
    hostNetwork: true
    nodeSelector:
      role: edge
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: host
spec:
  controllerName: gateway.portico.dev/controller
  parametersRef:
    group: gateway.portico.dev
    kind: GatewayClassParameters
    name: host
---
apiVersion: v1
kind: Namespace
metadata:
  name: edge
  labels:
    # The other Pod Security levels forbid the host network.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: public
  namespace: edge
spec:
  gatewayClassName: host
  listeners:
    - name: http
      protocol: HTTP
      port: 80
      allowedRoutes:
        namespaces:
          from: All
