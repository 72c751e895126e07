# Prometheus rules for `unmoor serve --listen` or `unmoor apply --metrics-file`. The times suit
# the default schedule (every 15 minutes) and timeout (30 minutes).
groups:
  - name: unmoor
    rules:
      - alert: UnmoorTeardownStuck
        # Summed, so that moving between these states does not restart the clock.
        expr: sum without (state) (unmoor_open_removals{state=~"deleting|failed|blocked"}) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: 'The removal of {{ or $labels.cluster "a finding" }} has been deleting, failed or blocked for two hours'
          description: The report, or `unmoor plan`, says what is left and why.
      - alert: UnmoorHoldWaiting
        expr: unmoor_open_removals{state="held"} > 0
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: 'The removal of {{ or $labels.cluster "a finding" }} has waited four hours for a person'
          description: Run `unmoor approve` with its token and commit, or declare the cluster again.
      - alert: UnmoorQuiet
        expr: time() - unmoor_last_success_timestamp_seconds > 3600
        # The gauge is 0 from a start until the first good pass.
        for: 45m
        labels: {severity: critical}
        annotations:
          summary: unmoor has finished no good pass for over an hour
          description: Removed clusters are not being cleaned up. Read its log, and run `unmoor doctor`.
      - alert: UnmoorAbsent
        expr: absent(unmoor_last_success_timestamp_seconds)
        for: 45m
        labels: {severity: critical}
        annotations:
          summary: Prometheus sees no unmoor
          description: It is not running, or is not being scraped.
