# Where clients begin, and where the dashboard is.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "leat.name" . }}
  labels: {{- include "leat.labels" . | nindent 4 }}
spec:
  selector: {{- include "leat.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 9003, targetPort: grpc}
    - {name: http, port: 9001, targetPort: http}
---
# A name for each pod. Nodes have to find each other before they are ready.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "leat.name" . }}-nodes
  labels: {{- include "leat.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "leat.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 9003, targetPort: grpc}
