# Reservoir simulations whose outputs are kept, with a cap on the cost.
# On the local cluster, start with: stretto cluster up --reservoir
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: results
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: stretto.dev/v1alpha1
kind: EnsembleStage
metadata:
  name: waterflood
spec:
  members:
    count: 128
    seed: 42
  template:
    # The local cluster ignores the image. Elsewhere, name one that has the command and mpiexec.
    image: stretto-reservoir
    command: [reservoir, --grid, 20x20x20, --steps, "20"]
    cores: 1
    memory: 512Mi
    mpi: {}
  outputs: [wells.csv, state.npz]
  store:
    volume: {claimName: results}
  deadline: 5m
  budget: 0.5
  retries: 1
