{{- range $prefix, $reference := .Values.configMaps }}
{{- with get $.Values.custom (print $prefix "_config_override") }}
{{- $place := splitList ":" $reference }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ first $place }}
  namespace: {{ include "volcano-web.home" $ | quote }}
  labels: {{ include "volcano-web.labels" (dict "root" $) }}
data:
  {{ rest $place | first | default (printf "volcano-%s.conf" $prefix) }}: {{ toJson . }}
{{- end }}
{{- end }}

{{- $given := dict }}
{{- range $key, $secret := .Values.secrets }}
{{- with ($secret | default dict).value }}{{ $_ := set $given $key (b64enc .) }}{{ end }}
{{- end }}
{{- if $given }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "volcano-web.metadata" (dict "root" . "component" "settings") | nindent 2 }}
data: {{ toJson $given }}
{{- end }}
