{{/* The name of the release's objects, short enough to take a suffix. */}}
{{- define "portico.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-portico" .Release.Name) (contains "portico" .Release.Name) -}}
{{- $name | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{/* Releases in two namespaces may share a name, but not a cluster-scoped object. */}}
{{- define "portico.clusterName" -}}
{{ include "portico.fullname" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "portico.selector" -}}
app.kubernetes.io/name: portico
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: controller
{{- end }}

{{- define "portico.labels" -}}
{{ include "portico.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "portico.metadata" -}}
name: {{ include "portico.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "portico.labels" . | nindent 2 }}
{{- end }}

{{/* Takes a list: the image's values, and the chart. */}}
{{- define "portico.image" -}}
{{- $tag := (first .).tag | default (last .).AppVersion -}}
{{- /* A tag of digits alone arrives as a float, which would print with an exponent. */ -}}
{{ (first .).repository }}:{{ kindIs "string" $tag | ternary $tag (int64 $tag) }}
{{- end }}

{{- define "portico.configServicePort" -}}
15010
{{- end }}
