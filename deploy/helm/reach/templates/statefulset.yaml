{{- $name := include "reach.name" . }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "reach.labels" . | nindent 4 }}
spec:
  serviceName: {{ $name }}-hubs
  replicas: {{ len .Values.hubs }}
  ordinals: {start: 1}
  # No hub is ready before its siblings are up, so none may wait for another.
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels: {{- include "reach.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "reach.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ toJson .Values.config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 30 }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        # Otherwise each start would open the keys to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        {{- $siblings := dict "matchLabels" (include "reach.selector" . | fromYaml) | toJson }}
        podAntiAffinity:
          {{- if eq .Values.antiAffinity "required" }}
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {{ $siblings }}}
          {{- end }}
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
            - weight: 100
              podAffinityTerm: {topologyKey: {{ . }}, labelSelector: {{ $siblings }}}
            {{- end }}
      initContainers:
        # A hub renews its keys, so they live on its volume. Only this container sees a Secret, and only this hub's.
        - name: keys
          {{- include "reach.container" . | nindent 10 }}
          args: [install-keys, --from, /run/keys, --to, /var/lib/reach/keys]
          volumeMounts:
            - {name: state, mountPath: /var/lib/reach}
            - {name: secrets, mountPath: /run/keys, subPathExpr: $(POD_NAME), readOnly: true}
      containers:
        - name: hub
          {{- include "reach.container" . | nindent 10 }}
          args: [hub, --config, /etc/reach/$(POD_NAME).yaml]
          ports:
            - {name: api, containerPort: 8080, protocol: TCP}
            - {name: raft, containerPort: 7000, protocol: TCP}
            - {name: gossip-tcp, containerPort: 7946, protocol: TCP}
            - {name: gossip-udp, containerPort: 7946, protocol: UDP}
            - {name: quic, containerPort: 7443, protocol: UDP}
            - {name: metrics, containerPort: 9090, protocol: TCP}
          # A hub that waits for a majority is unready, but a restart would not help it.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          volumeMounts:
            - {name: state, mountPath: /var/lib/reach}
            - {name: config, mountPath: /etc/reach, readOnly: true}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: secrets
          projected:
            defaultMode: 288 # 0440
            sources:
              {{- range $hub := .Values.hubs }}
              - secret:
                  name: reach-{{ $hub.node }}-keys
                  items:
                    {{- range list "ca.pem" "cert.pem" "key.pem" "authority.pem" "authority-key.pem" "region.key" "gossip.key" }}
                    - {key: {{ . }}, path: reach-{{ $hub.node }}/{{ . }}}
                    {{- end }}
              {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.storage.size | quote }}}
