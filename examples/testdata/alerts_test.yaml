rule_files: [../alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a teardown that moves between states, and a hold
    interval: 1m
    input_series:
      - {series: 'unmoor_open_removals{cluster="prod", state="deleting"}', values: 1+0x59 0+0x300}
      - {series: 'unmoor_open_removals{cluster="prod", state="blocked"}', values: 0+0x59 1+0x300}
      - {series: 'unmoor_open_removals{cluster="prod", state="held"}', values: 1+0x360}
      - {series: unmoor_last_success_timestamp_seconds, values: 0+60x360}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 119m
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 239m
        exp_samples: [{labels: '{alertname="UnmoorTeardownStuck"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 241m
        exp_samples: [{labels: '{alertname="UnmoorTeardownStuck"}', value: 1}, {labels: '{alertname="UnmoorHoldWaiting"}', value: 1}]

  - name: passes stop after an hour, and the process after four
    interval: 1m
    input_series:
      - {series: 'unmoor_open_removals{cluster="prod", state="waiting"}', values: 1+0x360}
      - {series: unmoor_last_success_timestamp_seconds, values: 0+60x60 3600+0x179 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 165m
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 167m
        exp_samples: [{labels: '{alertname="UnmoorQuiet"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 290m
        exp_samples: [{labels: '{alertname="UnmoorAbsent"}', value: 1}]
