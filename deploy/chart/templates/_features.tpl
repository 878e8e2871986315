{{/* As YAML: the recommender's `args`, and the `features` of files/features.yaml that they turn on. */}}
{{- define "snug.enabled" }}
{{- $args := include "snug.settingArgs" . | trim | splitList "\n" }}
{{- $features := list }}
{{- range .Files.Get "files/features.yaml" | fromYamlArray }}
  {{- $chosen := not (empty .values) }}
  {{- range .values }}
    {{- $chosen = and $chosen (eq "true" (tpl (printf "{{ .Values.%s }}" .) $)) }}
  {{- end }}
  {{- $on := or (not .flag) $chosen (has .flag $args) }}
  {{- range .unless }}{{ $on = and $on (not (has . $args)) }}{{ end }}
  {{- if $on }}
    {{- $args = append $args .flag | compact | uniq }}
    {{- $features = append $features . }}
  {{- end }}
{{- end }}
{{- dict "args" $args "features" $features | toYaml }}
{{- end }}

{{/* A role's rules. Takes root, and a scope of files/features.yaml. */}}
{{- define "snug.rules" }}
{{- $metrics := values .root.Values.externalMetrics | compact | sortAlpha | toJson | lower | fromJsonArray }}
{{- /* Resources that differ in nothing else share a rule. */}}
{{- $resourcesByRule := dict }}
{{- range $feature := (include "snug.enabled" .root | fromYaml).features }}
  {{- range $need := index $feature $.scope }}
    {{- $words := splitList " " $need.allow }}
    {{- range rest $words }}
      {{- $parts := splitn "." 2 . }}
      {{- $rule := dict "group" (regexFind "^[^/]*" ($parts._1 | default "")) "verbs" (first $words) "name" $need.name | toJson }}
      {{- $resources := ternary $metrics (list $parts._0) (eq $parts._0 "$METRICS") }}
      {{- $_ := concat (get $resourcesByRule $rule | default list) $resources | uniq | set $resourcesByRule $rule }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range $key, $resources := $resourcesByRule }}
{{- $rule := fromJson $key }}
- apiGroups: [{{ quote $rule.group }}]
  resources: {{ toJson $resources }}
  {{- with $rule.name }}
  resourceNames: [{{ replace "$LEASE" (include "snug.leaseName" $.root) . | quote }}]
  {{- end }}
  verbs: [{{ replace "," ", " $rule.verbs }}]
{{- end }}
{{- end }}
