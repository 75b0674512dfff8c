{{- $values := .Values.monitoring.prometheusRule }}
{{- if $values.enabled }}
{{- $job := printf "%s/%s" .Release.Namespace (include "portico.fullname" .) }}
{{- $file := regexReplaceAll `"portico-(proxy|controller)"` (.Files.Get "files/alerts.yaml") (printf `"%s-${1}"` $job) }}
{{- $disabled := $values.disabledAlerts | default list }}
{{- $known := list }}
{{- $groups := list }}
{{- range $group := (fromYaml $file).groups }}
{{- $rules := list }}
{{- range $group.rules }}
{{- $known = append $known .alert }}
{{- if not (has .alert $disabled) }}
{{- $rules = append $rules . }}
{{- end }}
{{- end }}
{{- /* A controller with no metrics port would seem never to have a leader. */}}
{{- if and $rules (or $.Values.ports.metrics (ne $group.name "portico-controller")) }}
{{- $groups = append $groups (dict "name" $group.name "rules" $rules) }}
{{- end }}
{{- end }}
{{- range $disabled }}
{{- if not (has . $known) }}
{{- fail (printf "monitoring.prometheusRule.disabledAlerts: %s is not one of %s" . (join ", " $known)) }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "portico.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "portico.labelsOf" (list . "monitoring" $values.labels) | nindent 4 }}
spec:
  {{- dict "groups" $groups | toYaml | nindent 2 }}
{{- end }}
