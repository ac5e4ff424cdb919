{{- /* A cluster has one, whatever the number of releases, so it goes with the CRDs. */}}
{{- if .Values.crds.install }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: stretto-placeholder
  labels:
    {{- include "stretto.labels" . | nindent 4 }}
# The lowest for which Cluster Autoscaler still adds a node.
value: -10
preemptionPolicy: Never
description: Pods that hold nodes ready for Stretto's workers, and that any other pod displaces.
{{- end }}
