# A Prometheus rule file. For the Prometheus Operator, put `groups` under the `spec` of a PrometheusRule.
groups:
  - name: trafficsplit
    rules:
      - alert: TrafficsplitDown
        expr: absent(trafficsplit_build_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of the trafficsplit server can be scraped.
          description: Traffic flows as last set, but nothing fails over and some deploys are refused. Run `kubectl trafficsplit doctor`.
      - alert: TrafficsplitNoLeader
        expr: max(trafficsplit_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica runs the controller.
          description: Changes, failovers and ramps wait. The server's log says why it cannot take the Lease.
      - alert: TrafficsplitSplitFailed
        expr: max by (namespace, split) (trafficsplit_split_phase{phase="Failed"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Split {{ $labels.namespace }}/{{ $labels.split }} cannot be applied.
          description: Run `kubectl trafficsplit doctor {{ $labels.split }} -n {{ $labels.namespace }}`.
      - alert: TrafficsplitSplitNotReady
        expr: max by (namespace, split) (trafficsplit_split_phase{phase=~"Pending|Degraded"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Split {{ $labels.namespace }}/{{ $labels.split }} has been Pending or Degraded for half an hour.
          description: Run `kubectl trafficsplit doctor {{ $labels.split }} -n {{ $labels.namespace }}`.
      - alert: TrafficsplitVersionWithoutTraffic
        expr: max by (namespace, split, version) (trafficsplit_wanted_weight_ratio > 0 and trafficsplit_effective_weight_ratio == 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Version {{ $labels.version }} of {{ $labels.namespace }}/{{ $labels.split }} has weight but gets no traffic.
          description: It is unready or missing, and other versions carry its share.
      - alert: TrafficsplitRampRolledBack
        expr: max by (namespace, split, version, phase, reason) (trafficsplit_ramp_phase{phase=~"RolledBack|Failed"})
        labels: {severity: warning}
        annotations:
          summary: The ramp of {{ $labels.version }} in {{ $labels.namespace }}/{{ $labels.split }} ended as {{ $labels.phase }} {{ $labels.reason }}.
          description: The weights are back. `kubectl trafficsplit get {{ $labels.split }} -n {{ $labels.namespace }}` says why. Another ramp, or removing this one, ends the alert.
      - alert: TrafficsplitRampWaiting
        expr: max by (namespace, split, version, check) (trafficsplit_ramp_check_verdict{verdict=~"NoData|Pending"})
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: The ramp of {{ $labels.version }} in {{ $labels.namespace }}/{{ $labels.split }} has waited twelve hours for {{ $labels.check }}.
          description: It keeps its share meanwhile. Give it requests or its approval, or run `kubectl trafficsplit abort {{ $labels.split }} -n {{ $labels.namespace }}`.
      - alert: TrafficsplitReconcileErrors
        expr: sum(rate(trafficsplit_reconcile_errors_total[5m])) / sum(rate(trafficsplit_reconcile_duration_seconds_count[5m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than a quarter of all reconciles fail.
          description: The leader's log names each Split and the cause.
      - alert: TrafficsplitQueueBacklog
        expr: min_over_time(trafficsplit_queue_depth[10m]) > 100
        labels: {severity: warning}
        annotations:
          summary: More than 100 Splits have been waiting for ten minutes.
          description: Check the server's CPU, and whether the API server throttles it.
      - alert: TrafficsplitAdmissionSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(trafficsplit_admission_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One admission in a hundred takes more than a second.
          description: The API server gives up after five. Check the server's CPU.
      - alert: TrafficsplitCertificateExpiring
        expr: min(trafficsplit_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The webhook's certificate expires within 14 days.
          description: It is renewed with 30 days left, so renewal is failing. The server's log says why.
