apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "leat.name" . }}
  labels: {{- include "leat.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "leat.selector" . | nindent 6 }}
