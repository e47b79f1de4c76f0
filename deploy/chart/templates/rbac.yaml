{{- $roles := .Files.Get "generated/roles.yaml" | fromYaml }}
{{- $home := include "volcano-web.home" . }}
{{- $accounts := include "volcano-web.components" . | fromJson }}
{{- if .Values.custom.colocation_enable }}{{ $_ := set $accounts "agent" "agent" }}{{ end }}
{{- range $name, $_ := $accounts }}
{{- $this := dict "root" $ "component" $name }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "volcano-web.metadata" $this | nindent 2 }}
{{- $rules := get $roles $name | default dict }}
{{- $more := dict }}
{{- if and (eq $name "webhooks") (eq (include "volcano-web.certificateSource" $) "self") }}
  {{- $more = $roles.certificates }}
{{- else if and (eq $name "controllers") (include "volcano-web.keepsShards" $) }}
  {{- $more = $roles.sharding }}
{{- else if and (eq $name "scheduler") $.Values.secondarySchedulers }}
  {{- $leases := list }}
  {{- range $.Values.secondarySchedulers }}{{ $leases = append $leases (print "volcano-web-scheduler-" .) }}{{ end }}
  {{- $rule := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "verbs" (list "get" "patch" "list" "watch") }}
  {{- $more = dict "volcano-system" (list (set $rule "resourceNames" $leases)) }}
{{- else if and (eq $name "hypernode") $.Values.discovery.credentialSecrets }}
  {{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get") }}
  {{- $more = dict "volcano-system" (list (set $rule "resourceNames" $.Values.discovery.credentialSecrets)) }}
{{- end }}
{{- /* By namespace. In the generated file, volcano-system stands for the release's. */}}
{{- $byScope := dict }}
{{- range $part := list $rules $more }}
{{- range $scope, $listed := $part }}
  {{- $scope = eq $scope "cluster" | ternary "" (eq $scope "volcano-system" | ternary $home $scope) }}
  {{- $_ := set $byScope $scope (concat (get $byScope $scope | default list) $listed) }}
{{- end }}
{{- end }}
{{- range $scope, $listed := $byScope }}
{{- $kind := empty $scope | ternary "ClusterRole" "Role" }}
{{- $metadata := include "volcano-web.metadata" (merge (dict "clusterWide" true) $this) | fromYaml }}
{{- if eq $kind "Role" }}{{ $_ := set $metadata "namespace" $scope }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
rules:
{{- toYaml $listed | nindent 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: volcano-web-{{ $name }}}
subjects:
- {kind: ServiceAccount, name: volcano-web-{{ $name }}, namespace: {{ quote $home }}}
{{- end }}
{{- end }}
