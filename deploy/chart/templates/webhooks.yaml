{{- if hasKey (include "volcano-web.components" . | fromJson) "webhooks" }}
{{- $this := dict "root" . "component" "webhooks" }}
{{- $source := include "volcano-web.certificateSource" . }}
{{- $home := include "volcano-web.home" . }}
{{- $port := int .Values.basic.admission_port }}
apiVersion: v1
kind: Service
metadata:
  {{- include "volcano-web.metadata" $this | nindent 2 }}
spec:
  selector: {{ include "volcano-web.selector" "webhooks" }}
  ports:
  - {name: https, port: {{ $port }}, targetPort: https}
{{- if eq $source "self" }}
---
# The webhooks fill it in, and so need no right to create Secrets.
apiVersion: v1
kind: Secret
metadata:
  name: volcano-web-webhooks-tls
  namespace: {{ quote $home }}
  labels: {{ include "volcano-web.labels" $this }}
{{- else if eq $source "cert-manager" }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "volcano-web.metadata" $this | nindent 2 }}
spec:
  secretName: volcano-web-webhooks-issued
  dnsNames: [volcano-web-webhooks.{{ $home }}.svc]
  issuerRef: {{ toJson .Values.webhooks.certManagerIssuer }}
{{- end }}

{{- $scheduler := prepend .Values.secondarySchedulers (.Values.custom.scheduler_name | default "volcano") | join "\", \"" }}
{{- $all := .Files.Get "generated/webhooks.yaml" | replace "volcano-system" $home | replace "SCHEDULER_NAME" $scheduler | fromYaml }}
{{- $enabled := .Values.custom.enabled_admissions | default (keys $all | join ",") | nospace | splitList "," }}
{{- range $enabled }}
{{- if not (hasKey $all .) }}{{ fail (printf "custom.enabled_admissions: there is no path %q" .) }}{{ end }}
{{- end }}
{{- range $path, $configuration := $all }}
{{- if or (has $path $enabled) (hasSuffix "/confine" $path) }}
{{- $webhook := first $configuration.webhooks }}
{{- $client := dict "service" (dict "namespace" $home "name" "volcano-web-webhooks" "port" $port "path" $path) }}
{{- with $.Values.webhooks.caBundle }}{{ $_ := set $client "caBundle" (b64enc .) }}{{ end }}
{{- $_ := set $webhook "clientConfig" $client }}
{{- if and $.Values.webhooks.everyPod (eq $path "/pods/mutate") }}{{ $_ := unset $webhook "matchConditions" }}{{ end }}
{{- if and $webhook.namespaceSelector (not (hasSuffix "/confine" $path)) }}
  {{- $more := $.Values.custom.webhooks_namespace_selector_expressions | default list }}
  {{- $_ := set $webhook.namespaceSelector "matchExpressions" (concat $webhook.namespaceSelector.matchExpressions $more) }}
{{- end }}
{{- $_ := set $configuration.metadata "labels" (include "volcano-web.labels" $this | fromJson) }}
{{- if eq $source "cert-manager" }}
  {{- $_ := set $configuration.metadata "annotations" (dict "cert-manager.io/inject-ca-from" (print $home "/volcano-web-webhooks")) }}
{{- end }}
---
{{ toYaml $configuration }}
{{- end }}
{{- end }}
{{- end }}
