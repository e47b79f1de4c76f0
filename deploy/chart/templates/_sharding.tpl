{{/* Not empty if the controllers keep the NodeShards. Unless that is said, they do once a mode is set. */}}
{{- define "volcano-web.keepsShards" -}}
{{- $custom := .Values.custom }}
{{- $modes := without (list $custom.scheduler_sharding_mode $custom.agent_scheduler_sharding_mode) "none" | compact }}
{{- if or (eq (toString $custom.controller_enabled_controllers) "*") (and $modes (not $custom.controller_enabled_controllers)) }}yes{{ end }}
{{- end }}

{{/* The rest of a command line, as a list. Takes the root, the component's `name` and perhaps a `secondary`. */}}
{{- define "volcano-web.shardingArguments" -}}
{{- $values := .root.Values }}
{{- $custom := $values.custom }}
{{- $flags := list }}
{{- if and $values.secondarySchedulers (has (toString $custom.scheduler_sharding_mode) (list "<nil>" "none")) }}
  {{- fail "secondarySchedulers needs custom.scheduler_sharding_mode, or they would book the same nodes" }}
{{- else if and $values.secondarySchedulers (eq (toString $custom.agent_scheduler_sharding_mode) "none") }}
  {{- fail "with secondarySchedulers, custom.agent_scheduler_sharding_mode cannot be none" }}
{{- end }}
{{- $keys := list }}
{{- if .secondary }}
  {{- $flags = list "--secondary" }}
  {{- $keys = list "scheduler_sharding_mode" "agent_scheduler_name" }}
{{- else if eq .name "scheduler" }}
  {{- $keys = list "scheduler_sharding_mode" "scheduler_sharding_name" "agent_scheduler_name" "agent_scheduler_sharding_mode" "agent_scheduler_sharding_name" }}
{{- else if eq .name "projector" }}
  {{- $keys = list "agent_scheduler_name" }}
{{- else if has .name (list "web" "controllers" "webhooks") }}
  {{- range $values.secondarySchedulers }}{{ $flags = append $flags (print "--scheduler-name=" .) }}{{ end }}
  {{- if eq .name "webhooks" }}{{ $keys = list "agent_scheduler_name" }}{{ end }}
{{- end }}
{{- range $key := $keys }}
  {{- with get $custom $key }}{{ $flags = append $flags (printf "--%s=%s" (replace "_" "-" $key) .) }}{{ end }}
{{- end }}
{{- if and (eq .name "controllers") (include "volcano-web.keepsShards" .root) }}
  {{- $flags = append $flags (printf "--sharding-configmap=%s/%s" (include "volcano-web.home" .root) $values.configMaps.sharding) }}
{{- end }}
{{- toJson $flags }}
{{- end }}
