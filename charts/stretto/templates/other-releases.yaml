{{- /*
Two operators in one namespace would delete each other's workers. The later one stops when it finds
out; this says so before it starts. `helm template` looks nothing up, and so checks nothing.
*/}}
{{- range $other := (lookup "apps/v1" "Deployment" "" "").items }}
{{- $labels := $other.spec.selector.matchLabels | default dict }}
{{- $release := get $labels "app.kubernetes.io/instance" }}
{{- $operator := and (eq (get $labels "app.kubernetes.io/name") "stretto") (eq (get $labels "app.kubernetes.io/component") "operator") }}
{{- $ours := and (eq $release $.Release.Name) (eq $other.metadata.namespace $.Release.Namespace) }}
{{- if and $operator (not $ours) (int $.Values.replicas) $other.spec.replicas (not $other.metadata.deletionTimestamp) }}
{{- $theirs := list }}
{{- range (first $other.spec.template.spec.containers).args }}
{{- if hasPrefix "--watch-namespace=" . }}{{ $theirs = append $theirs (trimPrefix "--watch-namespace=" .) }}{{ end }}
{{- end }}
{{- $both := list }}
{{- range $.Values.namespaces | default $theirs | default (list "every namespace") }}
{{- if or (not $theirs) (has . $theirs) }}{{ $both = append $both . }}{{ end }}
{{- end }}
{{- if $both }}
{{- fail (printf "The release %s in %s already serves %s. Give each release namespaces of its own, with the value `namespaces`." $release $other.metadata.namespace (join ", " $both)) }}
{{- end }}
{{- end }}
{{- end }}
