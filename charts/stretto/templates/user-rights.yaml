{{- /* Nobody here writes a Ledger or a status: they hold what has been spent. */}}
{{- $name := include "stretto.name" . }}
{{- $labels := include "stretto.labels" . | nindent 4 }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view
  labels: {{- $labels }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - {apiGroups: [stretto.dev], resources: [ensemblestages, ensembleworkflows, ledgers, workerpools], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-edit
  labels: {{- $labels }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [stretto.dev]
    resources: [ensemblestages, ensembleworkflows]
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-pool-reader
  labels: {{- $labels }}
rules:
  - {apiGroups: [stretto.dev], resources: [workerpools], verbs: [get, list, watch]}
{{- with .Values.poolReaders }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-pool-reader
  labels: {{- $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-pool-reader}
subjects: {{ toJson . }}
{{- end }}
