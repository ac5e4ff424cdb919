# A member that counts to 60, and goes on from where it was if its worker is lost. For pools.yaml.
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
  name: count
spec:
  members: {count: 1}
  store:
    volume: {claimName: results}
  template:
    image: debian:stable-slim
    command:
      - sh
      - -c
      - |
        cd "$STRETTO_CHECKPOINT"
        step=$(cat step 2>/dev/null || echo 0)
        echo "Starting from $step."
        while [ "$step" -lt 60 ]; do
          sleep 1
          step=$((step + 1))
          echo "$step" > step.tmp && mv step.tmp step
        done
        echo "Counted to $step."
