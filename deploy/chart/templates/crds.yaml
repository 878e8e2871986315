{{- if .Values.crds.install }}
{{- /* Deleting a CRD would delete every VPA and all stored history. */}}
{{ regexReplaceAll "(?m)^  annotations:$" (.Files.Get "files/crds.yaml") "  annotations:\n    helm.sh/resource-policy: keep" }}
{{- end }}
