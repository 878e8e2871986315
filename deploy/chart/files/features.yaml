# Every feature of `snug serve` that needs permissions. The chart makes its roles from this table,
# `snug doctor` checks accounts against it, and tools/manifests copies it into docs/security.md.
#
#   flag     Turns the feature on. Without one, it is on by default.
#   unless   Flags that turn it off.
#   values   The chart's values for it. If all are `true`, the chart passes `flag`.
#   served, cluster, lease
#            Its needs in the served namespaces, cluster-wide, and in the Lease's namespace:
#     allow    VERB,... RESOURCE[.GROUP[/VERSION]]... With a version, doctor asks only if the
#              cluster serves that, which may be `any`. $METRICS stands for the external
#              metrics' names.
#     name     Limits it to the objects of this name. $LEASE stands for the Lease's.
#     error, warning
#              Doctor's severity, and the consequence of a refusal. With neither, it does not ask.

- served:
    - allow: list,watch verticalpodautoscalers.autoscaling.k8s.io pods
      error: it cannot start
    - allow: get verticalpodautoscalers.autoscaling.k8s.io
    - allow: list,watch events
      warning: evictions for memory are not counted
    - allow: list,watch deployments.apps statefulsets.apps daemonsets.apps
      error: VPAs that target this kind get no recommendation
    - allow: list,watch replicasets.apps jobs.batch cronjobs.batch replicationcontrollers
      warning: VPAs that target this kind get no recommendation
    - allow: get */scale.*
      warning: VPAs that target custom kinds may get nothing

- unless: [--use-external-metrics]
  values: [externalMetrics]
  served:
    - allow: list pods.metrics.k8s.io
      error: it gets no samples

- flag: --use-external-metrics
  values: [externalMetrics]
  served:
    - allow: list $METRICS.external.metrics.k8s.io
      error: it gets no samples

- unless: [--storage=prometheus]
  values: [history.source]
  served:
    - allow: get,list,watch verticalpodautoscalercheckpoints.autoscaling.k8s.io
      error: history does not survive a restart

- unless: [--storage=prometheus, --shadow]
  values: [history.source, shadow]
  served:
    - allow: create,patch,delete verticalpodautoscalercheckpoints.autoscaling.k8s.io
      error: history does not survive a restart
    - allow: get verticalpodautoscalers.autoscaling.k8s.io
      warning: the checkpoints of deleted VPAs stay

- unless: [--shadow]
  values: [shadow]
  served:
    - allow: patch verticalpodautoscalers/status.autoscaling.k8s.io
      error: it cannot publish

- unless: [--events=false, --shadow]
  values: [events, shadow]
  served:
    - allow: create events
      warning: it cannot explain changes in Events

- flag: --with-hpas
  values: [withHpas]
  served:
    - allow: list,watch horizontalpodautoscalers.autoscaling
      error: it cuts no request of any workload that could have an HPA

- flag: --fit-quotas
  values: [fitQuotas]
  served:
    - allow: list,watch resourcequotas
      error: targets may ask for pods that a quota refuses

- flag: --fit-nodes
  values: [capacity.fitNodes]
  cluster:
    - &nodes
      allow: list,watch nodes pods replicasets.apps jobs.batch daemonsets.apps
        machinesets.machine.openshift.io/v1beta1 machineautoscalers.autoscaling.openshift.io/v1beta1
        machinesets.cluster.x-k8s.io/any machinedeployments.cluster.x-k8s.io/any
      error: --fit-nodes or --capacity-metrics sees only part of the cluster
    - allow: list,watch limitranges
      error: --fit-nodes sees only part of the cluster

- flag: --capacity-metrics
  values: [capacity.metrics]
  cluster:
    - *nodes
    - allow: list,watch poddisruptionbudgets.policy verticalpodautoscalers.autoscaling.k8s.io/v1
        replicationcontrollers statefulsets.apps clusterautoscalers.autoscaling.openshift.io/v1
      error: --capacity-metrics sees only part of the cluster
    - allow: list,watch namespaces persistentvolumes persistentvolumeclaims csinodes.storage.k8s.io
        nodepools.karpenter.sh/any
      warning: --capacity-metrics leaves out volumes, namespace selectors or NodePools
    - allow: list,watch events
      warning: --capacity-metrics misses what the cluster autoscaler reports
    - allow: list,watch configmaps
      name: cluster-autoscaler-status
      warning: --capacity-metrics misses what the cluster autoscaler reports

- flag: --sync-machinesets
  unless: [--shadow]
  values: [capacity.syncMachineSets]
  cluster:
    - allow: list,watch,patch machinesets.machine.openshift.io
      error: --sync-machinesets repairs nothing

- flag: --grpc-token-auth
  values: [grpc.enabled, grpc.tokenAuth]
  cluster:
    - allow: create tokenreviews.authentication.k8s.io subjectaccessreviews.authorization.k8s.io
      error: gRPC calls with a token are refused

- flag: --leader-elect
  unless: [--shadow]
  lease:
    - allow: create leases.coordination.k8s.io
      error: it cannot lead
    - allow: get,update leases.coordination.k8s.io
      name: $LEASE
      error: it cannot lead
