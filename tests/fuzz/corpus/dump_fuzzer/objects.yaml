apiVersion: v1
kind: Node
metadata:
  name: a
status:
  allocatable:
    cpu: "4"
    memory: 8Gi
    pods: "110"
  conditions:
  - status: "True"
    type: Ready
---
apiVersion: v1
kind: Pod
metadata:
  name: p
  namespace: shop
spec:
  nodeName: a
  containers:
  - name: app
    resources:
      requests:
        cpu: 500m
