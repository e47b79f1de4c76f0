# Written by `python -m volcano_web.install.chart`. Do not edit.
jobs.batch.volcano.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: jobs.batch.volcano.sh
    annotations: {helm.sh/resource-policy: keep}
  spec:
    group: batch.volcano.sh
    names:
      kind: Job
      listKind: JobList
      plural: jobs
      singular: job
      shortNames: [vcjob, vj]
    scope: Namespaced
    versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
      - {name: STATUS, jsonPath: .status.state.phase, type: string}
      - {name: minAvailable, jsonPath: .status.minAvailable, type: integer}
      - {name: RUNNINGS, jsonPath: .status.running, type: integer}
      - {name: AGE, jsonPath: .metadata.creationTimestamp, type: date}
      - {name: QUEUE, jsonPath: .spec.queue, type: string, priority: 1}
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              properties:
                tasks:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                      replicas: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                      minAvailable: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                      maxRetry: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                      template: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      policies:
                        type: array
                        items:
                          type: object
                          properties:
                            action: {type: string}
                            event:
                              type: string
                              enum: ['*', PodPending, PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed, JobUpdated,
                                PodRunning, OutOfSync, CommandIssued]
                            events:
                              type: array
                              items:
                                type: string
                                enum: ['*', PodPending, PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed, JobUpdated,
                                  PodRunning, OutOfSync, CommandIssued]
                            exitCode: {type: integer, format: int32, minimum: -2147483648, maximum: 2147483647}
                            timeout: {type: string}
                      topologyPolicy:
                        type: string
                        enum: [best-effort, none, restricted, single-numa-node]
                      dependsOn:
                        type: object
                        properties:
                          name:
                            type: array
                            items: {type: string}
                          iteration:
                            type: string
                            enum: [all, any]
                            default: all
                      partitionPolicy:
                        type: object
                        properties:
                          totalPartitions: {type: integer, format: int32, minimum: 1, maximum: 2147483647}
                          partitionSize: {type: integer, format: int32, minimum: 1, maximum: 2147483647}
                          minPartitions: {type: integer, format: int32, minimum: 0, maximum: 2147483647, default: 0}
                          networkTopology:
                            type: object
                            properties:
                              mode:
                                type: string
                                enum: [hard, soft]
                                default: hard
                              highestTierAllowed: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                              highestTierName: {type: string, maxLength: 253}
                        required: [totalPartitions, partitionSize]
                  minItems: 1
                schedulerName: {type: string, maxLength: 63}
                queue: {type: string, maxLength: 263, pattern: '^(namespace/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$',
                  default: default}
                minAvailable: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                minSuccess: {type: integer, format: int32, minimum: 1, maximum: 2147483647}
                maxRetry: {type: integer, format: int32, minimum: 0, maximum: 2147483647, default: 3}
                ttlSecondsAfterFinished: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                priorityClassName: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'}
                runningEstimate: {type: string}
                networkTopology:
                  type: object
                  properties:
                    mode:
                      type: string
                      enum: [hard, soft]
                      default: hard
                    highestTierAllowed: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                    highestTierName: {type: string, maxLength: 253}
                plugins:
                  type: object
                  additionalProperties:
                    type: array
                    items: {type: string}
                    nullable: true
                policies:
                  type: array
                  items:
                    type: object
                    properties:
                      action: {type: string}
                      event:
                        type: string
                        enum: ['*', PodPending, PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed, JobUpdated, PodRunning,
                          OutOfSync, CommandIssued]
                      events:
                        type: array
                        items:
                          type: string
                          enum: ['*', PodPending, PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed, JobUpdated, PodRunning,
                            OutOfSync, CommandIssued]
                      exitCode: {type: integer, format: int32, minimum: -2147483648, maximum: 2147483647}
                      timeout: {type: string}
                volumes:
                  type: array
                  items:
                    type: object
                    properties:
                      mountPath: {type: string, minLength: 1, pattern: '^[^:]+$'}
                      volumeClaimName: {type: string, maxLength: 253}
                      volumeClaim: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    required: [mountPath]
            status:
              type: object
              properties:
                state:
                  type: object
                  properties:
                    phase:
                      type: string
                      enum: [Pending, Running, Restarting, Aborting, Aborted, Completing, Completed, Terminating, Terminated,
                        Failed]
                    reason: {type: string}
                    message: {type: string}
                    lastTransitionTime: {type: string, format: date-time}
                minAvailable: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                pending: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                running: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                succeeded: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                failed: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                terminating: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                unknown: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                taskStatusCount:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      phase:
                        type: object
                        additionalProperties: {type: integer, format: int32, minimum: -2147483648, maximum: 2147483647}
                version: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                retryCount: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                runningDuration: {type: string}
                controlledResources:
                  type: object
                  additionalProperties: {type: string}
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      status: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
            apiVersion: {type: string}
            kind: {type: string}
podgroups.scheduling.volcano.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: podgroups.scheduling.volcano.sh
    annotations: {helm.sh/resource-policy: keep}
  spec:
    group: scheduling.volcano.sh
    names:
      kind: PodGroup
      listKind: PodGroupList
      plural: podgroups
      singular: podgroup
      shortNames: [pg, podgroup-v1beta1]
    scope: Namespaced
    versions:
    - name: v1beta1
      served: true
      storage: true
      additionalPrinterColumns:
      - {name: STATUS, jsonPath: .status.phase, type: string}
      - {name: minMember, jsonPath: .spec.minMember, type: integer}
      - {name: RUNNINGS, jsonPath: .status.running, type: integer}
      - {name: AGE, jsonPath: .metadata.creationTimestamp, type: date}
      - {name: QUEUE, jsonPath: .spec.queue, type: string, priority: 1}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              properties:
                minMember: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                minTaskMember:
                  type: object
                  additionalProperties: {type: integer, format: int32, minimum: -2147483648, maximum: 2147483647}
                queue: {type: string, maxLength: 263, pattern: '^(namespace/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$',
                  default: default}
                priorityClassName: {type: string, maxLength: 253}
                minResources:
                  type: object
                  additionalProperties:
                    anyOf:
                    - {type: integer}
                    - {type: string}
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                networkTopology:
                  type: object
                  properties:
                    mode:
                      type: string
                      enum: [hard, soft]
                      default: hard
                    highestTierAllowed: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                    highestTierName: {type: string, maxLength: 253}
                subGroupPolicy:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string, maxLength: 253}
                      labelSelector:
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties: {type: string}
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key: {type: string}
                                operator: {type: string}
                                values:
                                  type: array
                                  items: {type: string}
                      matchLabelKeys:
                        type: array
                        items: {type: string}
                      subGroupSize: {type: integer, format: int32, minimum: 1, maximum: 2147483647, default: 1}
                      minSubGroups: {type: integer, format: int32, minimum: 0, maximum: 2147483647, default: 0}
                      networkTopology:
                        type: object
                        properties:
                          mode:
                            type: string
                            enum: [hard, soft]
                            default: hard
                          highestTierAllowed: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                          highestTierName: {type: string, maxLength: 253}
                topologyAffinity:
                  type: object
                  properties:
                    podGroupAntiAffinity:
                      type: object
                      properties:
                        required:
                          type: array
                          items:
                            type: object
                            properties:
                              podGroupSelector:
                                type: object
                                properties:
                                  matchLabels:
                                    type: object
                                    additionalProperties: {type: string}
                                  matchExpressions:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        key: {type: string}
                                        operator: {type: string}
                                        values:
                                          type: array
                                          items: {type: string}
                              namespaceSelector:
                                type: object
                                properties:
                                  matchLabels:
                                    type: object
                                    additionalProperties: {type: string}
                                  matchExpressions:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        key: {type: string}
                                        operator: {type: string}
                                        values:
                                          type: array
                                          items: {type: string}
                              topologyTierName: {type: string, maxLength: 253}
                              topologyTier: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                              weight: {type: integer, format: int32, minimum: 0, maximum: 100}
                        preferred:
                          type: array
                          items:
                            type: object
                            properties:
                              podGroupSelector:
                                type: object
                                properties:
                                  matchLabels:
                                    type: object
                                    additionalProperties: {type: string}
                                  matchExpressions:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        key: {type: string}
                                        operator: {type: string}
                                        values:
                                          type: array
                                          items: {type: string}
                              namespaceSelector:
                                type: object
                                properties:
                                  matchLabels:
                                    type: object
                                    additionalProperties: {type: string}
                                  matchExpressions:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        key: {type: string}
                                        operator: {type: string}
                                        values:
                                          type: array
                                          items: {type: string}
                              topologyTierName: {type: string, maxLength: 253}
                              topologyTier: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                              weight: {type: integer, format: int32, minimum: 0, maximum: 100}
            status:
              type: object
              properties:
                phase:
                  type: string
                  enum: [Pending, Inqueue, Running, Unknown, Completed]
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      transitionID: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      reason: {type: string}
                      message: {type: string}
                running: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                succeeded: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                failed: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
            apiVersion: {type: string}
            kind: {type: string}
queues.scheduling.volcano.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: queues.scheduling.volcano.sh
    annotations: {helm.sh/resource-policy: keep}
  spec:
    group: scheduling.volcano.sh
    names:
      kind: Queue
      listKind: QueueList
      plural: queues
      singular: queue
      shortNames: [q, queue-v1beta1]
    scope: Cluster
    versions:
    - name: v1beta1
      served: true
      storage: true
      additionalPrinterColumns:
      - {name: PARENT, jsonPath: .spec.parent, type: string}
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              properties:
                capability:
                  type: object
                  additionalProperties:
                    anyOf:
                    - {type: integer}
                    - {type: string}
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                deserved:
                  type: object
                  additionalProperties:
                    anyOf:
                    - {type: integer}
                    - {type: string}
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                guarantee:
                  type: object
                  properties:
                    resource:
                      type: object
                      additionalProperties:
                        anyOf:
                        - {type: integer}
                        - {type: string}
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                reclaimable: {type: boolean, default: true}
                priority: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                dequeueStrategy:
                  type: string
                  enum: [fifo, traverse]
                  default: traverse
                schedulingPolicy: {type: string}
                limits:
                  type: object
                  properties:
                    maxRunningJobs: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                    maxQueuedJobs: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                    maxRunningJobsPerSubmitter: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                    maxQueuedJobsPerSubmitter: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                    maxRunTime: {type: string}
                parent: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'}
                weight: {type: integer, format: int32, minimum: 1, maximum: 65535, default: 1}
                affinity:
                  type: object
                  properties:
                    nodeGroupAffinity:
                      type: object
                      properties:
                        requiredDuringSchedulingIgnoredDuringExecution:
                          type: array
                          items: {type: string}
                        preferredDuringSchedulingIgnoredDuringExecution:
                          type: array
                          items: {type: string}
                    nodeGroupAntiAffinity:
                      type: object
                      properties:
                        requiredDuringSchedulingIgnoredDuringExecution:
                          type: array
                          items: {type: string}
                        preferredDuringSchedulingIgnoredDuringExecution:
                          type: array
                          items: {type: string}
                allowedNamespaces:
                  type: array
                  items: {type: string}
                extendClusters:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      weight: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                      capacity:
                        type: object
                        additionalProperties:
                          anyOf:
                          - {type: integer}
                          - {type: string}
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                type: {type: string, maxLength: 253}
            status:
              type: object
              properties:
                state:
                  type: string
                  enum: [Open, Closing, Closed, Unknown]
                allocated:
                  type: object
                  additionalProperties:
                    anyOf:
                    - {type: integer}
                    - {type: string}
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                reservation:
                  type: object
                  properties:
                    nodes:
                      type: array
                      items: {type: string}
                    resource:
                      type: object
                      additionalProperties:
                        anyOf:
                        - {type: integer}
                        - {type: string}
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                pending: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                inqueue: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                running: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                unknown: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                completed: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
            apiVersion: {type: string}
            kind: {type: string}
namespacequeues.scheduling.volcano.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: namespacequeues.scheduling.volcano.sh
    annotations: {helm.sh/resource-policy: keep}
  spec:
    group: scheduling.volcano.sh
    names:
      kind: NamespaceQueue
      listKind: NamespaceQueueList
      plural: namespacequeues
      singular: namespacequeue
      shortNames: [nq]
    scope: Namespaced
    versions:
    - name: v1beta1
      served: true
      storage: true
      additionalPrinterColumns:
      - {name: PARENT, jsonPath: .spec.parent, type: string}
      - {name: STATE, jsonPath: .status.state, type: string}
      - {name: AGE, jsonPath: .metadata.creationTimestamp, type: date}
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              properties:
                capability:
                  type: object
                  additionalProperties:
                    anyOf:
                    - {type: integer}
                    - {type: string}
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                deserved:
                  type: object
                  additionalProperties:
                    anyOf:
                    - {type: integer}
                    - {type: string}
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                guarantee:
                  type: object
                  properties:
                    resource:
                      type: object
                      additionalProperties:
                        anyOf:
                        - {type: integer}
                        - {type: string}
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                reclaimable: {type: boolean, default: true}
                priority: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                dequeueStrategy:
                  type: string
                  enum: [fifo, traverse]
                  default: traverse
                schedulingPolicy: {type: string}
                limits:
                  type: object
                  properties:
                    maxRunningJobs: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                    maxQueuedJobs: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                    maxRunningJobsPerSubmitter: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                    maxQueuedJobsPerSubmitter: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                    maxRunTime: {type: string}
                parent: {type: string, maxLength: 261, default: cluster/default}
            status:
              type: object
              properties:
                state:
                  type: string
                  enum: [Open, Closing, Closed, Unknown]
                allocated:
                  type: object
                  additionalProperties:
                    anyOf:
                    - {type: integer}
                    - {type: string}
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                reservation:
                  type: object
                  properties:
                    nodes:
                      type: array
                      items: {type: string}
                    resource:
                      type: object
                      additionalProperties:
                        anyOf:
                        - {type: integer}
                        - {type: string}
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                pending: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                inqueue: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                running: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                unknown: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                completed: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
            apiVersion: {type: string}
            kind: {type: string}
commands.bus.volcano.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: commands.bus.volcano.sh
    annotations: {helm.sh/resource-policy: keep}
  spec:
    group: bus.volcano.sh
    names: {kind: Command, listKind: CommandList, plural: commands, singular: command}
    scope: Namespaced
    versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            action: {type: string}
            target:
              type: object
              properties:
                apiVersion: {type: string}
                kind: {type: string}
                name: {type: string}
                uid: {type: string}
                controller: {type: boolean}
                blockOwnerDeletion: {type: boolean}
            reason: {type: string}
            message: {type: string}
            apiVersion: {type: string}
            kind: {type: string}
colocationconfigurations.config.volcano.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: colocationconfigurations.config.volcano.sh
    annotations: {helm.sh/resource-policy: keep}
  spec:
    group: config.volcano.sh
    names: {kind: ColocationConfiguration, listKind: ColocationConfigurationList, plural: colocationconfigurations, singular: colocationconfiguration}
    scope: Namespaced
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              properties:
                memoryQos:
                  type: object
                  properties:
                    highRatio: {type: integer, format: int32, minimum: 0, maximum: 100, default: 100}
                    lowRatio: {type: integer, format: int32, minimum: 0, maximum: 100}
                    minRatio: {type: integer, format: int32, minimum: 0, maximum: 100}
                selector:
                  type: object
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties: {type: string}
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        properties:
                          key: {type: string}
                          operator: {type: string}
                          values:
                            type: array
                            items: {type: string}
            status:
              type: object
              properties:
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
            apiVersion: {type: string}
            kind: {type: string}
hypernodes.topology.volcano.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hypernodes.topology.volcano.sh
    annotations: {helm.sh/resource-policy: keep}
  spec:
    group: topology.volcano.sh
    names:
      kind: HyperNode
      listKind: HyperNodeList
      plural: hypernodes
      singular: hypernode
      shortNames: [hn]
    scope: Cluster
    versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
      - {name: Tier, jsonPath: .spec.tier, type: string}
      - {name: TierName, jsonPath: .spec.tierName, type: string}
      - {name: NodeCount, jsonPath: .status.nodeCount, type: integer}
      - {name: AGE, jsonPath: .metadata.creationTimestamp, type: date}
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              properties:
                tier: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                tierName: {type: string, maxLength: 253}
                members:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        enum: [HyperNode, Node]
                      selector:
                        type: object
                        properties:
                          exactMatch:
                            type: object
                            properties:
                              name: {type: string, minLength: 1, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'}
                            required: [name]
                          regexMatch:
                            type: object
                            properties:
                              pattern: {type: string, minLength: 1}
                            required: [pattern]
                          labelMatch:
                            type: object
                            properties:
                              matchLabels:
                                type: object
                                additionalProperties: {type: string}
                              matchExpressions:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key: {type: string}
                                    operator: {type: string}
                                    values:
                                      type: array
                                      items: {type: string}
                    required: [type]
              required: [tier]
            status:
              type: object
              properties:
                nodeCount: {type: integer, format: int64, minimum: 0}
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
            apiVersion: {type: string}
            kind: {type: string}
numatopologies.nodeinfo.volcano.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: numatopologies.nodeinfo.volcano.sh
    annotations: {helm.sh/resource-policy: keep}
  spec:
    group: nodeinfo.volcano.sh
    names:
      kind: Numatopology
      listKind: NumatopologyList
      plural: numatopologies
      singular: numatopology
      shortNames: [numatopo]
    scope: Cluster
    versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              properties:
                policies:
                  type: object
                  additionalProperties: {type: string}
                resReserved:
                  type: object
                  additionalProperties: {type: string}
                numares:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      allocatable: {type: string}
                      capacity: {type: integer, format: int64}
                cpuDetail:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      numa: {type: integer, format: int64}
                      socket: {type: integer, format: int64}
                      core: {type: integer, format: int64}
                podAllocations:
                  type: array
                  items:
                    type: object
                    properties:
                      uid: {type: string}
                      name: {type: string}
                      namespace: {type: string}
                      containerAllocations:
                        type: array
                        items:
                          type: object
                          properties:
                            name: {type: string}
                            allocations:
                              type: object
                              additionalProperties: {type: string}
            apiVersion: {type: string}
            kind: {type: string}
nodeshards.shard.volcano.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: nodeshards.shard.volcano.sh
    annotations: {helm.sh/resource-policy: keep}
  spec:
    group: shard.volcano.sh
    names:
      kind: NodeShard
      listKind: NodeShardList
      plural: nodeshards
      singular: nodeshard
      shortNames: [nsh]
    scope: Cluster
    versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
      - {name: AGE, jsonPath: .metadata.creationTimestamp, type: date}
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              properties:
                nodesDesired:
                  type: array
                  items: {type: string}
              required: [nodesDesired]
            status:
              type: object
              properties:
                nodesInUse:
                  type: array
                  items: {type: string}
                nodesToAdd:
                  type: array
                  items: {type: string}
                nodesToRemove:
                  type: array
                  items: {type: string}
                lastUpdateTime: {type: string, format: date-time}
            apiVersion: {type: string}
            kind: {type: string}
cronjobs.batch.volcano.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: cronjobs.batch.volcano.sh
    annotations: {helm.sh/resource-policy: keep}
  spec:
    group: batch.volcano.sh
    names:
      kind: CronJob
      listKind: CronJobList
      plural: cronjobs
      singular: cronjob
      shortNames: [cronvcjob, cronvj]
    scope: Namespaced
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              properties:
                schedule: {type: string}
                jobTemplate:
                  type: object
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels:
                          type: object
                          additionalProperties: {type: string}
                        annotations:
                          type: object
                          additionalProperties: {type: string}
                        name: {type: string}
                        namespace: {type: string}
                        finalizers:
                          type: array
                          items: {type: string}
                    spec:
                      type: object
                      properties:
                        tasks:
                          type: array
                          items:
                            type: object
                            properties:
                              name: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                              replicas: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                              minAvailable: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                              maxRetry: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                              template: {type: object, x-kubernetes-preserve-unknown-fields: true}
                              policies:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    action: {type: string}
                                    event:
                                      type: string
                                      enum: ['*', PodPending, PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed, JobUpdated,
                                        PodRunning, OutOfSync, CommandIssued]
                                    events:
                                      type: array
                                      items:
                                        type: string
                                        enum: ['*', PodPending, PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed,
                                          JobUpdated, PodRunning, OutOfSync, CommandIssued]
                                    exitCode: {type: integer, format: int32, minimum: -2147483648, maximum: 2147483647}
                                    timeout: {type: string}
                              topologyPolicy:
                                type: string
                                enum: [best-effort, none, restricted, single-numa-node]
                              dependsOn:
                                type: object
                                properties:
                                  name:
                                    type: array
                                    items: {type: string}
                                  iteration:
                                    type: string
                                    enum: [all, any]
                                    default: all
                              partitionPolicy:
                                type: object
                                properties:
                                  totalPartitions: {type: integer, format: int32, minimum: 1, maximum: 2147483647}
                                  partitionSize: {type: integer, format: int32, minimum: 1, maximum: 2147483647}
                                  minPartitions: {type: integer, format: int32, minimum: 0, maximum: 2147483647, default: 0}
                                  networkTopology:
                                    type: object
                                    properties:
                                      mode:
                                        type: string
                                        enum: [hard, soft]
                                        default: hard
                                      highestTierAllowed: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                                      highestTierName: {type: string, maxLength: 253}
                                required: [totalPartitions, partitionSize]
                          minItems: 1
                        schedulerName: {type: string, maxLength: 63}
                        queue: {type: string, maxLength: 263, pattern: '^(namespace/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$',
                          default: default}
                        minAvailable: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                        minSuccess: {type: integer, format: int32, minimum: 1, maximum: 2147483647}
                        maxRetry: {type: integer, format: int32, minimum: 0, maximum: 2147483647, default: 3}
                        ttlSecondsAfterFinished: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                        priorityClassName: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'}
                        runningEstimate: {type: string}
                        networkTopology:
                          type: object
                          properties:
                            mode:
                              type: string
                              enum: [hard, soft]
                              default: hard
                            highestTierAllowed: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                            highestTierName: {type: string, maxLength: 253}
                        plugins:
                          type: object
                          additionalProperties:
                            type: array
                            items: {type: string}
                            nullable: true
                        policies:
                          type: array
                          items:
                            type: object
                            properties:
                              action: {type: string}
                              event:
                                type: string
                                enum: ['*', PodPending, PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed, JobUpdated,
                                  PodRunning, OutOfSync, CommandIssued]
                              events:
                                type: array
                                items:
                                  type: string
                                  enum: ['*', PodPending, PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed, JobUpdated,
                                    PodRunning, OutOfSync, CommandIssued]
                              exitCode: {type: integer, format: int32, minimum: -2147483648, maximum: 2147483647}
                              timeout: {type: string}
                        volumes:
                          type: array
                          items:
                            type: object
                            properties:
                              mountPath: {type: string, minLength: 1, pattern: '^[^:]+$'}
                              volumeClaimName: {type: string, maxLength: 253}
                              volumeClaim: {type: object, x-kubernetes-preserve-unknown-fields: true}
                            required: [mountPath]
                timeZone: {type: string}
                startingDeadlineSeconds: {type: integer, format: int64, minimum: 0}
                concurrencyPolicy:
                  type: string
                  enum: [Allow, Forbid, Replace]
                  default: Allow
                suspend: {type: boolean, default: false}
                successfulJobsHistoryLimit: {type: integer, format: int32, minimum: 0, maximum: 2147483647, default: 3}
                failedJobsHistoryLimit: {type: integer, format: int32, minimum: 0, maximum: 2147483647, default: 1}
              required: [schedule, jobTemplate]
            status:
              type: object
              properties:
                active:
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion: {type: string}
                      kind: {type: string}
                      namespace: {type: string}
                      name: {type: string}
                      uid: {type: string}
                      resourceVersion: {type: string}
                      fieldPath: {type: string}
                lastScheduleTime: {type: string, format: date-time}
                lastSuccessfulTime: {type: string, format: date-time}
            apiVersion: {type: string}
            kind: {type: string}
jobtemplates.flow.volcano.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: jobtemplates.flow.volcano.sh
    annotations: {helm.sh/resource-policy: keep}
  spec:
    group: flow.volcano.sh
    names:
      kind: JobTemplate
      listKind: JobTemplateList
      plural: jobtemplates
      singular: jobtemplate
      shortNames: [jt]
    scope: Namespaced
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              properties:
                tasks:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                      replicas: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                      minAvailable: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                      maxRetry: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                      template: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      policies:
                        type: array
                        items:
                          type: object
                          properties:
                            action: {type: string}
                            event:
                              type: string
                              enum: ['*', PodPending, PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed, JobUpdated,
                                PodRunning, OutOfSync, CommandIssued]
                            events:
                              type: array
                              items:
                                type: string
                                enum: ['*', PodPending, PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed, JobUpdated,
                                  PodRunning, OutOfSync, CommandIssued]
                            exitCode: {type: integer, format: int32, minimum: -2147483648, maximum: 2147483647}
                            timeout: {type: string}
                      topologyPolicy:
                        type: string
                        enum: [best-effort, none, restricted, single-numa-node]
                      dependsOn:
                        type: object
                        properties:
                          name:
                            type: array
                            items: {type: string}
                          iteration:
                            type: string
                            enum: [all, any]
                            default: all
                      partitionPolicy:
                        type: object
                        properties:
                          totalPartitions: {type: integer, format: int32, minimum: 1, maximum: 2147483647}
                          partitionSize: {type: integer, format: int32, minimum: 1, maximum: 2147483647}
                          minPartitions: {type: integer, format: int32, minimum: 0, maximum: 2147483647, default: 0}
                          networkTopology:
                            type: object
                            properties:
                              mode:
                                type: string
                                enum: [hard, soft]
                                default: hard
                              highestTierAllowed: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                              highestTierName: {type: string, maxLength: 253}
                        required: [totalPartitions, partitionSize]
                  minItems: 1
                schedulerName: {type: string, maxLength: 63}
                queue: {type: string, maxLength: 263, pattern: '^(namespace/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$',
                  default: default}
                minAvailable: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                minSuccess: {type: integer, format: int32, minimum: 1, maximum: 2147483647}
                maxRetry: {type: integer, format: int32, minimum: 0, maximum: 2147483647, default: 3}
                ttlSecondsAfterFinished: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                priorityClassName: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'}
                runningEstimate: {type: string}
                networkTopology:
                  type: object
                  properties:
                    mode:
                      type: string
                      enum: [hard, soft]
                      default: hard
                    highestTierAllowed: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                    highestTierName: {type: string, maxLength: 253}
                plugins:
                  type: object
                  additionalProperties:
                    type: array
                    items: {type: string}
                    nullable: true
                policies:
                  type: array
                  items:
                    type: object
                    properties:
                      action: {type: string}
                      event:
                        type: string
                        enum: ['*', PodPending, PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed, JobUpdated, PodRunning,
                          OutOfSync, CommandIssued]
                      events:
                        type: array
                        items:
                          type: string
                          enum: ['*', PodPending, PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed, JobUpdated, PodRunning,
                            OutOfSync, CommandIssued]
                      exitCode: {type: integer, format: int32, minimum: -2147483648, maximum: 2147483647}
                      timeout: {type: string}
                volumes:
                  type: array
                  items:
                    type: object
                    properties:
                      mountPath: {type: string, minLength: 1, pattern: '^[^:]+$'}
                      volumeClaimName: {type: string, maxLength: 253}
                      volumeClaim: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    required: [mountPath]
            status:
              type: object
              properties:
                jobDependsOnList:
                  type: array
                  items: {type: string}
            apiVersion: {type: string}
            kind: {type: string}
jobflows.flow.volcano.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: jobflows.flow.volcano.sh
    annotations: {helm.sh/resource-policy: keep}
  spec:
    group: flow.volcano.sh
    names:
      kind: JobFlow
      listKind: JobFlowList
      plural: jobflows
      singular: jobflow
      shortNames: [jf]
    scope: Namespaced
    versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
      - {name: Status, jsonPath: .status.state.phase, type: string}
      - {name: AGE, jsonPath: .metadata.creationTimestamp, type: date}
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              properties:
                flows:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string, minLength: 1}
                      dependsOn:
                        type: object
                        properties:
                          targets:
                            type: array
                            items: {type: string}
                          probe:
                            type: object
                            properties:
                              httpGetList:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    taskName: {type: string, maxLength: 253}
                                    path: {type: string}
                                    port: {type: integer, format: int32, minimum: 0, maximum: 65535}
                                    httpHeader:
                                      type: object
                                      properties:
                                        name: {type: string}
                                        value: {type: string}
                                      required: [name, value]
                              tcpSocketList:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    port: {type: integer, format: int32, minimum: 0, maximum: 65535}
                                    taskName: {type: string, maxLength: 253}
                                  required: [port]
                              taskStatusList:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    taskName: {type: string, maxLength: 253}
                                    phase: {type: string, maxLength: 63}
                      patch:
                        type: object
                        properties:
                          jobSpec: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    required: [name]
                jobRetainPolicy:
                  type: string
                  enum: [delete, retain]
            status:
              type: object
              properties:
                state:
                  type: object
                  properties:
                    phase:
                      type: string
                      enum: [Pending, Running, Succeed, Failed, Terminating]
                pendingJobs:
                  type: array
                  items: {type: string}
                runningJobs:
                  type: array
                  items: {type: string}
                failedJobs:
                  type: array
                  items: {type: string}
                completedJobs:
                  type: array
                  items: {type: string}
                terminatedJobs:
                  type: array
                  items: {type: string}
                unKnowJobs:
                  type: array
                  items: {type: string}
                jobStatusList:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      state: {type: string}
                      startTimestamp: {type: string, format: date-time}
                      endTimestamp: {type: string, format: date-time}
                      restartCount: {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                      runningHistories:
                        type: array
                        items:
                          type: object
                          properties:
                            state: {type: string}
                            startTimestamp: {type: string, format: date-time}
                            endTimestamp: {type: string, format: date-time}
                conditions:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      phase: {type: string}
                      createTime: {type: string, format: date-time}
                      runningDuration: {type: string}
                      taskStatusCount:
                        type: object
                        additionalProperties:
                          type: object
                          properties:
                            phase:
                              type: object
                              additionalProperties: {type: integer, format: int32, minimum: -2147483648, maximum: 2147483647}
            apiVersion: {type: string}
            kind: {type: string}
