# Generated from deploy/chart by tools/manifests. Set the image before applying it.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: snug
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: snug
    app.kubernetes.io/instance: "snug"
    app.kubernetes.io/component: recommender
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: snug
      app.kubernetes.io/instance: "snug"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: snug
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: snug
    app.kubernetes.io/instance: "snug"
    app.kubernetes.io/component: recommender
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: recommender
    app.kubernetes.io/instance: snug
    app.kubernetes.io/name: snug
    app.kubernetes.io/version: 0.1.0
  name: snug:kube-system
rules:
  - apiGroups: [""]
    resources: ["events"]
    verbs: [create]
  - apiGroups: [""]
    resources: ["pods","events","replicationcontrollers"]
    verbs: [list, watch]
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
  - apiGroups: ["apps"]
    resources: ["deployments","statefulsets","daemonsets","replicasets"]
    verbs: [list, watch]
  - apiGroups: ["autoscaling.k8s.io"]
    resources: ["verticalpodautoscalercheckpoints"]
    verbs: [create, patch, delete]
  - apiGroups: ["autoscaling.k8s.io"]
    resources: ["verticalpodautoscalers"]
    verbs: [get]
  - apiGroups: ["autoscaling.k8s.io"]
    resources: ["verticalpodautoscalercheckpoints"]
    verbs: [get, list, watch]
  - apiGroups: ["autoscaling.k8s.io"]
    resources: ["verticalpodautoscalers"]
    verbs: [list, watch]
  - apiGroups: ["autoscaling.k8s.io"]
    resources: ["verticalpodautoscalers/status"]
    verbs: [patch]
  - apiGroups: ["batch"]
    resources: ["jobs","cronjobs"]
    verbs: [list, watch]
  - apiGroups: ["metrics.k8s.io"]
    resources: ["pods"]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: recommender
    app.kubernetes.io/instance: snug
    app.kubernetes.io/name: snug
    app.kubernetes.io/version: 0.1.0
  name: snug:kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: snug:kube-system
subjects:
  - kind: ServiceAccount
    name: snug
    namespace: "kube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: recommender
    app.kubernetes.io/instance: snug
    app.kubernetes.io/name: snug
    app.kubernetes.io/version: 0.1.0
  name: snug:kube-system:lease
  namespace: kube-system
rules:
  - apiGroups: ["coordination.k8s.io"]
    resources: ["leases"]
    resourceNames: ["vpa-recommender-lease"]
    verbs: [get, update]
  - apiGroups: ["coordination.k8s.io"]
    resources: ["leases"]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: recommender
    app.kubernetes.io/instance: snug
    app.kubernetes.io/name: snug
    app.kubernetes.io/version: 0.1.0
  name: snug:kube-system:lease
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: snug:kube-system:lease
subjects:
  - kind: ServiceAccount
    name: snug
    namespace: "kube-system"
---
apiVersion: v1
kind: Service
metadata:
  name: snug
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: snug
    app.kubernetes.io/instance: "snug"
    app.kubernetes.io/component: recommender
    app.kubernetes.io/version: "0.1.0"
spec:
  # Its name resolves to every replica, since each is scraped and only the leader serves gRPC.
  clusterIP: None
  selector:
    app.kubernetes.io/name: snug
    app.kubernetes.io/instance: "snug"
  ports:
    - name: metrics
      port: 8942
      targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: snug
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: snug
    app.kubernetes.io/instance: "snug"
    app.kubernetes.io/component: recommender
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: snug
      app.kubernetes.io/instance: "snug"
  template:
    metadata:
      labels:
        app.kubernetes.io/component: recommender
        app.kubernetes.io/instance: snug
        app.kubernetes.io/name: snug
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: snug
      # Saving every history and releasing the Lease fit within this.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsGroup: 65534
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: recommender
          image: "registry.example/snug:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --recommender-name=default
            - --policy=classic
            - --risk=balanced
            - --leader-elect
            - --leader-elect-resource-name=vpa-recommender-lease
            - --leader-elect-resource-namespace=kube-system
          ports:
            - name: metrics
              containerPort: 8942
          livenessProbe:
            httpGet:
              path: /health-check
              port: metrics
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /health-check
              port: metrics
            timeoutSeconds: 5
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 25m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: snug
                    app.kubernetes.io/instance: "snug"
