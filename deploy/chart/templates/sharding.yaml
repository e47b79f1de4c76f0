{{- $controllers := hasKey (include "volcano-web.components" . | fromJson) "controllers" }}
{{- if and $controllers (include "volcano-web.keepsShards" .) .Values.custom.sharding_configmap_enable }}
{{- $place := splitList ":" .Values.configMaps.sharding }}
{{- $custom := .Values.custom }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ first $place }}
  namespace: {{ include "volcano-web.home" . | quote }}
  labels: {{ include "volcano-web.labels" (dict "root" .) }}
data:
  {{- if $custom.sharding_configmap_data }}
  {{ rest $place | first | default "sharding.yaml" }}: {{ toJson $custom.sharding_configmap_data }}
  {{- else if .Values.secondarySchedulers }}
  {{- fail "secondarySchedulers needs custom.sharding_configmap_data, with a shard for each" }}
  {{- else }}
  {{ rest $place | first | default "sharding.yaml" }}: |
    schedulerConfigs:
    - name: {{ $custom.scheduler_sharding_name | default "volcano" | quote }}
      policies: [{name: allocation-rate, arguments: {maxCPUUtil: 0.6}}]
    - name: {{ $custom.agent_scheduler_sharding_name | default "agent-scheduler" | quote }}
      policies: [{name: allocation-rate, arguments: {minCPUUtil: 0.7}}]
  {{- end }}
{{- end }}
