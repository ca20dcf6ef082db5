# `reach init --helm` writes these five to a values.yaml for each region.
region: ""
namespace: ""
clusterDomain: cluster.local
hubs: []
seeds: []

# Built from deploy/Dockerfile, and pushed to where the cluster can pull it.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# Further keys of hub.yaml, such as log_level or limits. A change restarts the hubs, one at a time.
config: {}

# drain_timeout. A pod has 30 seconds more to stop.
drainSeconds: 300

resources:
  requests: {cpu: 500m, memory: 256Mi}
  limits: {memory: 1Gi}

# Each hub's keys, Raft log and audit log. The audit log alone takes up to 10 GiB.
storage:
  size: 20Gi
  className: ""

# required: never two hubs on one node. preferred: for a cluster with fewer nodes than hubs.
antiAffinity: required

# The one address for clients.
service:
  type: ClusterIP
  port: 8080
  annotations: {}

# A Service for each hub that was given a host, by which other clusters reach it.
# Annotations are templates, in which .hub.node and .hub.host are that hub's.
external:
  type: LoadBalancer
  annotations: {}
  sourceRanges: []

podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []

# For the hub's container, such as the files of public_certificate.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
