# The stage that docs/commands.md shows. Its second member fails.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: results}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: stretto.dev/v1alpha1
kind: EnsembleStage
metadata: {name: sweep}
spec:
  members: {grid: {perm: [50, -1, 200]}}
  inputs: [{local: deck}]
  template: {image: any, command: [sh, simulate.sh, "{{ perm }}"]}
  outputs: [oil.csv]
  store: {volume: {claimName: results}}
