# Rushcart's alerts, for Prometheus's `rule_files`. docs/monitoring.md says how to load them.
#
# They expect one scrape job for each shop, whose name begins with "rushcart". A `critical` alert
# means that shoppers are affected now, and a `warning` can wait for working hours. `manual` is the
# section of Rushcart's documentation to read next.

groups:
  - name: rushcart-serving
    rules:
      - alert: RushcartInstanceDown
        expr: up{job=~"rushcart.*"} == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: The instance has stopped, or it is scraped with an API key while Postgres is down.
          manual: docs/operations.md#probes

      - alert: RushcartNotScraped
        expr: absent(up{job=~"rushcart.*"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus knows of no instance of Rushcart
          description: No other alert can fire. Check the scrape job's targets, and that its name begins with "rushcart".
          manual: docs/monitoring.md#what-to-alert-on

      - alert: RushcartServerDown
        expr: rushcart_server_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot use {{ $labels.server }}"
          description: The instance cannot reach that server or sign in to it, or Redis is full.
          manual: docs/outages.md#with-a-server-down

      # It takes three failures a minute, so that one in a quiet night wakes nobody.
      - alert: RushcartRequestsFailing
        expr: |
          sum by (job) (rate(rushcart_graphql_errors_total{code=~"INTERNAL|UNAVAILABLE"}[5m]))
            / sum by (job) (rate(rushcart_request_seconds_count[5m])) > 0.01
          and sum by (job) (rate(rushcart_graphql_errors_total{code=~"INTERNAL|UNAVAILABLE"}[5m])) >= 0.05
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail"
          description: There is an outage, overload or a bug. The dashboard's Load page shows which operations fail.
          manual: docs/monitoring.md#which-operation-is-slow

      - alert: RushcartInternalError
        expr: sum by (job) (increase(rushcart_graphql_errors_total{code="INTERNAL"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: A request failed with an internal error
          description: The log has each such error under its requestId.
          manual: docs/monitoring.md#logs

      # A field needs six calls a minute to count, so that one long import is not an alert.
      - alert: RushcartFieldSlow
        expr: |
          histogram_quantile(0.95, sum by (job, field, le) (rate(rushcart_field_seconds_bucket[5m]))) > 1
            and sum by (job, field) (rate(rushcart_field_seconds_count[5m])) >= 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "One call of {{ $labels.field }} in twenty takes over {{ $value | humanizeDuration }}"
          description: A trace of such a call shows which server it waits for.
          manual: docs/monitoring.md#which-operation-is-slow

      - alert: RushcartOverloaded
        expr: sum by (job, instance) (rate(rushcart_overload_shed_total[1m])) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is turning shoppers away"
          description: The dashboard's Load page shows what they waited for, and what helps.
          manual: docs/overload.md#seeing-it

      - alert: RushcartCacheOverwhelmed
        expr: sum by (job, cache) (increase(rushcart_cache_shed_total[5m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "Reads of the cache {{ $labels.cache }} were refused"
          description: Postgres cannot keep up with a cold cache.
          manual: docs/cache.md#defences

      - alert: RushcartGuestBudgetNearlyUsed
        expr: max by (job) (rushcart_guest_budget_used_ratio) > 0.75
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Guests have used {{ $value | humanizePercentage }} of their budget in Redis"
          description: Guest carts are near their budget, or Redis is 60% full. At 100%, no guest's cart can grow.
          manual: docs/redis-memory.md#the-budget-for-guests

  # Every instance reports the whole shop's queues, so these rules take the greatest report.
  - name: rushcart-background
    rules:
      - alert: RushcartQueueStuck
        expr: max by (job, queue) (rushcart_queue_age_seconds{queue!~"set-aside|overdue-draws"}) > 30
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Work in {{ $labels.queue }} has waited {{ $value | humanizeDuration }}"
          description: The dashboard's Queues page says what waits there. In overdue-orders, stock is held past its deadline.
          manual: docs/operations.md#roles

      - alert: RushcartDeadLetters
        expr: max by (job) (rushcart_queue_depth{queue="set-aside"}) > 0
        labels:
          severity: warning
        annotations:
          summary: Messages kept failing, and were set aside
          description: Retry or discard them on the dashboard's Queues page.
          manual: docs/dashboard.md#the-dashboard

      - alert: RushcartDrawWaiting
        expr: max by (job) (rushcart_queue_age_seconds{queue="overdue-draws"}) > 30
        labels:
          severity: critical
        annotations:
          summary: "A draw is {{ $value | humanizeDuration }} late"
          description: No relay of the beacon has given its round, or no instance runs workers.
          manual: docs/draws.md#waiting-for-the-round

      - alert: RushcartDrawSealedLate
        expr: sum by (job) (increase(rushcart_seckill_total{event="sealed_late"}[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: A draw was sealed late, and verifiers will warn of it
          description: No instance ran at its start, or Postgres's clock is behind.
          manual: docs/draws.md#the-seal

  - name: rushcart-money
    rules:
      - alert: RushcartRefundDue
        expr: sum by (job, outcome) (increase(rushcart_payment_total{outcome!="PAID"}[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: "A payment paid no order ({{ $labels.outcome }})"
          description: You owe a customer a refund. The dashboard lists it under Orders, Refunds due.
          manual: docs/payments.md#payments-that-pay-nothing

      - alert: RushcartPaymentIssues
        expr: max by (job) (rushcart_payment_issues) > 0
        labels:
          severity: warning
        annotations:
          summary: Money needs a person
          description: It matches nothing, contradicts an earlier report, or failed to reach a customer.
          manual: docs/payments.md#payment-issues

      - alert: RushcartTestPayments
        expr: sum by (job) (increase(rushcart_ignored_provider_events_total{reason="TEST_MODE"}[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: Stripe sent events in test mode, which were ignored
          description: An endpoint in test mode points at the live shop, or a staging shop lacks RUSHCART_STRIPE_LIVE=false.
          manual: docs/payments.md#test-mode
