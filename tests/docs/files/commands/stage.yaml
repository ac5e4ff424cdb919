# It has the two mistakes that docs/commands.md shows.
apiVersion: stretto.dev/v1alpha1
kind: EnsembleStage
metadata:
  name: wrong
spec:
  members: {count: 1}
  template:
    image: any
    command: [sleep, 20]
  dealine: 1h
