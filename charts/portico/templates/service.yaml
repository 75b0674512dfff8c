apiVersion: v1
kind: Service
metadata:
  {{- include "portico.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "portico.selector" . | nindent 4 }}
  ports:
    {{- /* Fixed, because every proxy's pod names it: a change to ports.config restarts none. */}}
    - name: config
      port: {{ include "portico.configServicePort" . }}
      targetPort: config
    {{- if .Values.ports.metrics }}
    - name: metrics
      port: 15012
      targetPort: metrics
    {{- end }}
