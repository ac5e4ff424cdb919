# The smallest useful stage. It is 2 minutes of work, so with pools.yaml it needs the cloud.
apiVersion: stretto.dev/v1alpha1
kind: EnsembleStage
metadata:
  name: sleep
spec:
  members: {count: 60}
  template:
    image: debian:stable-slim
    command: [sleep, "2"]
  deadline: 1m
