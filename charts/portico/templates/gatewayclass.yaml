{{- if .Values.gatewayClass.create }}
{{- /*
The class and its parameters outlive the release, as the Gateways that name them do: the class owns
the records of their last good parameters. The hook in uninstall.yaml takes its finalizer off.
*/}}
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: {{ .Values.gatewayClass.name | quote }}
  labels:
    {{- include "portico.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  controllerName: {{ .Values.controllerName | quote }}
  {{- if .Values.gatewayClass.parameters }}
  parametersRef:
    group: gateway.portico.dev
    kind: GatewayClassParameters
    name: {{ .Values.gatewayClass.name | quote }}
---
apiVersion: gateway.portico.dev/v1alpha1
kind: GatewayClassParameters
metadata:
  name: {{ .Values.gatewayClass.name | quote }}
  labels:
    {{- include "portico.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
    {{- if include "portico.parametersAreAHook" . }}
    {{- /*
    Helm resolves every kind before it creates anything, so while the CRD is part of this very
    install the object must be a hook. It names its release so that the next upgrade adopts it.
    */}}
    helm.sh/hook: post-install,post-upgrade
    meta.helm.sh/release-name: {{ .Release.Name | quote }}
    meta.helm.sh/release-namespace: {{ .Release.Namespace | quote }}
    {{- end }}
spec:
  {{- toYaml .Values.gatewayClass.parameters | nindent 2 }}
  {{- end }}
{{- end }}
