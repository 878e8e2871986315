apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "snug.metadata" . | nindent 2 }}
---
{{ include "snug.grant" (dict "root" . "suffix" "" "namespace" .Values.watchNamespace "rules" (include "snug.workloadRules" .)) }}
{{- if not .Values.shadow }}
---
{{ include "snug.grant" (dict "root" . "suffix" ":lease" "namespace" (include "snug.leaseNamespace" .) "rules" (include "snug.leaseRules" .)) }}
{{- end }}
{{- with include "snug.clusterRules" . }}
---
{{ include "snug.grant" (dict "root" $ "suffix" ":cluster" "rules" .) }}
{{- end }}
