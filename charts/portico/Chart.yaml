apiVersion: v2
name: portico
description: A Kubernetes Gateway API implementation
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
keywords: [gateway-api, ingress, proxy]
