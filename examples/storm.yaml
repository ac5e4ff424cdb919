# It cannot wait for the sweep of urgency.yaml, so it takes that one's workers.
apiVersion: stretto.dev/v1alpha1
kind: EnsembleStage
metadata:
  name: storm
spec:
  members: {count: 4}
  template: {image: "debian:stable-slim", command: [sleep, "5"]}
  pools: [shared]
  deadline: 1m
  urgency: Critical
