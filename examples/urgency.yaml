# A pool on which any namespace may be urgent, and a sweep that fills it. Apply storm.yaml next.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: next-to-run
value: 1000
preemptionPolicy: Never
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: preempt
value: 2000
---
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata:
  name: shared
spec:
  site: OnPrem
  nodeSelector: {node-pool: shared}
  worker: {cpu: 1, memory: 1Gi}
  maxWorkers: 2
  startupTime: 2s
  urgency:
    High: {priorityClassName: next-to-run}
    Critical: {priorityClassName: preempt}
---
apiVersion: stretto.dev/v1alpha1
kind: EnsembleStage
metadata:
  name: sweep
spec:
  members: {count: 2}
  template: {image: "debian:stable-slim", command: [sleep, "120"]}
  pools: [shared]
