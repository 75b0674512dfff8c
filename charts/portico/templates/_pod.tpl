{{/* What the specs of the controller's pods and the hooks' share. */}}
{{- define "portico.podSpec" -}}
enableServiceLinks: false
{{- if .Values.hostNetwork }}
hostNetwork: true
dnsPolicy: ClusterFirstWithHostNet
{{- end }}
{{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
{{- with get $.Values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- end }}

{{/* What their containers share. */}}
{{- define "portico.container" -}}
image: {{ include "portico.image" (list .Values.controller.image .Chart) | quote }}
imagePullPolicy: {{ .Values.controller.image.pullPolicy }}
{{- with .Values.resources }}
resources:
  {{- toYaml . | nindent 2 }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* The spec of a Job that runs one command of the controller's image. Takes (list . COMPONENT ACCOUNT ARGUMENTS). */}}
{{- define "portico.hookJob" -}}
{{- $root := first . -}}
# Within Helm's own five minutes, so that Helm sees the failure and cleans up.
activeDeadlineSeconds: 120
# A Job that failed stays for its logs.
ttlSecondsAfterFinished: 3600
template:
  metadata:
    labels:
      {{- include "portico.labelsOf" (list $root (index . 1) $root.Values.podLabels) | nindent 6 }}
    {{- with $root.Values.podAnnotations }}
    annotations:
      {{- toYaml . | nindent 6 }}
    {{- end }}
  spec:
    serviceAccountName: {{ index . 2 }}
    restartPolicy: Never
    {{- include "portico.podSpec" $root | nindent 4 }}
    containers:
      - name: {{ first (last .) }}
        {{- include "portico.container" $root | nindent 8 }}
        args: {{ toJson (last .) }}
{{- end }}
