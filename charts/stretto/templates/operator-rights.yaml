{{- $name := include "stretto.name" . }}
{{- $labels := include "stretto.labels" . | nindent 4 }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace) | toJson }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
automountServiceAccountToken: false
---
# What belongs to no namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-operator-cluster
  labels: {{- $labels }}
rules:
  - {apiGroups: [stretto.dev], resources: [workerpools], verbs: [list, watch]}
  - {apiGroups: [stretto.dev], resources: [workerpools/status], verbs: [patch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get]}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
    {{- with .Values.namespaces }}
    resourceNames: {{ toJson . }}
    {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-operator-cluster
  labels: {{- $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-operator-cluster}
subjects: {{ $subjects }}
---
# In the namespaces that it serves. Its owner references do not set blockOwnerDeletion, so it needs
# no right on ensemblestages/finalizers, even under OwnerReferencesPermissionEnforcement.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-operator-stages
  labels: {{- $labels }}
rules:
  - {apiGroups: [stretto.dev], resources: [ensemblestages], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [stretto.dev], resources: [ensembleworkflows], verbs: [get, list, watch, delete]}
  - {apiGroups: [stretto.dev], resources: [ensemblestages/status, ensembleworkflows/status], verbs: [patch]}
  - {apiGroups: [stretto.dev], resources: [ledgers], verbs: [get, list, create, update, patch, deletecollection]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [events], verbs: [list, create]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
{{- range .Values.namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if . }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ $name }}-operator-stages
  {{- with . }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-operator-stages}
subjects: {{ $subjects }}
{{- end }}
---
# In its own namespace: the leader's label, the Lease and the certificate.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, patch]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $name }}-tls], verbs: [get, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [get, update]}
  {{- if not .Values.lease.install }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-operator}
subjects: {{ $subjects }}
