{{- $name := include "reach.name" . }}
# Clients reach any ready hub here.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "reach.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "reach.selector" . | nindent 4 }}
  ports:
    - {name: api, port: {{ .Values.service.port }}, targetPort: api, protocol: TCP}
---
# Gives each pod its name. Hubs must find each other to become ready.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-hubs
  labels: {{- include "reach.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "reach.selector" . | nindent 4 }}
  ports:
    - {name: raft, port: 7000, targetPort: raft, protocol: TCP}
    - {name: metrics, port: 9090, targetPort: metrics, protocol: TCP}
{{- range $hub := .Values.hubs }}
{{- if $hub.host }}
---
# The hub's host leads here. Raft and metrics stay inside the cluster.
apiVersion: v1
kind: Service
metadata:
  name: reach-{{ $hub.node }}-external
  labels: {{- include "reach.labels" $ | nindent 4 }}
  {{- with $.Values.external.annotations }}
  annotations:
    {{- range $key, $value := . }}
    {{ $key | quote }}: {{ tpl $value (merge (dict "hub" $hub) $) | quote }}
    {{- end }}
  {{- end }}
spec:
  type: {{ $.Values.external.type }}
  publishNotReadyAddresses: true
  {{- if eq $.Values.external.type "LoadBalancer" }}
  loadBalancerSourceRanges: {{ toJson $.Values.external.sourceRanges }}
  {{- if regexMatch "^[0-9.]+$|:" $hub.host }}
  loadBalancerIP: {{ $hub.host | quote }}
  {{- end }}
  {{- end }}
  selector:
    statefulset.kubernetes.io/pod-name: reach-{{ $hub.node }}
  ports:
    - {name: api, port: {{ $hub.api }}, targetPort: api, protocol: TCP}
    - {name: gossip-tcp, port: {{ $hub.gossip }}, targetPort: gossip-tcp, protocol: TCP}
    - {name: gossip-udp, port: {{ $hub.gossip }}, targetPort: gossip-udp, protocol: UDP}
    - {name: quic, port: {{ $hub.quic }}, targetPort: quic, protocol: UDP}
{{- end }}
{{- end }}
