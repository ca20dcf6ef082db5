{{- $name := include "reach.name" . }}
{{- if and .Values.namespace (ne .Values.namespace .Release.Namespace) }}
{{- fail (printf "the keys of %s were made for the namespace %s; pass --namespace %s" .Values.region .Values.namespace .Values.namespace) }}
{{- end }}
{{- range list "version" "node" "region" "data_dir" "keys_dir" "drain_timeout" "api" "raft" "gossip" "quic" "metrics" "members" "join" "seeds" }}
{{- if hasKey $.Values.config . }}{{ fail (printf "the chart sets config.%s itself; leave it out (drainSeconds sets drain_timeout)" .) }}{{ end }}
{{- end }}
{{- /* In full, a pod's own name is in its /etc/hosts: right from the start, whatever DNS has cached. */}}
{{- $domain := printf "%s-hubs.%s.svc.%s" $name .Release.Namespace .Values.clusterDomain }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "reach.labels" . | nindent 4 }}
data:
  {{- range $hub := .Values.hubs }}
  {{- $pod := printf "reach-%s.%s" $hub.node $domain }}
  {{- $host := $hub.host | default $pod }}
  {{- if contains ":" $host }}{{ $host = printf "[%s]" $host }}{{ end }}
  reach-{{ $hub.node }}.yaml: |
    version: 1
    node: {{ $hub.node | quote }}
    region: {{ $.Values.region | quote }}
    data_dir: /var/lib/reach/data
    keys_dir: /var/lib/reach/keys
    drain_timeout: {{ int $.Values.drainSeconds }}s
    api: {advertise: "{{ $host }}:{{ $hub.api }}"}
    raft: {advertise: "{{ $pod }}:7000"}
    gossip: {advertise: "{{ $host }}:{{ $hub.gossip }}"}
    quic: {advertise: "{{ $host }}:{{ $hub.quic }}"}
    metrics: {listen: ":9090"}
    join: {{ $hub.join | default false }}
    members:
      {{- range $.Values.hubs }}
      {{- if ternary (ne .node $hub.node) (not .join) ($hub.join | default false) }}
      - {node: {{ .node | quote }}, raft: "reach-{{ .node }}.{{ $domain }}:7000"}
      {{- end }}
      {{- end }}
    seeds: {{ toJson $.Values.seeds }}
    {{- range $key, $value := $.Values.config }}
    {{ $key }}: {{ toJson $value }}
    {{- end }}
  {{- end }}
