{{- $custom := .Values.custom }}
{{- if $custom.colocation_enable }}
{{- if ne .Values.mode "full" }}{{ fail "custom.colocation_enable needs mode=full" }}{{ end }}
{{- $this := dict "root" . "name" "agent" "component" "agent" "prefix" "agent" }}
{{- $taint := dict "key" "volcano.sh/offline-job-evicting" "operator" "Exists" "effect" "NoSchedule" }}
{{- $placement := include "volcano-web.placement" $this | fromYaml }}
{{- $_ := set $placement "tolerations" (append ($placement.tolerations | default list) $taint | uniq) }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "volcano-web.metadata" $this | nindent 2 }}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%}}
  selector:
    matchLabels: {{ include "volcano-web.selector" "agent" }}
  template:
    metadata:
      labels: {{ include "volcano-web.labels" $this }}
    spec:
      serviceAccountName: volcano-web-agent
      priorityClassName: system-node-critical
      {{- toYaml $placement | nindent 6 }}
      securityContext: {{ $custom.agent_sc | default $custom.default_sc | toJson }}
      containers:
      - name: agent
        image: {{ include "volcano-web.image" . }}
        imagePullPolicy: {{ .Values.basic.image_pull_policy }}
        command: [volcano-web]
        args:
        - agent
        - --in-cluster
        - --node-name=$(NODE_NAME)
        - --cgroup-root=/host/cgroup
        {{- range $option := list "supported_features" "extend_resource_cpu_name" "extend_resource_memory_name" "kube_cgroup_root" }}
        {{- with get $custom (print "agent_" $option) }}
        - {{ printf "--%s=%s" (replace "_" "-" $option) . | quote }}
        {{- end }}
        {{- end }}
        {{- range $custom.agent_extra_args | default list }}
        - {{ quote . }}
        {{- end }}
        env:
        - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        {{- include "volcano-web.environment" $this | nindent 8 }}
        resources: {{ toJson $custom.agent_resources }}
        securityContext: {{ toJson $custom.agent_main_csc }}
        volumeMounts:
        - {name: cgroup, mountPath: /host/cgroup}
      volumes:
      - {name: cgroup, hostPath: {path: /sys/fs/cgroup, type: Directory}}
---
# RBAC cannot say "its own node", and every node holds one of this account's tokens.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "volcano-web.metadata" (set $this "clusterWide" true) | nindent 2 }}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
  matchConditions:
  - name: by-the-agent
    expression: request.userInfo.username == "system:serviceaccount:{{ include "volcano-web.home" . }}:volcano-web-agent"
  validations:
  - message: an agent may change only its own node
    expression: object.metadata.name in request.userInfo.?extra[?"authentication.kubernetes.io/node-name"].orValue([])
  - message: an agent may change no label, and no taint but its own
    expression: >-
      object.metadata.?labels == oldObject.metadata.?labels &&
      object.spec.?taints.orValue([]).filter(taint, taint.key != "{{ $taint.key }}") ==
      oldObject.spec.?taints.orValue([]).filter(taint, taint.key != "{{ $taint.key }}")
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "volcano-web.metadata" $this | nindent 2 }}
spec: {policyName: volcano-web-agent, validationActions: [Deny]}
{{- end }}
