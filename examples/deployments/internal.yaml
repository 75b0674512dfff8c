# A team's own Gateway, with no address outside the cluster, behind the public one.
apiVersion: gateway.portico.dev/v1alpha1
kind: GatewayParameters
metadata:
  name: internal
spec:
  service:
    type: ClusterIP
  proxy:
    # The public Gateway's pods say who the client is. Put your cluster's pod range here.
    trustedProxies:
      - 10.244.0.0/16
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: internal
spec:
  gatewayClassName: portico
  infrastructure:
    parametersRef:
      group: gateway.portico.dev
      kind: GatewayParameters
      name: internal
  listeners:
    - name: http
      protocol: HTTP
      port: 80
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: public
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
  name: shop
spec:
  parentRefs:
    - name: public
  rules:
    - matches:
        - path:
            value: /shop
      backendRefs:
        # The Service that is made for the Gateway above: <gateway>-<class>.
        - name: internal-portico
          port: 80
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: cart
spec:
  parentRefs:
    - name: internal
  rules:
    - matches:
        - path:
            value: /shop/cart
      backendRefs:
        - name: cart
          port: 80
---
apiVersion: v1
kind: Service
metadata:
  name: cart
spec:
  selector:
    app: cart
  ports:
    - port: 80
      targetPort: 8080
