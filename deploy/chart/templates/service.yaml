apiVersion: v1
kind: Service
metadata:
  {{- include "snug.metadata" . | nindent 2 }}
spec:
  # Its name resolves to every replica, so that a client can find the one that leads.
  clusterIP: None
  selector:
    {{- include "snug.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8942
      targetPort: metrics
