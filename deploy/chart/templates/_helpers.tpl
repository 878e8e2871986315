{{/* The name of every object. Unlike a release's, a Service's has no dot and no leading digit. */}}
{{- define "snug.name" -}}
{{- $name := replace "." "-" .Release.Name }}
{{- if regexMatch "^[0-9]" $name }}snug-{{ $name }}
{{- else if contains "snug" $name }}{{ $name }}
{{- else }}{{ $name }}-snug
{{- end }}
{{- end }}

{{- define "snug.selector" -}}
app.kubernetes.io/name: snug
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "snug.labels" -}}
{{ include "snug.selector" . }}
app.kubernetes.io/component: recommender
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "snug.metadata" -}}
name: {{ include "snug.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "snug.labels" . | nindent 2 }}
{{- end }}

{{/* Takes root, and any more labels. Those of monitoring.labels win, since they are selected by. */}}
{{- define "snug.monitoringMetadata" -}}
{{- $metadata := include "snug.metadata" .root | fromYaml }}
{{- range list .labels .root.Values.monitoring.labels }}
{{- range $key, $value := . }}{{ $_ := set $metadata.labels $key $value }}{{ end }}
{{- end }}
{{- toYaml $metadata }}
{{- end }}

{{/*
vpa-recommender-lease[-RECOMMENDER][.NAMESPACE], so that releases share a Lease only if they serve
the same VPAs. A recommender's name that could not stand there is replaced by its hash.
*/}}
{{- define "snug.leaseName" -}}
{{- $name := "vpa-recommender-lease" }}
{{- with .Values.recommenderName }}
{{- if ne . "default" }}
{{- $plain := regexMatch "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$" . }}
{{- $name = printf "%s-%s" $name (ternary . (sha256sum . | trunc 16) $plain) }}
{{- end }}
{{- end }}
{{- .Values.lease.name | default (list $name .Values.watchNamespace | compact | join ".") }}
{{- end }}

{{- define "snug.leaseNamespace" -}}
{{ .Values.lease.namespace | default .Release.Namespace }}
{{- end }}

{{- define "snug.replicas" -}}
{{ ternary (min 1 .Values.replicas) .Values.replicas .Values.shadow | int }}
{{- end }}

{{/* A role, unless empty, and its binding. Takes root, scope, suffix, and any namespace. */}}
{{- define "snug.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- /* Outside the release's namespace, two releases may have one name. */}}
{{- $name := printf "%s:%s%s" (include "snug.name" .root) .root.Release.Namespace .suffix }}
{{- $metadata := dict "name" $name "labels" (include "snug.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
{{- if $rules := include "snug.rules" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- trim $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "snug.name" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
{{- end }}
