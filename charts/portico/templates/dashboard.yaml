{{- $values := .Values.monitoring.dashboard }}
{{- if $values.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "portico.fullname" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "portico.labelsOf" (list . "monitoring" $values.labels) | nindent 4 }}
  {{- with $values.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  portico.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
