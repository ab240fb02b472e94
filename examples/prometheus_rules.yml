# Prometheus alert rules for `streameval serve`, scraped as the job "streameval".
groups:
  - name: streameval
    rules:
      # The monitor's own rules allow for sampling error, so passing them on beats a bare limit.
      - alert: ModelAlert
        expr: streameval_alert == 1
        annotations:
          summary: "{{ $labels.rule }}: {{ $labels.model }} {{ $labels.tag }} {{ $labels.value }}"

      - alert: ModelRecallLow
        expr: streameval_recall{tag=""} < 0.5 and streameval_window_positives >= 200
        for: 30m
        annotations:
          summary: '{{ $labels.model }} has a recall of {{ $value | printf "%.2f" }}'

      - alert: MonitorLosingEvents
        expr: increase(streameval_events_total{outcome=~"refused|dropped|too_late|conflicting"}[15m]) > 0
        annotations:
          summary: "Events are not being counted: {{ $labels.outcome }}"

      # A feed has stopped, or a rule cannot judge: no alert firing is then no all-clear.
      - alert: MonitorCannotSee
        expr: streameval_problem{kind!~"refused|dropped|too_late|conflicting"} == 1
        for: 15m
        annotations:
          summary: "{{ $labels.message }}"

      - alert: MonitorDown
        expr: up{job="streameval"} == 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} does not answer"
