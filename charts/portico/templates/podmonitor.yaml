{{- with .Values.monitoring.podMonitor }}
{{- if .enabled }}
{{- /* The operator calls each job NAMESPACE/NAME, and prometheusrule.yaml relies on that. */}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "portico.fullname" $ }}-proxy
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "portico.labelsOf" (list $ "monitoring" .labels) | nindent 4 }}
spec:
  namespaceSelector:
    any: true
  selector:
    matchLabels:
      gateway.portico.dev/controller: {{ include "portico.controllerLabel" $ }}
  podMetricsEndpoints:
    - port: metrics
      {{- with .interval }}
      interval: {{ . }}
      {{- end }}
      relabelings:
        # A sidecar may have a port of the same name.
        - {action: keep, sourceLabels: [__meta_kubernetes_pod_container_name], regex: proxy}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_annotation_gateway_portico_dev_gateway], targetLabel: gateway}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_gateway_portico_dev_pool], targetLabel: pool}
{{- if $.Values.ports.metrics }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "portico.fullname" $ }}-controller
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "portico.labelsOf" (list $ "monitoring" .labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "portico.selector" $ | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      {{- with .interval }}
      interval: {{ . }}
      {{- end }}
{{- end }}
{{- end }}
{{- end }}
