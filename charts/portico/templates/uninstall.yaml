{{- /*
A class in use has a finalizer, which nothing would remove once the controller is gone. This Job
does. It runs after the controller has lost its rights, so the finalizer cannot come back.
*/}}
{{- $name := printf "%s-uninstall" (include "portico.fullname" .) }}
{{- $clusterName := printf "%s.uninstall" (include "portico.clusterName" .) }}
{{- define "portico.uninstallMetadata" -}}
labels:
  {{- include "portico.labelsOf" (list . "uninstall" dict) | nindent 2 }}
annotations:
  helm.sh/hook: post-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "portico.uninstallMetadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName }}
  {{- include "portico.uninstallMetadata" . | nindent 2 }}
rules:
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gatewayclasses]
    verbs: [list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterName }}
  {{- include "portico.uninstallMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $clusterName }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "portico.uninstallMetadata" . | nindent 2 }}
    helm.sh/hook-weight: "1"
spec:
  {{- $arguments := list "release-classes" (printf "--controller-name=%s" .Values.controllerName) }}
  {{- include "portico.hookJob" (list . "uninstall" $name $arguments) | nindent 2 }}
