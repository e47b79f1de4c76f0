{{/* A component's command line. Takes the root, its `name` and its `prefix`. */}}
{{- define "volcano-web.arguments" -}}
{{- $values := .root.Values }}
{{- $home := include "volcano-web.home" .root -}}
- up
- --in-cluster
- --components={{ .name }}
- --host={{ $values.listenAddress }}
- --port=8000
{{- if has .name (list "web" "projector" "scheduler" "controllers" "webhooks") }}
- --scheduler-name={{ .secondary | default $values.custom.scheduler_name | default "volcano" }}
- --default-queue={{ $values.defaultQueue }}
{{- end }}
{{- if has .name (list "web" "projector" "scheduler") }}
- --gpu-model-label={{ $values.gpuModelLabel }}
{{- end }}
{{- if has .name (list "web" "projector" "scheduler" "webhooks") }}
- --scheduler-configmap={{ $home }}/{{ $values.configMaps.scheduler }}
{{- end }}
{{- if has .name (list "web" "hypernode") }}
- --controller-configmap={{ $home }}/{{ $values.configMaps.controller }}
{{- end }}
{{- if eq .name "scheduler" }}
- --advertise-host=$(POD_IP)
{{- end }}
{{- if eq .name "webhooks" }}
- --admission-configmap={{ $home }}/{{ $values.configMaps.admission }}
- --webhook-host={{ $values.listenAddress }}
- --webhook-port={{ int $values.basic.admission_port }}
- --trusted-user=system:serviceaccount:{{ $home }}:volcano-web-web
- --trusted-user=system:serviceaccount:{{ $home }}:volcano-web-controllers
{{- if eq (include "volcano-web.certificateSource" .root) "self" }}
- --tls-secret={{ $home }}/volcano-web-webhooks-tls
- --tls-name=volcano-web-webhooks.{{ $home }}.svc
{{- else }}
- --tls-cert-file=/tls/tls.crt
- --tls-key-file=/tls/tls.key
{{- end }}
{{- end }}
{{- range concat (include "volcano-web.shardingArguments" . | fromJsonArray) (get $values.custom (print .prefix "_extra_args") | default list) }}
- {{ quote . }}
{{- end }}
{{- end }}

{{/* A component's environment. Takes the same. */}}
{{- define "volcano-web.environment" -}}
{{- $values := .root.Values }}
{{- $level := get $values.custom (print .prefix "_log_level") | default "info" }}
{{- if not (kindIs "string" $level) }}{{ $level = ge (int $level) 5 | ternary "debug" "info" }}{{ end -}}
- {name: VOLCANO_WEB_DATA_DIR, value: /tmp/volcano-web}
- {name: VOLCANO_WEB_NAMESPACE, value: {{ include "volcano-web.home" .root | quote }}}
- {name: VOLCANO_WEB_LOG_FORMAT, value: {{ $values.logFormat }}}
- {name: VOLCANO_WEB_LOG_LEVEL, value: {{ $level }}}
{{- if eq .name "scheduler" }}
- {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
{{- end }}
{{- if and (eq .name "web") $values.trustedProxies }}
- {name: FORWARDED_ALLOW_IPS, value: {{ quote $values.trustedProxies }}}
{{- end }}
{{- if has .name (list "web" "projector" "tasks") }}
{{- $implied := dict }}
{{- with $values.ingress.host }}{{ $_ := set $implied "PUBLIC_URL" (print "https://" .) }}{{ end }}
{{- range $name, $value := merge (dict) $values.settings $implied }}
- {name: VOLCANO_WEB_{{ $name }}, value: {{ quote $value }}}
{{- end }}
{{- end }}
{{- $bundled := dict
  "databaseUrl" (list "postgresqlPassword" "postgres://volcano:$(POSTGRESQL_PASSWORD)@volcano-web-postgresql:5432/volcano")
  "redisUrl" (list "redisPassword" "redis://:$(REDIS_PASSWORD)@volcano-web-redis:6379/0") }}
{{- range $key := include "volcano-web.secretsOf" . | fromJsonArray }}
{{- $variable := print "VOLCANO_WEB_" (snakecase $key | upper) }}
{{- if and (hasKey $bundled $key) (not (get $values.secrets $key)) }}
{{- $password := get $bundled $key | first }}
- name: {{ snakecase $password | upper }}
  valueFrom: {secretKeyRef: {{ include "volcano-web.secretRef" (dict "root" $.root "key" $password) }}}
- {name: {{ $variable }}, value: {{ get $bundled $key | last | quote }}}
{{- else }}
- name: {{ $variable }}
  valueFrom: {secretKeyRef: {{ include "volcano-web.secretRef" (dict "root" $.root "key" $key) }}}
{{- end }}
{{- end }}
{{- end }}
