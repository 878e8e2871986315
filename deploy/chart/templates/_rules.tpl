{{/* For the namespaces that are served. */}}
{{- define "snug.workloadRules" }}
- apiGroups: [""]
  resources: [pods, events, replicationcontrollers]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [deployments, replicasets, statefulsets, daemonsets]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs, cronjobs]
  verbs: [list, watch]
- apiGroups: ["*"]
  resources: ["*/scale"]
  verbs: [get]
{{- with list .Values.externalMetrics.cpu .Values.externalMetrics.memory | compact }}
- apiGroups: [external.metrics.k8s.io]
  resources: {{ toJson . | lower }}
  verbs: [list]
{{- else }}
- apiGroups: [metrics.k8s.io]
  resources: [pods]
  verbs: [list]
{{- end }}
- apiGroups: [autoscaling.k8s.io]
  resources: [verticalpodautoscalers]
  verbs: [get, list, watch]
{{- if not .Values.shadow }}
- apiGroups: [autoscaling.k8s.io]
  resources: [verticalpodautoscalers/status]
  verbs: [patch]
{{- if .Values.events }}
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}
{{- end }}
{{- if ne .Values.history.source "prometheus" }}
- apiGroups: [autoscaling.k8s.io]
  resources: [verticalpodautoscalercheckpoints]
  verbs: [get, list, watch{{ if not .Values.shadow }}, create, patch, delete{{ end }}]
{{- end }}
{{- end }}

{{/* Cluster-wide, whatever is served. */}}
{{- define "snug.clusterRules" }}
{{- if or .Values.capacity.fitNodes .Values.capacity.metrics }}
- apiGroups: [""]
  resources: [nodes, pods]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [replicasets, daemonsets]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch]
- apiGroups: [machine.openshift.io]
  resources: [machinesets]
  verbs: [list, watch]
- apiGroups: [autoscaling.openshift.io]
  resources: [machineautoscalers]
  verbs: [list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinesets, machinedeployments]
  verbs: [list, watch]
{{- end }}
{{- if .Values.capacity.fitNodes }}
- apiGroups: [""]
  resources: [limitranges]
  verbs: [list, watch]
{{- end }}
{{- if .Values.capacity.metrics }}
- apiGroups: [""]
  resources: [events, replicationcontrollers]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cluster-autoscaler-status]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [autoscaling.k8s.io]
  resources: [verticalpodautoscalers]
  verbs: [list, watch]
- apiGroups: [autoscaling.openshift.io]
  resources: [clusterautoscalers]
  verbs: [list, watch]
{{- end }}
{{- if and .Values.capacity.syncMachineSets (not .Values.shadow) }}
- apiGroups: [machine.openshift.io]
  resources: [machinesets]
  verbs: [list, watch, patch]
{{- end }}
{{- if and .Values.grpc.enabled .Values.grpc.tokenAuth }}
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- end }}
{{- end }}

{{- define "snug.leaseRules" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "snug.leaseName" . | quote }}]
  verbs: [get, update]
{{- end }}
