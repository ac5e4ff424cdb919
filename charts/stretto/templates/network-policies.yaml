{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "stretto.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "stretto.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "stretto.operator" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ int .Values.dispatch.port }}}]
      from:
        - podSelector:
            matchExpressions: [{key: stretto.dev/stage-uid, operator: Exists}]
          {{- with .Values.namespaces }}
          namespaceSelector:
            matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}]
          {{- else }}
          namespaceSelector: {}
          {{- end }}
        - podSelector:
            matchLabels:
              {{- include "stretto.test" . | nindent 14 }}
    {{- /* A rule with no peers would admit everybody. */}}
    {{- with .Values.networkPolicy.metricsFrom }}
    - ports: [{port: {{ int $.Values.metrics.port }}}]
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
{{- range concat .Values.namespaces .Values.networkPolicy.workerNamespaces | uniq }}
---
# Workers only dial out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "stretto.name" $ }}-workers
  namespace: {{ quote . }}
  labels:
    {{- include "stretto.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchExpressions: [{key: stretto.dev/stage-uid, operator: Exists}]
  policyTypes: [Ingress]
---
# But those whose members span workers talk to each other, on ports that MPI picks.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "stretto.name" $ }}-gangs
  namespace: {{ quote . }}
  labels:
    {{- include "stretto.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchExpressions: [{key: stretto.dev/gang, operator: Exists}]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: stretto.dev/gang, operator: Exists}]
{{- end }}
{{- end }}
