# Example Prometheus rules, for a scrape job named "bizid".
groups:
  - name: bizid
    rules:
      - alert: BizidStopped
        expr: bizid_stopped_shards > 0
        labels: {severity: page}
        annotations:
          summary: The store stopped rather than risk a duplicate
          description: It will not resume by itself. "bizid doctor" gives the command to run.

      - alert: BizidDown
        expr: up{job="bizid"} == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: BizidNotReady
        expr: bizid_ready == 0 or bizid_breaker_open == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot use its store"
          description: Block series go on while their blocks last. /readyz gives the cause.

      - alert: BizidExhausted
        expr: increase(bizid_requests_total{outcome="exhausted"}[5m]) > 0
        labels: {severity: page}
        annotations:
          summary: A counter has too few numbers left
          description: Find it with "bizid status", and widen it with "bizid series set".

      - alert: BizidNearlyFull
        expr: max by (series) (bizid_capacity_used_ratio) > 0.8
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.series }} has used {{ $value | humanizePercentage }} of a counter"

      - alert: BizidSkipped
        expr: max by (series) (delta(bizid_skipped_numbers[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "A fault made {{ $labels.series }} skip numbers"
          description: None was repeated. "bizid status" lists each skip with its cause.

      - alert: BizidSlow
        expr: >
          histogram_quantile(0.99,
            sum by (instance, le) (rate(bizid_request_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "One request in a hundred on {{ $labels.instance }} takes over 250 ms"
