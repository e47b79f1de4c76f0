# docs/installing.md explains these. `basic` and `custom` have the names of Volcano's chart.

# full: everything. console: the dashboard, for a cluster that upstream Volcano schedules.
# hypernode: only the discovery of the network.
mode: full

basic:
  image_registry: ""
  image_name: volcano-web
  image_tag_version: ""  # The chart's appVersion.
  image_pull_policy: IfNotPresent
  image_pull_secret: ""
  admission_port: 8443

# Each component has a prefix: web, projector, tasks, beat, scheduler, controller, hypernode_controller and
# admission. After it come _enable, _replicas, _resources, _log_level, _tolerations, _affinity, _ns (a node
# selector), _sc (the pod's security context), _main_csc (the container's), _labels, _podLabels and _extra_args.
custom:
  web_replicas: 2
  projector_replicas: 2
  tasks_replicas: 2
  beat_replicas: 1
  scheduler_replicas: 2
  controller_replicas: 2
  hypernode_controller_replicas: 1
  admission_replicas: 2

  # For each component that has none of its own.
  default_resources:
    requests: {cpu: 100m, memory: 256Mi}
  default_tolerations: ~
  default_affinity: ~
  default_ns: ~
  default_sc:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  default_csc:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  scheduler_resources:
    requests: {cpu: 500m, memory: 512Mi}
  common_labels: ~

  scheduler_name: volcano
  # If one is set, Helm owns that ConfigMap, and an upgrade may undo what was changed in the console.
  scheduler_config_override: ~
  controller_config_override: ~
  admission_config_override: ~
  # Paths, separated by commas. By default all. Those that confine tenants are always registered.
  enabled_admissions: ~
  webhooks_namespace_selector_expressions: ~
  # A PodMonitor and alert rules for the Prometheus Operator, and a ConfigMap with a Grafana dashboard.
  metrics_enable: false

  # Sharding, and pods that need no PodGroup (docs/sharding.md). A mode is none, soft or hard.
  scheduler_sharding_mode: ~
  scheduler_sharding_name: ~
  agent_scheduler_name: ~
  agent_scheduler_sharding_mode: ~  # As scheduler_sharding_mode.
  agent_scheduler_sharding_name: ~
  # The NodeShards are kept once a mode is set. "*": always. "*,-sharding-controller": never.
  controller_enabled_controllers: ~
  sharding_configmap_enable: true  # Whether Helm owns that ConfigMap.
  sharding_configmap_data: ~

  # The node agent (docs/idle-capacity.md). It also takes agent_affinity, _ns, _sc, _log_level and _extra_args.
  colocation_enable: false
  agent_supported_features: ~
  agent_extend_resource_cpu_name: ~
  agent_extend_resource_memory_name: ~
  agent_kube_cgroup_root: ~
  agent_tolerations: ~  # It always tolerates its own taint.
  agent_resources:
    requests: {cpu: 10m, memory: 96Mi}
  # Root owns the cgroups' files, and needs no capability to write them.
  agent_main_csc:
    runAsNonRoot: false
    runAsUser: 0
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}

crds:
  install: true  # They stay when the release is uninstalled.

# In the release's namespace, as NAME or NAME:KEY. None has to exist.
configMaps:
  scheduler: volcano-scheduler-configmap
  controller: volcano-controller-configmap
  admission: volcano-admission-configmap
  sharding: volcano-sharding-configmap

secondarySchedulers: []  # Names. Each runs as `scheduler` does, on the NodeShard of its name.
defaultQueue: default
gpuModelLabel: nvidia.com/gpu.product
listenAddress: 0.0.0.0  # "::" in an IPv6 cluster.
priorityClassName: system-cluster-critical  # Of the scheduler, the controllers and the webhooks.

# Environment variables of web, projector and tasks, without their VOLCANO_WEB_, such as PUBLIC_URL.
settings: {}
logFormat: json
# The addresses or networks of the proxies in front of the console, separated by commas.
trustedProxies: ""

# Each is {value: TEXT}, or {existingSecret: NAME, key: KEY} for a Secret in the release's namespace.
secrets:
  databaseUrl: {}  # Without it, a PostgreSQL for trials is installed.
  redisUrl: {}  # Without it, a Redis is installed.
  emailUrl: {}
  oidcClientSecret: {}
  # Without a value these are random, and kept in the Secret volcano-web-keys.
  secretKey: {}
  metricsToken: {}
  postgresqlPassword: {}  # It becomes part of a URL: use letters and digits.
  redisPassword: {}  # Likewise.

postgresql:
  image: postgres:18
  size: 10Gi
  storageClassName: ""
redis:
  image: redis:8

webhooks:
  # Send every new pod to /pods/mutate, for resource groups that select by namespace or by annotation.
  everyPod: false
  # The webhooks make and renew their own certificate, unless one of these is set.
  certManagerIssuer: {}  # {kind: ClusterIssuer, name: NAME}
  existingSecret: ""  # With tls.crt and tls.key, for volcano-web-webhooks.NAMESPACE.svc.
  caBundle: ""  # PEM, for existingSecret.

discovery:
  credentialSecrets: []  # The Secrets that discovery may read, to sign in to UFM.

ingress:
  host: ""  # Without one there is no Ingress.
  className: ""
  annotations: {}
  tlsSecret: ""
