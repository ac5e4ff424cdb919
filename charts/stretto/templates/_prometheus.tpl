{{/* These values are read with `dig`: after `--reuse-values` an earlier release has none of them. */}}

{{/* The flags for reading signals, given the value `prometheus`. */}}
{{- define "stretto.prometheusFlags" -}}
{{- $flags := list -}}
{{- if dig "token" "secret" "" . }}{{ $flags = append $flags "--prometheus-token-file=/prometheus/token" }}{{ end -}}
{{- if or (dig "ca" "secret" "" .) (dig "ca" "configMap" "" .) }}{{ $flags = append $flags "--prometheus-ca-file=/prometheus/ca.crt" }}{{ end -}}
{{- range $name, $value := .headers }}{{ $flags = append $flags (printf "--prometheus-header=%s: %s" $name $value) }}{{ end -}}
{{- if .url -}}
{{- $flags = prepend $flags (printf "--prometheus-url=%s" .url) -}}
{{- with .signalInterval }}{{ $flags = append $flags (printf "--signal-interval=%s" .) }}{{ end -}}
{{- else if $flags -}}
{{- fail "prometheus.token, prometheus.ca and prometheus.headers need prometheus.url. Set it, or leave them out." -}}
{{- end -}}
{{- toJson $flags -}}
{{- end }}

{{/* The sources of the files that those flags name. */}}
{{- define "stretto.prometheusFiles" -}}
{{- if and (dig "ca" "secret" "" .) (dig "ca" "configMap" "" .) -}}
{{- fail "prometheus.ca names both a secret and a configMap. Keep one." -}}
{{- end }}
{{- with dig "token" "secret" "" . }}
- secret:
    name: {{ quote . }}
    items: [{key: {{ dig "token" "key" "token" $ | quote }}, path: token}]
{{- end }}
{{- range $kind := list "secret" "configMap" }}
{{- with dig "ca" $kind "" $ }}
- {{ $kind }}:
    name: {{ quote . }}
    items: [{key: {{ dig "ca" "key" "ca.crt" $ | quote }}, path: ca.crt}]
{{- end }}
{{- end }}
{{- end }}

{{/* Not beside a ServiceMonitor, or a Prometheus that follows both would count everything twice. */}}
{{- define "stretto.scrapeAnnotations" -}}
{{- $monitoring := .Values.monitoring | default dict -}}
{{- if and $monitoring.scrapeAnnotations (not (dig "serviceMonitor" "enabled" false $monitoring)) -}}
prometheus.io/scrape: "true"
prometheus.io/port: "{{ int .Values.metrics.port }}"
prometheus.io/path: /metrics
{{- end }}
{{- end }}

{{/* The chart's labels, and under them those by which an object is picked up. */}}
{{- define "stretto.labelsWith" -}}
{{- merge (include "stretto.labels" (first .) | fromYaml) (last . | default dict) | toYaml -}}
{{- end }}
