# Speed, from node-exporter: virtual machines lose time to their neighbours, and count it as steal.
# Give the pool's node-exporter targets the label pool="onprem", or select them in another way.
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata:
  name: onprem
spec:
  site: OnPrem
  nodeSelector: {node-pool: onprem}
  worker: {cpu: 16, memory: 32Gi}
  maxWorkers: 8
  signals:
    # The share of the CPU time asked for that was given. Idle cores ask for none, and the floor of
    # one core keeps an idle pool's noise from counting as a slowdown.
    speed: |
      1 - sum(rate(node_cpu_seconds_total{pool="onprem", mode="steal"}[2m]))
        / clamp_min(sum(rate(node_cpu_seconds_total{pool="onprem", mode!~"idle|iowait"}[2m])), 1)
