{{/* The name of every object. */}}
{{- define "snug.name" -}}
{{- ternary .Release.Name (printf "%s-snug" .Release.Name) (contains "snug" .Release.Name) -}}
{{- end }}

{{/* For objects outside the release's namespace, where two releases may have one name. */}}
{{- define "snug.globalName" -}}
{{ include "snug.name" . }}:{{ .Release.Namespace }}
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

{{/* The fields of metadata. It ends within the labels, so that more can follow. */}}
{{- define "snug.metadata" -}}
name: {{ include "snug.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "snug.labels" . | nindent 2 }}
{{- end }}

{{- define "snug.monitoringMetadata" -}}
{{ include "snug.metadata" . }}
{{- with .Values.monitoring.labels }}
{{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Releases that serve the same VPAs share a Lease, and others do not. */}}
{{- define "snug.leaseName" -}}
{{- $parts := list "vpa-recommender-lease" }}
{{- if ne .Values.recommenderName "default" }}
{{- $parts = append $parts (regexReplaceAll "[^a-z0-9]+" (lower .Values.recommenderName) "-" | trimAll "-") }}
{{- end }}
{{- .Values.lease.name | default (append $parts .Values.watchNamespace | compact | join ".") }}
{{- end }}

{{- define "snug.leaseNamespace" -}}
{{ .Values.lease.namespace | default .Release.Namespace }}
{{- end }}

{{- define "snug.replicas" -}}
{{ ternary (min 1 .Values.replicas) .Values.replicas .Values.shadow }}
{{- end }}

{{/* A role and its binding. Takes root, suffix, rules, and a namespace unless cluster-wide. */}}
{{- define "snug.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $name := printf "%s%s" (include "snug.globalName" .root) .suffix }}
{{- $metadata := dict "name" $name "labels" (include "snug.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- trim .rules | nindent 2 }}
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
