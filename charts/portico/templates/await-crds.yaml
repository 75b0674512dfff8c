{{- /*
The API server lists a kind a moment after its CRD is made, and Helm does not wait for that. This
Job does, before the hook that makes the class's parameters.
*/}}
{{- define "portico.parametersAreAHook" -}}
{{- $known := .Capabilities.APIVersions.Has "gateway.portico.dev/v1alpha1/GatewayClassParameters" -}}
{{- if and .Values.gatewayClass.create .Values.gatewayClass.parameters .Values.crds.install (not $known) }}true{{ end -}}
{{- end }}
{{- if include "portico.parametersAreAHook" . }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "portico.fullname" . }}-await
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "portico.labelsOf" (list . "await-crds" dict) | nindent 4 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "-1"
spec:
  {{- include "portico.hookJob" (list . "await-crds" (include "portico.fullname" .) (list "await-crds")) | nindent 2 }}
{{- end }}
