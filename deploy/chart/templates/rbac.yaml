apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "snug.metadata" . | nindent 2 }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- include "snug.grant" (dict "root" . "scope" "served" "suffix" "" "namespace" .Values.watchNamespace) }}
{{- include "snug.grant" (dict "root" . "scope" "lease" "suffix" ":lease" "namespace" (include "snug.leaseNamespace" .)) }}
{{- include "snug.grant" (dict "root" . "scope" "cluster" "suffix" ":cluster") }}
