{{- $name := include "stretto.name" . }}
{{- $monitoring := .Values.monitoring | default dict }}
{{- if dig "serviceMonitor" "enabled" false $monitoring }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "stretto.labelsWith" (list . $monitoring.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: stretto
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      # Or `namespace` would be the operator's, and no longer the stage's.
      honorLabels: true
      {{- with $monitoring.serviceMonitor.interval }}
      interval: {{ . }}
      {{- end }}
{{- end }}
{{- if dig "rules" "enabled" false $monitoring }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "stretto.labelsWith" (list . $monitoring.rules.labels) | nindent 4 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if dig "dashboards" "enabled" false $monitoring }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard-{{ base $path | trimPrefix "stretto-" | trimSuffix ".json" }}
  namespace: {{ $monitoring.dashboards.namespace | default $.Release.Namespace | quote }}
  labels:
    {{- include "stretto.labelsWith" (list $ ($monitoring.dashboards.labels | default (dict "grafana_dashboard" "1"))) | nindent 4 }}
  {{- with $monitoring.dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{ base $path }}: {{ $.Files.Get $path | fromJson | toJson | toJson }}
{{- end }}
{{- end }}
