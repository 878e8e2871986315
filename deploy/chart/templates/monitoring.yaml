{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "snug.monitoringMetadata" (dict "root" .) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "snug.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "snug.monitoringMetadata" (dict "root" .) | nindent 2 }}
spec:
  {{- $own := printf "job=%q, namespace=%q" (include "snug.name" .) .Release.Namespace }}
  {{- .Files.Get "files/alerts.yaml" | replace `job="snug"` $own | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "snug.monitoringMetadata" (dict "root" . "labels" (dict "grafana_dashboard" "1")) | nindent 2 }}
data:
  snug.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
