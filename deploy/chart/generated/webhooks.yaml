# Written by `python -m volcano_web.install.chart`. Do not edit.
/jobs/mutate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: volcano-admission-service-jobs-mutate}
  webhooks:
  - name: mutatejob.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [batch.volcano.sh]
      apiVersions: [v1alpha1]
      resources: [jobs]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
    matchConditions:
    - {name: needs-admission, expression: 'oldObject == null || object.?spec != oldObject.?spec || object.metadata.?annotations[?"volcano.sh/submitter"]
        != oldObject.metadata.?annotations[?"volcano.sh/submitter"]'}
/jobs/validate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-jobs-validate}
  webhooks:
  - name: validatejob.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [batch.volcano.sh]
      apiVersions: [v1alpha1]
      resources: [jobs]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
    matchConditions:
    - {name: needs-admission, expression: 'oldObject == null || object.?spec != oldObject.?spec || object.metadata.?annotations[?"volcano.sh/submitter"]
        != oldObject.metadata.?annotations[?"volcano.sh/submitter"]'}
/podgroups/mutate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: volcano-admission-service-podgroups-mutate}
  webhooks:
  - name: mutatepodgroup.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [scheduling.volcano.sh]
      apiVersions: [v1beta1]
      resources: [podgroups]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
    matchConditions:
    - {name: needs-admission, expression: 'oldObject == null ? !(request.userInfo.username in ["system:serviceaccount:volcano-system:volcano-web-controllers",
        "system:serviceaccount:volcano-system:volcano-web-web"] && object.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.kind == ''Job'' && owner.apiVersion == ''batch.volcano.sh/v1alpha1'')) : object.metadata.?annotations[?"volcano.sh/submitter"]
        != oldObject.metadata.?annotations[?"volcano.sh/submitter"] || object.?spec.?queue != oldObject.?spec.?queue'}
/podgroups/validate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-podgroups-validate}
  webhooks:
  - name: validatepodgroup.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [scheduling.volcano.sh]
      apiVersions: [v1beta1]
      resources: [podgroups]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
    matchConditions:
    - {name: needs-admission, expression: 'oldObject == null ? !(request.userInfo.username in ["system:serviceaccount:volcano-system:volcano-web-controllers",
        "system:serviceaccount:volcano-system:volcano-web-web"] && object.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.kind == ''Job'' && owner.apiVersion == ''batch.volcano.sh/v1alpha1'')) : object.metadata.?annotations[?"volcano.sh/submitter"]
        != oldObject.metadata.?annotations[?"volcano.sh/submitter"] || object.?spec.?queue != oldObject.?spec.?queue || object.?spec.?networkTopology
        != oldObject.?spec.?networkTopology || object.?spec.?subGroupPolicy != oldObject.?spec.?subGroupPolicy || object.?spec.?topologyAffinity
        != oldObject.?spec.?topologyAffinity'}
/pods/mutate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: volcano-admission-service-pods-mutate}
  webhooks:
  - name: mutatepod.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: ['']
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
    matchConditions:
    - {name: needs-admission, expression: 'object.metadata.?annotations[?"volcano.sh/resource-group"].hasValue() || (object.spec.schedulerName
        in ["SCHEDULER_NAME"] && object.metadata.?annotations[?"scheduling.volcano.sh/queue-allocation-gate"].hasValue())'}
/pods/validate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-pods-validate}
  webhooks:
  - name: validatepod.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: ['']
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
    matchConditions:
    - {name: needs-admission, expression: 'object.spec.schedulerName in ["SCHEDULER_NAME"] && (object.metadata.?annotations[?"volcano.sh/jdb-min-available"].hasValue()
        || object.metadata.?annotations[?"volcano.sh/jdb-max-unavailable"].hasValue())'}
/queues/mutate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: volcano-admission-service-queues-mutate}
  webhooks:
  - name: mutatequeue.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [scheduling.volcano.sh]
      apiVersions: [v1beta1]
      resources: [queues]
      operations: [CREATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
/queues/validate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-queues-validate}
  webhooks:
  - name: validatequeue.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [scheduling.volcano.sh]
      apiVersions: [v1beta1]
      resources: [queues]
      operations: [CREATE, UPDATE, DELETE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
    matchConditions:
    - {name: needs-admission, expression: 'oldObject == null || object == null || object.?spec != oldObject.?spec || object.metadata.?annotations
        != oldObject.metadata.?annotations'}
/namespacequeues/validate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-namespacequeues-validate}
  webhooks:
  - name: validatenamespacequeue.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [scheduling.volcano.sh]
      apiVersions: [v1beta1]
      resources: [namespacequeues]
      operations: [CREATE, UPDATE, DELETE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
    matchConditions:
    - {name: needs-admission, expression: 'oldObject == null || object == null || object.?spec != oldObject.?spec || object.metadata.?annotations
        != oldObject.metadata.?annotations'}
/hypernodes/validate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-hypernodes-validate}
  webhooks:
  - name: validatehypernodes.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [topology.volcano.sh]
      apiVersions: [v1alpha1]
      resources: [hypernodes]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    matchConditions:
    - {name: needs-admission, expression: 'oldObject == null || object.?spec != oldObject.?spec'}
/cronjobs/mutate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: volcano-admission-service-cronjobs-mutate}
  webhooks:
  - name: mutatecronjob.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [batch.volcano.sh]
      apiVersions: [v1alpha1]
      resources: [cronjobs]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
    matchConditions:
    - {name: needs-admission, expression: 'oldObject == null || object.?spec != oldObject.?spec || object.metadata.?annotations[?"volcano.sh/submitter"]
        != oldObject.metadata.?annotations[?"volcano.sh/submitter"]'}
/cronjobs/validate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-cronjobs-validate}
  webhooks:
  - name: validatecronjob.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [batch.volcano.sh]
      apiVersions: [v1alpha1]
      resources: [cronjobs]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
    matchConditions:
    - {name: needs-admission, expression: 'oldObject == null || object.?spec != oldObject.?spec || object.metadata.?annotations[?"volcano.sh/submitter"]
        != oldObject.metadata.?annotations[?"volcano.sh/submitter"]'}
/jobflows/mutate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: volcano-admission-service-jobflows-mutate}
  webhooks:
  - name: mutatejobflow.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [flow.volcano.sh]
      apiVersions: [v1alpha1]
      resources: [jobflows]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
    matchConditions:
    - {name: needs-admission, expression: 'oldObject == null || object.?spec != oldObject.?spec || object.metadata.?annotations[?"volcano.sh/submitter"]
        != oldObject.metadata.?annotations[?"volcano.sh/submitter"]'}
/jobflows/validate:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-jobflows-validate}
  webhooks:
  - name: validatejobflow.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [flow.volcano.sh]
      apiVersions: [v1alpha1]
      resources: [jobflows]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
    matchConditions:
    - {name: needs-admission, expression: 'oldObject == null || object.?spec != oldObject.?spec || object.metadata.?annotations[?"volcano.sh/submitter"]
        != oldObject.metadata.?annotations[?"volcano.sh/submitter"]'}
/jobs/confine:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-jobs-confine}
  webhooks:
  - name: confinejob.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [batch.volcano.sh]
      apiVersions: [v1alpha1]
      resources: [jobs]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
      - {key: volcano.sh/tenant, operator: Exists}
    matchConditions:
    - {name: needs-admission, expression: '!(request.userInfo.username in ["system:serviceaccount:volcano-system:volcano-web-controllers",
        "system:serviceaccount:volcano-system:volcano-web-web"]) && (oldObject == null || object.?spec != oldObject.?spec)'}
/cronjobs/confine:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-cronjobs-confine}
  webhooks:
  - name: confinecronjob.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [batch.volcano.sh]
      apiVersions: [v1alpha1]
      resources: [cronjobs]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
      - {key: volcano.sh/tenant, operator: Exists}
    matchConditions:
    - {name: needs-admission, expression: '!(request.userInfo.username in ["system:serviceaccount:volcano-system:volcano-web-controllers",
        "system:serviceaccount:volcano-system:volcano-web-web"]) && (oldObject == null || object.?spec != oldObject.?spec)'}
/jobtemplates/confine:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-jobtemplates-confine}
  webhooks:
  - name: confinejobtemplate.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [flow.volcano.sh]
      apiVersions: [v1alpha1]
      resources: [jobtemplates]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
      - {key: volcano.sh/tenant, operator: Exists}
    matchConditions:
    - {name: needs-admission, expression: '!(request.userInfo.username in ["system:serviceaccount:volcano-system:volcano-web-controllers",
        "system:serviceaccount:volcano-system:volcano-web-web"]) && (oldObject == null || object.?spec != oldObject.?spec)'}
/jobflows/confine:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-jobflows-confine}
  webhooks:
  - name: confinejobflow.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [flow.volcano.sh]
      apiVersions: [v1alpha1]
      resources: [jobflows]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
      - {key: volcano.sh/tenant, operator: Exists}
    matchConditions:
    - {name: needs-admission, expression: '!(request.userInfo.username in ["system:serviceaccount:volcano-system:volcano-web-controllers",
        "system:serviceaccount:volcano-system:volcano-web-web"]) && (oldObject == null || object.?spec != oldObject.?spec)'}
/podgroups/confine:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-podgroups-confine}
  webhooks:
  - name: confinepodgroup.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [scheduling.volcano.sh]
      apiVersions: [v1beta1]
      resources: [podgroups]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
      - {key: volcano.sh/tenant, operator: Exists}
    matchConditions:
    - {name: needs-admission, expression: '!(request.userInfo.username in ["system:serviceaccount:volcano-system:volcano-web-controllers",
        "system:serviceaccount:volcano-system:volcano-web-web"] && object.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.kind == ''Job'' && owner.apiVersion == ''batch.volcano.sh/v1alpha1'')) && (oldObject == null || object.?spec.?queue
        != oldObject.?spec.?queue || object.?spec.?priorityClassName != oldObject.?spec.?priorityClassName)'}
/pods/confine:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-pods-confine}
  webhooks:
  - name: confinepod.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: ['']
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
      - {key: volcano.sh/tenant, operator: Exists}
    matchConditions:
    - {name: needs-admission, expression: '!(request.userInfo.username in ["system:serviceaccount:volcano-system:volcano-web-controllers",
        "system:serviceaccount:volcano-system:volcano-web-web"]) && (oldObject == null || object.metadata.?annotations[?"scheduling.k8s.io/group-name"]
        != oldObject.metadata.?annotations[?"scheduling.k8s.io/group-name"] || object.metadata.?annotations[?"scheduling.volcano.sh/queue-name"]
        != oldObject.metadata.?annotations[?"scheduling.volcano.sh/queue-name"] || object.metadata.?annotations[?"volcano.sh/queue-name"]
        != oldObject.metadata.?annotations[?"volcano.sh/queue-name"] || [object, oldObject].exists(pod, pod.metadata.?annotations.orValue({}).exists(key,
        key.matches("^(volcano[.]sh/(vgpu-ids-new|gpu-index)|hami[.]io/.*-devices-allocated)$") && object.metadata.?annotations[?key]
        != oldObject.metadata.?annotations[?key])))'}
/pods/gpus/confine:
  apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: volcano-admission-service-pods-gpus-confine}
  webhooks:
  - name: confinegpus.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: ['']
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
      - {key: volcano.sh/tenant, operator: Exists}
    reinvocationPolicy: IfNeeded
    matchConditions:
    - {name: needs-admission, expression: '!(request.userInfo.username in ["system:serviceaccount:volcano-system:volcano-web-controllers",
        "system:serviceaccount:volcano-system:volcano-web-web"])'}
/pods/grace/confine:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-pods-grace-confine}
  webhooks:
  - name: confinegrace.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: ['']
      apiVersions: [v1]
      resources: [pods]
      operations: [DELETE]
    - apiGroups: ['']
      apiVersions: [v1]
      resources: [pods/eviction]
      operations: [CREATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
      - {key: volcano.sh/tenant, operator: Exists}
    matchConditions:
    - {name: needs-admission, expression: '(object == null ? request.?options : object.?deleteOptions).?gracePeriodSeconds.orValue(0)
        > 3600'}
/namespacequeues/confine:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-namespacequeues-confine}
  webhooks:
  - name: confinenamespacequeue.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [scheduling.volcano.sh]
      apiVersions: [v1beta1]
      resources: [namespacequeues]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
      - {key: volcano.sh/tenant, operator: Exists}
    matchConditions:
    - {name: needs-admission, expression: '!(request.userInfo.username in ["system:serviceaccount:volcano-system:volcano-web-controllers",
        "system:serviceaccount:volcano-system:volcano-web-web"]) && (oldObject == null || object.?spec != oldObject.?spec)'}
/commands/confine:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-commands-confine}
  webhooks:
  - name: confinecommand.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: [bus.volcano.sh]
      apiVersions: [v1alpha1]
      resources: [commands]
      operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
      - {key: volcano.sh/tenant, operator: Exists}
    matchConditions:
    - {name: needs-admission, expression: '!(request.userInfo.username in ["system:serviceaccount:volcano-system:volcano-web-controllers",
        "system:serviceaccount:volcano-system:volcano-web-web"]) && (oldObject == null || object.?action != oldObject.?action
        || object.?target != oldObject.?target)'}
/namespaces/confine:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: volcano-admission-service-namespaces-confine}
  webhooks:
  - name: confinenamespace.volcano.sh
    admissionReviewVersions: [v1]
    rules:
    - apiGroups: ['']
      apiVersions: [v1]
      resources: [namespaces, namespaces/status, namespaces/finalize]
      operations: [UPDATE]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [volcano-system, kube-system]
    objectSelector:
      matchExpressions:
      - {key: volcano.sh/tenant, operator: Exists}
    matchConditions:
    - {name: needs-admission, expression: '!(request.userInfo.username in ["system:serviceaccount:volcano-system:volcano-web-controllers",
        "system:serviceaccount:volcano-system:volcano-web-web"]) && (oldObject == null || object.metadata.?annotations[?"volcano.sh/tenant-grant"]
        != oldObject.metadata.?annotations[?"volcano.sh/tenant-grant"] || object.metadata.?labels[?"volcano.sh/tenant"] !=
        oldObject.metadata.?labels[?"volcano.sh/tenant"] || object.metadata.?labels[?"resource.kubernetes.io/admin-access"]
        != oldObject.metadata.?labels[?"resource.kubernetes.io/admin-access"] || object.metadata.?labels[?"resource.k8s.io/admin-access"]
        != oldObject.metadata.?labels[?"resource.k8s.io/admin-access"])'}
