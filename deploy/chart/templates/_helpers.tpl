{{/* The namespace. Helm says `default` when none is given, and that one is everybody's. */}}
{{- define "volcano-web.home" -}}
{{- eq .Release.Namespace "default" | ternary "volcano-system" .Release.Namespace }}
{{- end }}

{{/* The components to run, each with the prefix of its keys under `custom`. */}}
{{- define "volcano-web.components" -}}
{{- $prefixes := dict "controllers" "controller" "hypernode" "hypernode_controller" "webhooks" "admission" }}
{{- $console := list "web" "projector" "tasks" "beat" }}
{{- $full := concat $console (list "scheduler" "controllers" "hypernode" "webhooks") }}
{{- $chosen := dict }}
{{- range get (dict "full" $full "console" $console "hypernode" (list "hypernode")) .Values.mode }}
  {{- $prefix := get $prefixes . | default . }}
  {{- if ne (get $.Values.custom (print $prefix "_enable") | toString) "false" }}
    {{- $_ := set $chosen . $prefix }}
  {{- end }}
{{- end }}
{{- $discovery := toString .Values.custom.hypernode_controller_mode }}
{{- if eq $discovery "disabled" }}
  {{- $_ := unset $chosen "hypernode" }}
{{- else if and (eq $discovery "standalone") (ne .Values.mode "console") (not (pick $chosen "scheduler" "controllers" "webhooks")) }}
  {{- /* Volcano's way to ask for discovery alone. */}}
  {{- $chosen = pick $chosen "hypernode" }}
{{- end }}
{{- toJson $chosen }}
{{- end }}

{{/* The secret settings that a component gets, by their keys under `secrets`. Takes the root and its name. */}}
{{- define "volcano-web.secretsOf" -}}
{{- $keys := list }}
{{- if has .name (list "web" "projector" "tasks") }}
  {{- $keys = list "secretKey" "databaseUrl" "redisUrl" }}
  {{- if and .root.Values.secrets.emailUrl (ne .name "projector") }}{{ $keys = append $keys "emailUrl" }}{{ end }}
  {{- if and .root.Values.secrets.oidcClientSecret (eq .name "web") }}{{ $keys = append $keys "oidcClientSecret" }}{{ end }}
{{- else }}
  {{- $keys = get (dict "scheduler" (list "secretKey" "metricsToken") "controllers" (list "metricsToken") "beat" (list "redisUrl")) .name | default list }}
{{- end }}
{{- toJson $keys }}
{{- end }}

{{/* The secret settings that any component gets. A bundled server's password stands for its URL. */}}
{{- define "volcano-web.secretsInUse" -}}
{{- $keys := list }}
{{- range $name, $_ := include "volcano-web.components" . | fromJson }}
  {{- range include "volcano-web.secretsOf" (dict "root" $ "name" $name) | fromJsonArray }}
    {{- $password := get (dict "databaseUrl" "postgresqlPassword" "redisUrl" "redisPassword") . }}
    {{- $keys = append $keys (ternary $password . (and (not (empty $password)) (empty (get $.Values.secrets .)))) }}
  {{- end }}
{{- end }}
{{- $keys | uniq | toJson }}
{{- end }}

{{/* Where a secret setting is. Takes the root and its key. */}}
{{- define "volcano-web.secretRef" -}}
{{- $given := get .root.Values.secrets .key | default dict }}
{{- $name := $given.existingSecret | default (empty $given | ternary "volcano-web-keys" "volcano-web-settings") }}
{{- dict "name" $name "key" ($given.key | default .key) | toJson }}
{{- end }}

{{/* Takes the root, and optionally a `component` and `extra` labels. */}}
{{- define "volcano-web.labels" -}}
{{- $labels := dict "app.kubernetes.io/name" "volcano-web" "app.kubernetes.io/version" .root.Chart.AppVersion }}
{{- with .component }}{{ $_ := set $labels "app.kubernetes.io/component" . }}{{ end }}
{{- merge $labels (.extra | default dict) (.root.Values.custom.common_labels | default dict) | toJson }}
{{- end }}

{{- define "volcano-web.selector" -}}
{{- dict "app.kubernetes.io/name" "volcano-web" "app.kubernetes.io/component" . | toJson }}
{{- end }}

{{/* Of the object named after a component. Takes the same as the labels, and `clusterWide`. */}}
{{- define "volcano-web.metadata" -}}
name: volcano-web-{{ .component }}
{{- if not .clusterWide }}
namespace: {{ include "volcano-web.home" .root | quote }}
{{- end }}
labels: {{ include "volcano-web.labels" . }}
{{- end }}

{{- define "volcano-web.image" -}}
{{- $name := list .Values.basic.image_registry .Values.basic.image_name | compact | join "/" }}
{{- printf "%s:%v" $name (.Values.basic.image_tag_version | default .Chart.AppVersion) | quote }}
{{- end }}

{{/* What all pods have in common. Takes the root and a `prefix`. */}}
{{- define "volcano-web.placement" -}}
{{- $custom := .root.Values.custom -}}
# Otherwise the Services would define variables that start with VOLCANO_WEB_.
enableServiceLinks: false
{{- range $field, $suffix := dict "tolerations" "_tolerations" "affinity" "_affinity" "nodeSelector" "_ns" }}
{{- with get $custom (print $.prefix $suffix) | default (get $custom (print "default" $suffix)) }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- with .root.Values.basic.image_pull_secret }}
imagePullSecrets: [{name: {{ quote . }}}]
{{- end }}
{{- end }}

{{/* Who provides the webhooks' certificate: `self`, `cert-manager` or `existing`. */}}
{{- define "volcano-web.certificateSource" -}}
{{- if and .Values.webhooks.existingSecret .Values.webhooks.certManagerIssuer }}
  {{- fail "set webhooks.existingSecret or webhooks.certManagerIssuer, not both" }}
{{- else if ne (empty .Values.webhooks.existingSecret) (empty .Values.webhooks.caBundle) }}
  {{- fail "webhooks.existingSecret and webhooks.caBundle must be set together" }}
{{- else if .Values.webhooks.existingSecret }}existing
{{- else if .Values.webhooks.certManagerIssuer }}cert-manager
{{- else }}self
{{- end }}
{{- end }}
