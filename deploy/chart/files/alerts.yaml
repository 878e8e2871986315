# A Prometheus rule file, for a scrape job called "snug". docs/operate.md says what to do about each.
groups:
  - name: snug
    rules:
      - alert: SnugNoLeader
        expr: absent(snug_leader{job="snug"}) or sum by (job, namespace) (snug_leader{job="snug"}) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No replica of Snug is working, so recommendations stay as they are.
      - alert: SnugManyLeaders
        expr: sum by (job, namespace) (snug_leader{job="snug"}) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} replicas of Snug are working at once."
      - alert: SnugStalled
        expr: snug_leader{job="snug"} == 1 and increase(snug_loops_total{job="snug"}[10m]) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Snug's leader has finished no loop for 20 minutes.
      - alert: SnugRestarting
        expr: changes(process_start_time_seconds{job="snug"}[1h]) > 2
        labels: {severity: warning}
        annotations:
          summary: Snug has restarted {{ $value }} times in an hour.
      - alert: SnugNoUsageMetrics
        # Summed, because a long outage fails the health check and the replicas take turns.
        expr: >-
          sum by (job, namespace)
          (increase(snug_feed_failures_total{job="snug", feed="metrics"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Snug cannot fetch usage metrics.
      - alert: SnugEmptyUsageMetrics
        expr: sum by (job, namespace) (increase(snug_empty_metrics_replies_total{job="snug"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The metrics API gives Snug no usage, although pods are running.
      - alert: SnugFeedFailing
        expr: >-
          sum by (job, namespace, feed)
          (increase(snug_feed_failures_total{job="snug", feed!="metrics"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Snug keeps failing to read {{ $labels.feed }}.
      - alert: SnugWritesFailing
        expr: >-
          sum by (job, namespace, kind) (rate(snug_writes_total{job="snug", result="error"}[15m]))
          / sum by (job, namespace, kind) (rate(snug_writes_total{job="snug"}[15m])) > 0.1
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of Snug's {{ $labels.kind }} writes fail."
      - alert: SnugWriteBacklog
        # A minute's worth at the default --kube-api-qps.
        expr: snug_write_backlog{job="snug"} > 3000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} {{ $labels.kind }} writes are waiting for their turn."
      - alert: SnugUnreadableCheckpoints
        expr: snug_unreadable_checkpoints{job="snug"} > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Snug cannot read {{ $value }} checkpoints, and leaves them alone.
      - alert: SnugBrokenTargets
        expr: >-
          sum by (job, namespace)
          (vpa_recommender_vpa_objects_count{job="snug", unsupported_config="true"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} VPAs have a targetRef or a snug/ annotation that cannot be used."
