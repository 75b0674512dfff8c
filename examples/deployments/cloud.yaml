# A cloud load balancer: here an NLB from the AWS Load Balancer Controller. Other clouds differ in class and annotations.
apiVersion: gateway.portico.dev/v1alpha1
kind: GatewayClassParameters
metadata:
  name: cloud
spec:
  service:
    loadBalancerClass: service.k8s.aws/nlb
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
      service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
  # No Gateway can set the load balancer's annotations.
  protectedKeys:
    - service.beta.kubernetes.io/
  workload:
    autoscaling:
      minReplicas: 2
      maxReplicas: 10
      targetCPUUtilization: 70
    disruptionBudget:
      maxUnavailable: 1
    resources:
      requests:
        cpu: 500m
        memory: 128Mi
    shutdown:
      # A stopping pod accepts connections until the load balancer has stopped sending them.
      delay: 30s
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: cloud
spec:
  controllerName: gateway.portico.dev/controller
  parametersRef:
    group: gateway.portico.dev
    kind: GatewayClassParameters
    name: cloud
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: public
spec:
  gatewayClassName: cloud
  infrastructure:
    labels:
      team: shop
  listeners:
    - name: http
      protocol: HTTP
      port: 80
