# Tests of alerts.yml, for `promtool test rules`. Each alert is quiet at one time and fires at another.
# A series has a value every 30 s: `1x9` is ten ones, and `0+5x9` counts from 0 to 45.

rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: A restart is no alert, and an instance that stays down is
    interval: 30s
    input_series:
      - series: 'up{job="rushcart", instance="a"}'
        values: 1 0 1 1 0x9
      - series: 'up{job="other", instance="c"}'
        values: 0x13
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartInstanceDown", alertstate="firing"}
        eval_time: 1m30s
        exp_samples: []
      - expr: ALERTS{alertname="RushcartInstanceDown", alertstate="firing"}
        eval_time: 4m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartInstanceDown", alertstate="firing", severity="critical", job="rushcart", instance="a"}'
            value: 1

  - name: A job that loses its targets is noticed
    interval: 30s
    input_series:
      - series: 'up{job="rushcart", instance="a"}'
        values: 1x19 stale
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartNotScraped", alertstate="firing"}
        eval_time: 10m
        exp_samples: []
      - expr: ALERTS{alertname="RushcartNotScraped", alertstate="firing"}
        eval_time: 16m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartNotScraped", alertstate="firing", severity="critical"}'
            value: 1

  - name: A server that stays down is named
    interval: 30s
    input_series:
      - series: 'rushcart_server_up{job="rushcart", instance="a", server="redis"}'
        values: 1 0 1 1 0x9
      - series: 'rushcart_server_up{job="rushcart", instance="a", server="postgres"}'
        values: 1x13
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartServerDown", alertstate="firing"}
        eval_time: 1m30s
        exp_samples: []
      - expr: ALERTS{alertname="RushcartServerDown", alertstate="firing"}
        eval_time: 4m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartServerDown", alertstate="firing", severity="critical", job="rushcart", instance="a", server="redis"}'
            value: 1

  - name: A few failures and the callers' own errors are no outage
    interval: 30s
    input_series:
      - series: 'rushcart_request_seconds_count{job="rushcart", instance="a"}'
        values: 0+1000x40
      - series: 'rushcart_graphql_errors_total{job="rushcart", instance="a", code="UNAVAILABLE"}'
        values: 0+1x20 120+100x19
      - series: 'rushcart_graphql_errors_total{job="rushcart", instance="a", code="BAD_REQUEST"}'
        values: 0+500x40
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartRequestsFailing", alertstate="firing"}
        eval_time: 10m
        exp_samples: []
      - expr: ALERTS{alertname="RushcartRequestsFailing", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartRequestsFailing", alertstate="firing", severity="critical", job="rushcart"}'
            value: 1

  - name: One failure in a quiet shop is no outage
    interval: 30s
    input_series:
      - series: 'rushcart_request_seconds_count{job="rushcart", instance="a"}'
        values: 0+1x19
      - series: 'rushcart_graphql_errors_total{job="rushcart", instance="a", code="UNAVAILABLE"}'
        values: 0x9 1x9
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartRequestsFailing", alertstate="firing"}
        eval_time: 8m
        exp_samples: []

  - name: The first internal error is noticed, and a restart is not one
    interval: 30s
    input_series:
      - series: 'rushcart_graphql_errors_total{job="rushcart", instance="a", code="INTERNAL"}'
        values: 0x9 1x9
      - series: 'rushcart_graphql_errors_total{job="rushcart", instance="b", code="INTERNAL"}'
        values: 7 7 0x17
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartInternalError", alertstate="firing"}
        eval_time: 4m
        exp_samples: []
      - expr: ALERTS{alertname="RushcartInternalError", alertstate="firing"}
        eval_time: 6m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartInternalError", alertstate="firing", severity="warning", job="rushcart"}'
            value: 1

  - name: A slow field is named, but not a quick one or a rare one
    interval: 30s
    input_series:
      - series: 'rushcart_field_seconds_bucket{job="rushcart", instance="a", field="checkout", le="1.0"}'
        values: 0+15x30
      - series: 'rushcart_field_seconds_bucket{job="rushcart", instance="a", field="checkout", le="2.5"}'
        values: 0+30x30
      - series: 'rushcart_field_seconds_bucket{job="rushcart", instance="a", field="checkout", le="+Inf"}'
        values: 0+30x30
      - series: 'rushcart_field_seconds_count{job="rushcart", instance="a", field="checkout"}'
        values: 0+30x30
      - series: 'rushcart_field_seconds_bucket{job="rushcart", instance="a", field="product", le="1.0"}'
        values: 0+30x30
      - series: 'rushcart_field_seconds_bucket{job="rushcart", instance="a", field="product", le="2.5"}'
        values: 0+30x30
      - series: 'rushcart_field_seconds_bucket{job="rushcart", instance="a", field="product", le="+Inf"}'
        values: 0+30x30
      - series: 'rushcart_field_seconds_count{job="rushcart", instance="a", field="product"}'
        values: 0+30x30
      - series: 'rushcart_field_seconds_bucket{job="rushcart", instance="a", field="productsUpsert", le="1.0"}'
        values: 0+0x30
      - series: 'rushcart_field_seconds_bucket{job="rushcart", instance="a", field="productsUpsert", le="2.5"}'
        values: 0+1x30
      - series: 'rushcart_field_seconds_bucket{job="rushcart", instance="a", field="productsUpsert", le="+Inf"}'
        values: 0+1x30
      - series: 'rushcart_field_seconds_count{job="rushcart", instance="a", field="productsUpsert"}'
        values: 0+1x30
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartFieldSlow", alertstate="firing"}
        eval_time: 4m
        exp_samples: []
      - expr: ALERTS{alertname="RushcartFieldSlow", alertstate="firing"}
        eval_time: 12m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartFieldSlow", alertstate="firing", severity="warning", job="rushcart", field="checkout"}'
            value: 1

  - name: One burst of refusals is no alert, and lasting overload is
    interval: 30s
    input_series:
      - series: 'rushcart_overload_shed_total{job="rushcart", instance="a", work="reads"}'
        values: 0 0 50x9 100+50x9
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartOverloaded", alertstate="firing"}
        eval_time: 3m30s
        exp_samples: []
      - expr: ALERTS{alertname="RushcartOverloaded", alertstate="firing"}
        eval_time: 9m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartOverloaded", alertstate="firing", severity="critical", job="rushcart", instance="a"}'
            value: 1

  - name: A cache that refuses reads is named
    interval: 30s
    input_series:
      - series: 'rushcart_cache_shed_total{job="rushcart", instance="a", cache="product"}'
        values: 0x9 3x9
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartCacheOverwhelmed", alertstate="firing"}
        eval_time: 4m
        exp_samples: []
      - expr: ALERTS{alertname="RushcartCacheOverwhelmed", alertstate="firing"}
        eval_time: 6m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartCacheOverwhelmed", alertstate="firing", severity="warning", job="rushcart", cache="product"}'
            value: 1

  - name: The guests' budget is watched from three quarters
    interval: 30s
    input_series:
      - series: 'rushcart_guest_budget_used_ratio{job="rushcart", instance="a"}'
        values: 0.7x19 0.8x19
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartGuestBudgetNearlyUsed", alertstate="firing"}
        eval_time: 9m
        exp_samples: []
      - expr: ALERTS{alertname="RushcartGuestBudgetNearlyUsed", alertstate="firing"}
        eval_time: 16m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartGuestBudgetNearlyUsed", alertstate="firing", severity="warning", job="rushcart"}'
            value: 1

  - name: A stuck queue is one alert, however many instances report it
    interval: 30s
    input_series:
      - series: 'rushcart_queue_age_seconds{job="rushcart", instance="a", queue="outbox"}'
        values: 0x9 40+30x9
      - series: 'rushcart_queue_age_seconds{job="rushcart", instance="b", queue="outbox"}'
        values: 0x9 41+30x9
      - series: 'rushcart_queue_age_seconds{job="rushcart", instance="a", queue="set-aside"}'
        values: 900+30x19
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartQueueStuck", alertstate="firing"}
        eval_time: 4m
        exp_samples: []
      - expr: ALERTS{alertname="RushcartQueueStuck", alertstate="firing"}
        eval_time: 7m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartQueueStuck", alertstate="firing", severity="critical", job="rushcart", queue="outbox"}'
            value: 1

  - name: A dead letter is noticed, and other waiting work is not one
    interval: 30s
    input_series:
      - series: 'rushcart_queue_depth{job="rushcart", instance="a", queue="set-aside"}'
        values: 0x9 1x9
      - series: 'rushcart_queue_depth{job="rushcart", instance="a", queue="merges"}'
        values: 50x19
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartDeadLetters", alertstate="firing"}
        eval_time: 4m
        exp_samples: []
      - expr: ALERTS{alertname="RushcartDeadLetters", alertstate="firing"}
        eval_time: 6m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartDeadLetters", alertstate="firing", severity="warning", job="rushcart"}'
            value: 1

  - name: A draw that waits has an alert of its own
    interval: 30s
    input_series:
      - series: 'rushcart_queue_age_seconds{job="rushcart", instance="a", queue="overdue-draws"}'
        values: 0x9 40+30x9
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartDrawWaiting", alertstate="firing"}
        eval_time: 4m
        exp_samples: []
      - expr: ALERTS{alertname="RushcartDrawWaiting", alertstate="firing"}
        eval_time: 7m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartDrawWaiting", alertstate="firing", severity="critical", job="rushcart"}'
            value: 1
      - expr: ALERTS{alertname="RushcartQueueStuck", alertstate="firing"}
        eval_time: 7m
        exp_samples: []

  - name: A late seal is noticed
    interval: 30s
    input_series:
      - series: 'rushcart_seckill_total{job="rushcart", instance="a", event="sealed_late"}'
        values: 0x9 1x9
      - series: 'rushcart_seckill_total{job="rushcart", instance="a", event="round_missing"}'
        values: 0+1x19
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartDrawSealedLate", alertstate="firing"}
        eval_time: 4m
        exp_samples: []
      - expr: ALERTS{alertname="RushcartDrawSealedLate", alertstate="firing"}
        eval_time: 6m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartDrawSealedLate", alertstate="firing", severity="warning", job="rushcart"}'
            value: 1

  - name: A payment that pays nothing is noticed among those that do
    interval: 30s
    input_series:
      - series: 'rushcart_payment_total{job="rushcart", instance="a", outcome="PAID"}'
        values: 0+9x19
      - series: 'rushcart_payment_total{job="rushcart", instance="a", outcome="WRONG_AMOUNT"}'
        values: 0x9 1x9
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartRefundDue", alertstate="firing"}
        eval_time: 4m
        exp_samples: []
      - expr: ALERTS{alertname="RushcartRefundDue", alertstate="firing"}
        eval_time: 6m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartRefundDue", alertstate="firing", severity="warning", job="rushcart", outcome="WRONG_AMOUNT"}'
            value: 1

  - name: A payment issue is an alert until it is settled
    interval: 30s
    input_series:
      - series: 'rushcart_payment_issues{job="rushcart", instance="a"}'
        values: 1x9 0x9
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartPaymentIssues", alertstate="firing"}
        eval_time: 4m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartPaymentIssues", alertstate="firing", severity="warning", job="rushcart"}'
            value: 1
      - expr: ALERTS{alertname="RushcartPaymentIssues", alertstate="firing"}
        eval_time: 6m
        exp_samples: []

  - name: An event in test mode is noticed
    interval: 30s
    input_series:
      - series: 'rushcart_ignored_provider_events_total{job="rushcart", instance="a", reason="TEST_MODE"}'
        values: 0x9 1x9
    promql_expr_test:
      - expr: ALERTS{alertname="RushcartTestPayments", alertstate="firing"}
        eval_time: 4m
        exp_samples: []
      - expr: ALERTS{alertname="RushcartTestPayments", alertstate="firing"}
        eval_time: 6m
        exp_samples:
          - labels: 'ALERTS{alertname="RushcartTestPayments", alertstate="firing", severity="warning", job="rushcart"}'
            value: 1
