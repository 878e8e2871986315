image:
  # Where you pushed the image. The default is a placeholder that no registry answers to.
  repository: registry.example/snug
  tag: "" # the chart's appVersion
  digest: "" # sha256:...; takes the place of the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Serve the VPAs whose spec.recommenders has this name. "default" also serves those that name none.
recommenderName: default
# Serve only this namespace, with a Role in place of a ClusterRole.
watchNamespace: ""
# Or serve all but these.
ignoredNamespaces: []

# For VPAs without the annotations snug/policy and snug/risk.
policy: classic # or adaptive
risk: balanced # or low, high
# Size workloads together with their HPAs; see docs/hpa.md.
withHpas: false
# Cap recommendations so that ResourceQuotas admit every resized pod.
fitQuotas: false

# A trial beside another recommender: one replica that only reads.
shadow: false

# One leads and the others stand by.
replicas: 2
lease:
  # By default upstream's, vpa-recommender-lease, with -recommenderName and .watchNamespace if set.
  name: ""
  namespace: "" # the release's

history:
  # checkpoints: history is kept in checkpoint objects.
  # seeded: so too, and a VPA that has none starts from Prometheus.
  # prometheus: history is loaded from Prometheus at each start; checkpoints are not used.
  source: checkpoints
  prometheusAddress: ""
  # Poll that address for CPU throttling and page cache, for the adaptive policy's guards.
  liveSignals: false

# Name either metric to read usage from external.metrics.k8s.io instead of metrics-server.
externalMetrics:
  cpu: ""
  memory: ""

# Say in Events on a VPA why its target changed.
events: true

grpc:
  # On port 8943. Without tlsSecret it listens on loopback, for kubectl port-forward.
  enabled: false
  # A Secret with tls.crt and tls.key. It needs one or both of the two values below.
  tlsSecret: ""
  # Accept Kubernetes tokens, for the namespaces in which they may read VPAs.
  tokenAuth: false
  # A Secret with ca.crt. Callers whose certificates it signed get full access.
  clientCaSecret: ""

# These read the whole cluster, whatever watchNamespace is.
capacity:
  # Cap recommendations to what a node and the namespace's LimitRange can hold.
  fitNodes: false
  # Export the snug_capacity_* metrics.
  metrics: false
  # On OpenShift, keep the scale-from-zero annotations of MachineSets in step.
  syncMachineSets: false

crds:
  # For a cluster without VPA's CRDs. They stay when the release is uninstalled.
  install: false

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # For all three, so that your Prometheus selects them.
  labels: {}

# Any other flag of `snug serve --help`, with its value: --recommendation-margin-fraction=0.2.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# By docs/performance.md, the requests cover about 15,000 VPAs with 90,000 containers, and the limit
# covers the largest cluster that Kubernetes supports.
resources:
  requests:
    cpu: 25m
    memory: 128Mi
  limits:
    memory: 1Gi

podSecurityContext:
  runAsNonRoot: true
  # On OpenShift set these two to null, so that the project's own ids are assigned.
  runAsUser: 65534
  runAsGroup: 65534
  seccompProfile:
    type: RuntimeDefault

serviceAccount:
  # Such as eks.amazonaws.com/role-arn, for Amazon's Prometheus.
  annotations: {}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {} # by default, replicas prefer different nodes
