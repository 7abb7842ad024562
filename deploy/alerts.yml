# Prometheus rules. Every API process reports the same deployment-wide gauges, so these take their maximum.
groups:
  - name: hitherto
    rules:
      - alert: HithertoDatabaseDown
        expr: min(hitherto_database_up) == 0 or absent(hitherto_database_up)
        for: 1m
        labels: {severity: page}
        annotations: {summary: "An API cannot reach PostgreSQL, or none is up. Run hitherto doctor."}
      - alert: HithertoBrokerDown
        expr: min(hitherto_broker_up) == 0
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Redis is down: jobs wait, and rate limits are off."}
      - alert: HithertoServerErrors
        expr: sum(rate(hitherto_request_seconds_count{status=~"5.."}[5m])) > 0.01 * sum(rate(hitherto_request_seconds_count[5m]))
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Over 1% of requests fail."}
      - alert: HithertoSlowRecall
        expr: histogram_quantile(0.99, sum by (le) (rate(hitherto_request_seconds_bucket{route=~".*/recall"}[10m]))) > 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "One recall in a hundred takes over a second."}
      - alert: HithertoJobsWaiting
        expr: max by (kind) (hitherto_job_wait_seconds) > 300
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Due jobs get no worker. Start or add workers; scrubs need the scheduler."}
      - alert: HithertoJobsFailing
        expr: max by (kind) (hitherto_jobs_retrying) > 0 or max by (kind) (delta(hitherto_jobs_failed[1h])) > 0
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "Jobs keep failing. The workers' logs say why."}
      - alert: HithertoEmbeddingLag
        expr: max(hitherto_embedding_lag_seconds) > 3600
        labels: {severity: ticket}
        annotations: {summary: "A space has had items without a vector for an hour."}
      - alert: HithertoErasureOverdue
        expr: max(hitherto_erasures_overdue) > 0
        labels: {severity: page}
        annotations: {summary: "An erasure is unfinished after a day. Its note says what holds it up."}
