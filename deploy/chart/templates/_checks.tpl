{{/* The mistakes that values.schema.json cannot see, or cannot word. */}}
{{- define "snug.checkValues" }}
{{- with .Values }}

{{- if regexMatch ":[^/]*$" .image.repository }}
{{- fail "image.repository must have no tag or digest; set image.tag or image.digest" }}
{{- end }}

{{- if and .watchNamespace .ignoredNamespaces }}
{{- fail "set watchNamespace or ignoredNamespaces, not both" }}
{{- end }}

{{- if and (ne .history.source "checkpoints") (not .history.prometheusAddress) }}
{{- fail (printf "history.source=%s needs history.prometheusAddress" .history.source) }}
{{- end }}

{{- if and .history.liveSignals (not .history.prometheusAddress) }}
{{- fail "history.liveSignals needs history.prometheusAddress" }}
{{- end }}

{{- if and .grpc.enabled (ne (empty .grpc.tlsSecret) (not (or .grpc.tokenAuth .grpc.clientCaSecret))) }}
{{- fail "grpc.tlsSecret goes together with grpc.tokenAuth or grpc.clientCaSecret" }}
{{- end }}

{{- /* Behind the chart's back, these would get the wrong Lease, permissions or probes. */}}
{{- $instead := dict
  "recommender-name" "set recommenderName"
  "vpa-object-namespace" "set watchNamespace"
  "shadow" "set shadow"
  "leader-elect" "the chart always turns it on"
  "leader-elect-resource-name" "set lease.name"
  "leader-elect-resource-namespace" "set lease.namespace"
  "external-metrics-cpu-metric" "set externalMetrics.cpu"
  "external-metrics-memory-metric" "set externalMetrics.memory"
  "address" "the probes and the Service expect port 8942"
}}
{{- range $.Files.Get "files/features.yaml" | fromYamlArray }}
{{- if and .flag .values }}{{ $_ := set $instead (trimPrefix "--" .flag) (print "set " (join " and " .values)) }}{{ end }}
{{- end }}
{{- range .extraArgs }}
{{- $flag := regexFind "^[^=]*" . | trimAll "-" | replace "_" "-" }}
{{- with get $instead $flag }}
{{- fail (printf "take --%s out of extraArgs; %s" $flag .) }}
{{- end }}
{{- end }}

{{- end }}
{{- end }}
