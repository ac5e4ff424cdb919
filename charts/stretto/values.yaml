# docs/install.md describes these. A value that is not here is refused.

# The operator's image. Worker pods copy their agent from it too.
image:
  repository: stretto
  tag: ""  # empty: the chart's appVersion
  digest: ""  # sha256:..., which then takes the tag's place
  pullPolicy: IfNotPresent
imagePullSecrets: []  # [{name: ...}], for the operator's pods

# WorkerPool specs by name; see docs/pools.md.
#   onprem:
#     site: OnPrem
#     nodeSelector: {node-pool: hpc}
#     worker: {cpu: 30, memory: 110Gi}
#     maxWorkers: 12
pools: {}

# Who may read the pools. They belong to no namespace, so a RoleBinding to view or edit does not
# cover them, and the `stretto` command needs them.
poolReaders:
  - {kind: Group, name: "system:authenticated"}

# The namespaces that the operator serves, and has rights in. They must exist. Empty: all.
namespaces: []

# One acts, and the others stand by. More than one brings a PodDisruptionBudget and spreading.
replicas: 1

resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 2Gi}

probes:
  startup: {periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 150}
  readiness: {periodSeconds: 5, timeoutSeconds: 10, failureThreshold: 6}
  liveness: {periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}

dispatch:
  port: 7400
  # The HOST:PORT that workers dial. Empty: the Service. Running workers keep the one they got.
  advertiseAddress: ""

metrics:
  port: 7401

logFormat: text  # or json

# Where the operator reads the pools' signals. The Secrets and ConfigMap are in its namespace.
prometheus:
  url: ""  # empty: no signal is read
  token: {secret: "", key: token}
  ca: {secret: "", configMap: "", key: ca.crt}
  headers: {}  # {X-Scope-OrgID: hpc}. They show in the pod's arguments.
  signalInterval: 15s

# How Prometheus and Grafana watch the operator; see docs/monitoring.md.
monitoring:
  scrapeAnnotations: true  # prometheus.io/scrape on its pods, unless there is a ServiceMonitor
  # These two need the Prometheus operator, and the labels by which your Prometheus picks them.
  serviceMonitor:
    enabled: false
    interval: 15s  # empty: Prometheus's own
    labels: {}
  rules:
    enabled: false
    labels: {}
  # ConfigMaps for Grafana's sidecar.
  dashboards:
    enabled: true
    namespace: ""  # empty: the release's
    labels: {grafana_dashboard: "1"}
    annotations: {}

networkPolicy:
  enabled: true
  # Who may reach the metrics port, as a NetworkPolicy's peers. Empty: no pod.
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Where workers accept connections only from gangs, besides in `namespaces`. They must exist.
  workerNamespaces: []

crds:
  install: true  # false: you apply crds/ yourself, before each install and upgrade

lease:
  # false: the operator creates its Lease, and so may create Leases in its own namespace.
  install: true

# The operator's pods. Set `runAsUser` to null where the cluster assigns one, as OpenShift does.
runAsUser: 65532
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}

test:
  timeoutSeconds: 60  # how long `helm test` tries to reach the leader
