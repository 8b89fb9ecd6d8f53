# For promtool: each rule of deploy/barrow.rules.yml fires for pid 1, and not for the near miss.
rule_files: [../../../deploy/barrow.rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'barrow_verdict{pid="1",kind="leak"}', values: "1 1 stale"}
      - {series: 'barrow_verdict{pid="1",kind="deadlock"}', values: "_ _ 1 1"}
      - {series: 'barrow_verdict{pid="2",kind="healthy"}', values: "1x3"}
      - {series: 'barrow_verdict{pid="3",kind="unknown"}', values: "1x3"}
      - {series: 'barrow_info{pid="1",name="a",state="native",reason="no patching"}', values: "1x3"}
      - {series: 'barrow_info{pid="2",state="native",reason="BARROW_ONLY does not name it"}', values: "1x3"}
      - {series: 'barrow_info{pid="3",state="native",reason=""}', values: "1x3"}
      - {series: 'barrow_info{pid="4",state="active",reason=""}', values: "1x3"}
    alert_rule_test:
      - eval_time: 3m
        alertname: BarrowFellBack
        exp_alerts:
          - exp_labels: {pid: "1", name: a, state: native, reason: no patching, severity: warning}
            exp_annotations: {summary: "a runs on kernel threads: no patching"}
    promql_expr_test:
      - eval_time: 3m
        expr: &firing count by (alertname, pid) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="BarrowFoundTrouble",pid="1"}', value: 1}
          - {labels: '{alertname="BarrowFellBack",pid="1"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'barrow_program_threads{pid="1"}', values: "100x30 300x9"}
      - {series: 'barrow_uptime_seconds{pid="1"}', values: "9000+60x40"}
      - {series: 'barrow_program_threads{pid="2"}', values: "4x30 300x9"}
      - {series: 'barrow_uptime_seconds{pid="2"}', values: "0x30 0+60x9"}
      - {series: 'barrow_program_threads{pid="3"}', values: "4x30 40x9"}
      - {series: 'barrow_uptime_seconds{pid="3"}', values: "9000+60x40"}
      - {series: 'barrow_gs{pid="1"}', values: "300x40"}
      - {series: 'barrow_max_gs{pid="1"}', values: "300x40"}
      - {series: 'barrow_gs{pid="2"}', values: "300x40"}
      - {series: 'barrow_max_gs{pid="2"}', values: "0x40"}
      - {series: 'barrow_refused_gs_total{pid="1"}', values: "0x36 5x3"}
      - {series: 'barrow_refused_gs_total{pid="2"}', values: "5x40"}
    promql_expr_test:
      - eval_time: 40m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="BarrowThreadsPileUp",pid="1"}', value: 1}
          - {labels: '{alertname="BarrowNearThreadCap",pid="1"}', value: 1}
          - {labels: '{alertname="BarrowThreadsRefused",pid="1"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'barrow_oldest_wait_seconds{pid="1",reason="lock"}', values: "0+60x5"}
      - {series: 'barrow_oldest_wait_seconds{pid="2",reason="futex"}', values: "0+60x5"}
      - {series: 'barrow_waiting_threads{pid="1",reason="read"}', values: "200x5"}
      - {series: 'barrow_oldest_wait_seconds{pid="1",reason="read"}', values: "0+60x5"}
      - {series: 'barrow_waiting_threads{pid="2",reason="read"}', values: "200x5"}
      - {series: 'barrow_oldest_wait_seconds{pid="2",reason="read"}', values: "0+60x5"}
      - {series: 'barrow_verdict{pid="2",kind="healthy"}', values: "1x5"}
      - {series: 'barrow_waiting_threads{pid="3",reason="read"}', values: "200x5"}
      - {series: 'barrow_oldest_wait_seconds{pid="3",reason="read"}', values: "1x5"}
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="BarrowWaitIsStuck",pid="1"}', value: 1}
          - {labels: '{alertname="BarrowManyWaitForPeers",pid="1"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'barrow_scheduling_delay_seconds_bucket{pid="1",le="0.262144"}', values: "0+90x20"}
      - {series: 'barrow_scheduling_delay_seconds_bucket{pid="1",le="+Inf"}', values: "0+100x20"}
      - {series: 'barrow_scheduling_delay_seconds_bucket{pid="2",le="0.065536"}', values: "0+999x20"}
      - {series: 'barrow_scheduling_delay_seconds_bucket{pid="2",le="+Inf"}', values: "0+1000x20"}
      - {series: 'barrow_threads{pid="1"}', values: "90x20"}
      - {series: 'barrow_max_threads{pid="1"}', values: "100x20"}
      - {series: 'barrow_queued_gs{pid="1"}', values: "7x20"}
      - {series: 'barrow_threads{pid="2"}', values: "4x20"}
      - {series: 'barrow_max_threads{pid="2"}', values: "4x20"}
      - {series: 'barrow_queued_gs{pid="2"}', values: "0x20"}
      - {series: 'barrow_traps_total{pid="1"}', values: "0+120000x20"}
      - {series: 'barrow_traps_total{pid="2"}', values: "500000x20"}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="BarrowSchedulingDelay",pid="1"}', value: 1}
          - {labels: '{alertname="BarrowNearKernelThreadLimit",pid="1"}', value: 1}
          - {labels: '{alertname="BarrowCallsKeepTrapping",pid="1"}', value: 1}
