{{/* The flags, one a line, that are not just switched on by a row of files/features.yaml. */}}
{{- define "snug.settingArgs" }}
--recommender-name={{ .Values.recommenderName }}
--policy={{ .Values.policy }}
--risk={{ .Values.risk }}
{{- with .Values.watchNamespace }}
--vpa-object-namespace={{ . }}
{{- end }}
{{- with .Values.ignoredNamespaces }}
--ignored-vpa-object-namespaces={{ join "," . }}
{{- end }}
{{- if .Values.shadow }}
--shadow
{{- else }}
{{- /* Even for one replica, since two run during an upgrade. */}}
--leader-elect
--leader-elect-resource-name={{ include "snug.leaseName" . }}
--leader-elect-resource-namespace={{ include "snug.leaseNamespace" . }}
{{- end }}
{{- with .Values.history }}
{{- if ne .source "checkpoints" }}
{{ ternary "--seed-from-prometheus" "--storage=prometheus" (eq .source "seeded") }}
{{- end }}
{{- if .liveSignals }}
--live-signals
{{- end }}
{{- if or .liveSignals (ne .source "checkpoints") }}
--prometheus-address={{ .prometheusAddress }}
{{- end }}
{{- end }}
{{- if or .Values.externalMetrics.cpu .Values.externalMetrics.memory }}
--use-external-metrics
{{- range $resource, $metric := .Values.externalMetrics }}
{{- if $metric }}
--external-metrics-{{ $resource }}-metric={{ $metric }}
{{- end }}
{{- end }}
{{- end }}
{{- if not .Values.events }}
--events=false
{{- end }}
{{- with .Values.grpc }}
{{- if .enabled }}
--grpc-address={{ if not .tlsSecret }}127.0.0.1{{ end }}:8943
{{- if .tlsSecret }}
--grpc-tls-cert-file=/etc/snug/grpc-tls/tls.crt
--grpc-tls-key-file=/etc/snug/grpc-tls/tls.key
{{- end }}
{{- if .clientCaSecret }}
--grpc-client-ca-file=/etc/snug/grpc-client-ca/ca.crt
{{- end }}
{{- end }}
{{- end }}
{{- end }}
