{{- $needed := false }}
{{- range include "volcano-web.secretsInUse" . | fromJsonArray }}
{{- if not (get $.Values.secrets .) }}{{ $needed = true }}{{ end }}
{{- end }}
{{- if $needed }}
{{- $this := dict "root" . "component" "keys" "prefix" "keys" }}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $metadata := set (include "volcano-web.metadata" $this | fromYaml) "annotations" $hook }}
# These exist only while Helm installs or upgrades. The Secret that they make stays, as the database's volume does.
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $metadata }}
rules:
- {apiGroups: [""], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: volcano-web-keys}
subjects:
- {kind: ServiceAccount, name: volcano-web-keys, namespace: {{ include "volcano-web.home" $ | quote }}}
---
{{- $_ := set $hook "helm.sh/hook-weight" "1" }}
apiVersion: batch/v1
kind: Job
metadata: {{ toJson $metadata }}
spec:
  template:
    metadata:
      labels: {{ include "volcano-web.labels" $this }}
    spec:
      serviceAccountName: volcano-web-keys
      restartPolicy: OnFailure
      {{- include "volcano-web.placement" $this | nindent 6 }}
      securityContext: {{ toJson .Values.custom.default_sc }}
      containers:
      - name: keys
        image: {{ include "volcano-web.image" . }}
        imagePullPolicy: {{ .Values.basic.image_pull_policy }}
        command: [volcano-web]
        args: [make-keys, --in-cluster]
        env:
        {{- include "volcano-web.environment" (set $this "name" "keys") | nindent 8 }}
        resources: {{ toJson .Values.custom.default_resources }}
        securityContext: {{ toJson .Values.custom.default_csc }}
{{- end }}
