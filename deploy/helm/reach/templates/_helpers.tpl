{{/* Names follow the region, not the release: they are in the hubs' certificates and in other regions' seeds. */}}
{{- define "reach.name" -}}
reach-{{ required "no region; pass -f with the values.yaml that `reach init --helm` wrote" .Values.region }}
{{- end }}

{{- define "reach.selector" -}}
app.kubernetes.io/name: reach
app.kubernetes.io/instance: {{ include "reach.name" . }}
{{- end }}

{{- define "reach.labels" -}}
{{ include "reach.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* What both containers of a pod have. */}}
{{- define "reach.container" -}}
image: {{ required "no image; build deploy/Dockerfile, push it, and pass --set image=NAME:TAG" .Values.image | quote }}
imagePullPolicy: {{ .Values.imagePullPolicy }}
resources: {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
env:
  - name: POD_NAME
    valueFrom: {fieldRef: {fieldPath: metadata.name}}
  {{- with .Values.extraEnv }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}
