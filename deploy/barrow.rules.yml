# Prometheus alerts on what `barrow stat --prometheus --verdict` prints. Each alert has the labels
# `pid` and `name`; barrow_info gives the unit, the cgroup and the version for those.
groups:
  - name: barrow
    rules:
      - alert: BarrowFoundTrouble
        expr: max without (kind) (barrow_verdict{kind!~"healthy|unknown"})
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "barrow why {{ $labels.pid }} names a fault in {{ $labels.name }}"

      - alert: BarrowFellBack
        expr: barrow_info{state="native", reason!~"|BARROW_ONLY.*"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} runs on kernel threads: {{ $labels.reason }}"

      # On barrow the kernel's count of threads stays flat, so alerts on that see nothing. A server
      # that has just started is still filling its pools.
      - alert: BarrowThreadsPileUp
        expr: |
          barrow_program_threads > 2 * min_over_time(barrow_program_threads[30m]) + 50
            and barrow_uptime_seconds > 1860
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} has {{ $value }} threads, twice those of late"

      - alert: BarrowNearThreadCap
        expr: barrow_gs / (barrow_max_gs > 0) > 0.8
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} is at {{ $value | humanizePercentage }} of BARROW_MAXGS"

      - alert: BarrowThreadsRefused
        expr: increase(barrow_refused_gs_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "BARROW_MAXGS is refusing threads to {{ $labels.name }}"

      # An idle server has old waits too, but not of these kinds.
      - alert: BarrowWaitIsStuck
        expr: barrow_oldest_wait_seconds{reason=~"lock|write|file|queue"} > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} has waited {{ $value | humanizeDuration }} ({{ $labels.reason }})"

      # Idle clients look the same as a dead backend here; the verdict tells them apart.
      - alert: BarrowManyWaitForPeers
        expr: |
          sum without (reason) (barrow_waiting_threads{reason=~"read|process"}) >= 100
            and max without (reason) (barrow_oldest_wait_seconds{reason=~"read|process"}) > 60
            unless max without (kind) (barrow_verdict{kind="healthy"})
        for: 2m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} threads of {{ $labels.name }} wait for a peer or a child"

      - alert: BarrowSchedulingDelay
        expr: histogram_quantile(0.99, rate(barrow_scheduling_delay_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} is short of CPU: Gs wait {{ $value | humanizeDuration }} for a P"

      - alert: BarrowNearKernelThreadLimit
        expr: barrow_threads / barrow_max_threads > 0.8 and barrow_queued_gs > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Calls of {{ $labels.name }} wait for a kernel thread, near BARROW_MAXTHREADS"

      - alert: BarrowCallsKeepTrapping
        expr: rate(barrow_traps_total[5m]) > 1000
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.name }} makes calls that cannot be patched, and are slow on barrow"
