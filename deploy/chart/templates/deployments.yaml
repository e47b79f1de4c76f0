{{- $custom := .Values.custom }}
{{- $mountsCertificate := ne (include "volcano-web.certificateSource" .) "self" }}
{{- $components := include "volcano-web.components" . | fromJson }}
{{- range hasKey $components "scheduler" | ternary .Values.secondarySchedulers list }}
  {{- $_ := set $components (print "scheduler-" .) "scheduler" }}
{{- end }}
{{- range $component, $prefix := $components }}
{{- $name := eq $prefix "scheduler" | ternary "scheduler" $component }}
{{- $secondary := eq $name $component | ternary "" (trimPrefix "scheduler-" $component) }}
{{- $this := dict "root" $ "name" $name "component" $component "prefix" $prefix "secondary" $secondary }}
{{- $replicas := get $custom (print $prefix "_replicas") | default 1 | int }}
{{- $tls := and (eq $name "webhooks") $mountsCertificate }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "volcano-web.metadata" (merge (dict "extra" (get $custom (print $prefix "_labels"))) $this) | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector:
    matchLabels: {{ include "volcano-web.selector" $component }}
  template:
    metadata:
      labels: {{ include "volcano-web.labels" (merge (dict "extra" (get $custom (print $prefix "_podLabels"))) $this) }}
      {{- if include "volcano-web.secretsOf" $this | fromJsonArray }}
      annotations:
        checksum/secrets: {{ toJson $.Values.secrets | sha256sum | trunc 8 | quote }}
      {{- end }}
    spec:
      serviceAccountName: volcano-web-{{ $name }}
      automountServiceAccountToken: {{ ne $name "tasks" }}
      {{- if has $name (list "scheduler" "controllers" "webhooks") }}
      priorityClassName: {{ quote $.Values.priorityClassName }}
      {{- end }}
      {{- include "volcano-web.placement" $this | nindent 6 }}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector: {matchLabels: {{ include "volcano-web.selector" $component }}}
      securityContext: {{ get $custom (print $prefix "_sc") | default $custom.default_sc | toJson }}
      containers:
      - name: {{ $name }}
        image: {{ include "volcano-web.image" $ }}
        imagePullPolicy: {{ $.Values.basic.image_pull_policy }}
        command: [volcano-web]
        args:
        {{- include "volcano-web.arguments" $this | nindent 8 }}
        env:
        {{- include "volcano-web.environment" $this | nindent 8 }}
        ports:
        - {name: http, containerPort: 8000}
        {{- if eq $name "webhooks" }}
        - {name: https, containerPort: {{ int $.Values.basic.admission_port }}}
        {{- end }}
        # Decoding the first list of a large cluster keeps the process from answering for a while.
        startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 150}
        livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
        readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
        {{- if has $name (list "web" "webhooks") }}
        lifecycle:
          preStop: {sleep: {seconds: 5}}  # Until its Service has stopped sending to it.
        {{- end }}
        resources: {{ get $custom (print $prefix "_resources") | default $custom.default_resources | toJson }}
        securityContext: {{ get $custom (print $prefix "_main_csc") | default $custom.default_csc | toJson }}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $tls }}
        - {name: tls, mountPath: /tls, readOnly: true}
        {{- end }}
      volumes:
      - {name: tmp, emptyDir: {}}
      {{- if $tls }}
      - name: tls
        secret: {secretName: {{ $.Values.webhooks.existingSecret | default "volcano-web-webhooks-issued" | quote }}}
      {{- end }}
{{- if gt $replicas 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "volcano-web.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ include "volcano-web.selector" $component }}
{{- end }}
{{- end }}
