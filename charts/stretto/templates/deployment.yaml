{{- $name := include "stretto.name" . }}
{{- if eq (int .Values.dispatch.port) (int .Values.metrics.port) }}
{{- fail "dispatch.port and metrics.port are the same. Give each a port of its own." }}
{{- end }}
{{- $prometheus := .Values.prometheus | default dict }}
{{- $files := include "stretto.prometheusFiles" $prometheus | fromYamlArray }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "stretto.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  # The new pod stands by before the old one goes, so a bad image never stops a working operator.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "stretto.operator" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "stretto.operator" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with merge (dict) (.Values.podAnnotations | default dict) (include "stretto.scrapeAnnotations" . | fromYaml) }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: true
      {{- include "stretto.pod" . | nindent 6 }}
      {{- if gt (int .Values.replicas) 1 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "stretto.operator" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: operator
          {{- include "stretto.container" . | nindent 10 }}
          command: [stretto, operator]
          args:
            - "--dispatch-address=[$(POD_IP)]:{{ int .Values.dispatch.port }}"
            - "--metrics-address=[$(POD_IP)]:{{ int .Values.metrics.port }}"
            - "--advertise-address={{ include "stretto.advertised" . }}"
            - "--agent-image={{ include "stretto.image" . }}"
            - --service-account-dir=/var/run/secrets/kubernetes.io/serviceaccount
            - --own-namespace={{ .Release.Namespace }}
            - --pod-name=$(POD_NAME)
            - --lease={{ $name }}
            - --tls-secret={{ $name }}-tls
            {{- range .Values.namespaces }}
            - --watch-namespace={{ . }}
            {{- end }}
            {{- with .Values.logFormat }}
            - --log-format={{ . }}
            {{- end }}
            {{- /* Kubernetes would expand $(NAME) in an argument. */}}
            {{- range include "stretto.prometheusFlags" $prometheus | fromYamlArray }}
            - {{ replace "$" "$$" . | toJson }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: TMPDIR
              value: /scratch
          ports:
            - {name: dispatch, containerPort: {{ int .Values.dispatch.port }}}
            - {name: metrics, containerPort: {{ int .Values.metrics.port }}}
          {{- range $probe, $path := dict "startup" "/healthz" "liveness" "/healthz" "readiness" "/readyz" }}
          {{ $probe }}Probe:
            httpGet: {path: {{ $path }}, port: metrics}
            {{- with get $.Values.probes $probe }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          resources:
            {{- toYaml (.Values.resources | default dict) | nindent 12 }}
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
            {{- if $files }}
            - {name: prometheus, mountPath: /prometheus, readOnly: true}
            {{- end }}
      volumes:
        # In memory, so that a private key never reaches the node's disk.
        - name: scratch
          emptyDir: {medium: Memory}
        {{- with $files }}
        - name: prometheus
          projected:
            sources:
              {{- toYaml . | nindent 14 }}
        {{- end }}
