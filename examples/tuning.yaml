# Stretto picks the solver, the preconditioner and the ranks. `stretto report tuned` shows how.
# On the local cluster, start with: stretto cluster up --reservoir
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata:
  name: two-cores
spec:
  site: OnPrem
  nodeSelector: {node-pool: two-cores}
  worker: {cpu: 2, memory: 2Gi}
  maxWorkers: 1
  startupTime: 2s
---
apiVersion: stretto.dev/v1alpha1
kind: EnsembleStage
metadata:
  name: tuned
spec:
  members:
    count: 32
  template:
    # The local cluster ignores the image. Elsewhere, name one that has the command and mpiexec.
    image: stretto-reservoir
    command: [reservoir, --steps, "200", --ksp, "{{ ksp }}", --pc, "{{ pc }}"]
    mpi: {}
  benchmark: {fraction: 0.05}
  tuning:
    options:
      ksp: [gmres, cg, bicg]
      pc: [bjacobi, none]
    cores: [1, 2]
  pools: [two-cores]
  deadline: 10m
