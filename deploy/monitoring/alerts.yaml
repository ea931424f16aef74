# Prometheus rules for one cluster. For the Prometheus Operator, this is a PrometheusRule's spec.
groups:
  - name: kerf
    rules:
      - alert: KerfHasNoLeader
        expr: absent(kerf_leader == 1)
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: No replica of Kerf's scheduler is the leader, so no pods are being scheduled.
      - alert: KerfBindsFail
        expr: sum(rate(kerf_bind_errors_total[10m])) > 0.1 * sum(rate(kerf_binds_total[10m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Many binds are failing. The scheduler's log has the API server's responses.
      - alert: KerfGpusAreFragmented
        expr: sum(kerf_waiting_pods{reason="fragmented"}) > 0
        for: 30m
        labels: { severity: info }
        annotations:
          summary: Pods are waiting because the free GPUs are fragmented. Try kerf defrag.
      - alert: KerfPodsCanNeverFit
        expr: sum(kerf_waiting_pods{reason="never_fits"}) > 0
        for: 1h
        labels: { severity: info }
        annotations:
          summary: Some pods request more than any node has. Run kerf explain on them.
      - alert: KerfGuaranteeIsUnmet
        # The queue has waiting pods, and would stay within its guarantee if they all ran.
        expr: >-
          sum by (queue) (kerf_queue_gpus{state="waiting"}) > 0
          and sum by (queue) (kerf_queue_gpus{state=~"used|waiting"})
          <= sum by (queue) (kerf_queue_gpus{state="guarantee"})
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The queue {{ $labels.queue }} is not getting its guarantee. Check its conditions.
      - alert: KerfLostGpus
        expr: max by (model) (kerf_gpus) < 0.9 * max by (model) (kerf_gpus offset 1h)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over a tenth of the {{ $labels.model }} GPUs have left service within an hour.
