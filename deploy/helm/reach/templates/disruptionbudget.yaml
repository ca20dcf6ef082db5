apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "reach.name" . }}
  labels: {{- include "reach.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "reach.selector" . | nindent 6 }}
