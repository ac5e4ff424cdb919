# Two pools, as an administrator writes them. They work on the local cluster as they are; on any
# other, give them the labels and the sizes of its nodes.
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata:
  name: onprem
spec:
  site: OnPrem
  nodeSelector: {node-pool: onprem}
  worker: {cpu: 1, memory: 1Gi}
  maxWorkers: 1
  startupTime: 2s
---
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata:
  name: cloud
spec:
  site: Cloud
  nodeSelector: {node-pool: cloud}
  worker: {cpu: 1, memory: 1Gi}
  maxWorkers: 4
  startupTime: 5s
  price: {perWorkerHour: 0.68, billingIncrement: 1s, minimumBilled: 60s}
