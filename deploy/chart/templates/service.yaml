apiVersion: v1
kind: Service
metadata:
  {{- include "snug.metadata" . | nindent 2 }}
spec:
  # Its name resolves to every replica, since each is scraped and only the leader serves gRPC.
  clusterIP: None
  selector:
    {{- include "snug.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8942
      targetPort: metrics
    {{- if and .Values.grpc.enabled .Values.grpc.tlsSecret }}
    - name: grpc
      port: 8943
      targetPort: grpc
      appProtocol: grpc
    {{- end }}
