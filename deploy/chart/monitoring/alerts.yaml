# Prometheus rules. They expect the label job="volcano-web", which the chart's PodMonitor gives.
groups:
- name: volcano-web
  rules:
  - alert: VolcanoWebProcessDown
    expr: up{job="volcano-web"} == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} does not answer."
      description: Read its log, and run `volcano-web doctor`.
  - alert: VolcanoWebProcessRestarting
    expr: changes(process_start_time_seconds{job="volcano-web"}[30m]) > 2
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} keeps restarting."
      description: The end of its previous log says why, unless it ran out of memory.
  - alert: VolcanoWebWatchFailing
    expr: sum by (kind) (rate(volcano_web_watch_failures_total[3m])) > 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: "The watch of {{ $labels.kind }} keeps failing, so changes to that kind go unseen."
      description: Run `volcano-web doctor`, which names any permission that is missing.
- name: volcano-web-scheduler
  rules:
  - alert: VolcanoWebNoScheduler
    expr: absent(volcano_web_lease_held{lease="volcano-web-scheduler"} == 1)
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No scheduler holds its Lease, so no pod is placed.
      description: Run `volcano-web doctor`.
  - alert: VolcanoWebUpstreamRunning
    expr: max(volcano_web_upstream_running) == 1
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: Upstream Volcano is running, and Volcano Web has stopped deciding.
      description: Scale its scheduler and controllers to zero, or install with mode=console.
  - alert: VolcanoWebServiceUnreachable
    expr: max(volcano_web_unreachable_services) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The scheduler cannot reach its metrics source or an extender.
      description: The console's overview and `volcano-web doctor` say which, and why.
  - alert: VolcanoWebSlowCycles
    expr: histogram_quantile(0.99, sum by (le) (rate(volcano_e2e_scheduling_latency_milliseconds_bucket[10m]))) > 2000
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Scheduling cycles take over two seconds.
      description: See whether the scheduler is short of CPU.
  - alert: VolcanoWebSlowBinds
    expr: histogram_quantile(0.5, sum by (le) (rate(volcano_scheduling_stage_duration_milliseconds_bucket{stage="Bind"}[10m]))) > 400
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: Half of the binds take over 400 ms.
      description: The API server is slow, or is throttling the scheduler.
  - alert: VolcanoWebManyEvictions
    expr: sum(increase(volcano_eviction_transactions_total[30m])) > 100
    labels: {severity: warning}
    annotations:
      summary: Over 100 decisions to evict in half an hour.
      description: The history of an evicted job says why. Review the priorities and quotas.
- name: volcano-web-controllers
  rules:
  - alert: VolcanoWebNoControllers
    expr: absent(volcano_web_lease_held{lease="volcano-web-controllers"} == 1)
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No controller holds its Lease, so jobs get no pods.
      description: Run `volcano-web doctor`.
- name: volcano-web-webhooks
  rules:
  - alert: VolcanoWebNoWebhooks
    expr: absent(up{job="volcano-web", container="webhooks"} == 1)
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: The webhooks are down, so new jobs are refused.
      description: Run `volcano-web doctor`.
- name: volcano-web-web
  rules:
  - alert: VolcanoWebNoConsole
    expr: absent(up{job="volcano-web", container="web"} == 1)
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The console and the REST API are down.
      description: Run `volcano-web doctor`.
  - alert: VolcanoWebDatabaseDown
    expr: min(volcano_web_store_up{store="database"}) == 0
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: The database is down, full or read-only, so the REST API refuses new jobs.
      description: Scheduling goes on. Do not restart the projectors, which hold what they could not store.
  - alert: VolcanoWebRedisDown
    expr: min(volcano_web_store_up{store="redis"}) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Redis is down or full, so notifications and simulations wait.
      description: Run `volcano-web doctor`.
- name: volcano-web-projector
  rules:
  - alert: VolcanoWebNoProjector
    expr: absent(up{job="volcano-web", container="projector"} == 1)
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The projector is down, so the console and the accounts fall behind.
      description: Run `volcano-web doctor`.
- name: volcano-web-tasks
  rules:
  - alert: VolcanoWebNoTaskWorkers
    expr: absent(up{job="volcano-web", container="tasks"} == 1)
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: No task worker is running, so notifications wait.
      description: Run `volcano-web doctor`.
- name: volcano-web-beat
  rules:
  - alert: VolcanoWebNoBeat
    expr: absent(volcano_web_lease_held{lease="volcano-web-beat"} == 1)
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Beat is not running, so notifications wait and old history stays.
      description: Read the log of volcano-web-beat.
