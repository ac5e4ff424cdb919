# For `promtool test rules`. Beside each series that fires stand the near misses that must not.
rule_files: [../../../charts/stretto/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a deadline that stays at risk, whatever the reason and whichever operator says so
    interval: 1m
    input_series:
      - series: stretto_stage_condition{namespace="a",stage="late",condition="DeadlineAtRisk",reason="LowConfidence",instance="old"}
        values: 1 1 1 stale
      - series: stretto_stage_condition{namespace="a",stage="late",condition="DeadlineAtRisk",reason="DeadlinePassed",instance="new"}
        values: _ _ 1x20
      - series: stretto_stage_condition{namespace="a",stage="recovers",condition="DeadlineAtRisk",reason="LowConfidence"}
        values: 1x4 stale
      - series: stretto_stage_condition{namespace="b",stage="late",condition="DeadlineMet",reason="InTime"}
        values: 1x20
    alert_rule_test:
      - {alertname: StrettoDeadlineAtRisk, eval_time: 4m}
    promql_expr_test:
      - expr: count by (namespace, stage) (ALERTS{alertname="StrettoDeadlineAtRisk",alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{namespace="a",stage="late"}', value: 1}]

  - name: a budget that is nearly spent over all pools, or that buys no more
    interval: 1m
    input_series:
      - {series: 'stretto_stage_budget{namespace="a",stage="spender"}', values: 100x9}
      - {series: 'stretto_stage_cost{namespace="a",stage="spender",pool="x"}', values: 50x9}
      - {series: 'stretto_stage_cost{namespace="a",stage="spender",pool="y"}', values: 41x9}
      - {series: 'stretto_stage_budget{namespace="a",stage="held"}', values: 100x9}
      - {series: 'stretto_stage_cost{namespace="a",stage="held",pool="x"}', values: 60x9}
      - {series: 'stretto_stage_condition{namespace="a",stage="held",condition="BudgetExhausted"}', values: 1x9}
      - {series: 'stretto_stage_budget{namespace="a",stage="under"}', values: 100x9}
      - {series: 'stretto_stage_cost{namespace="a",stage="under",pool="x"}', values: 89x9}
      - {series: 'stretto_stage_budget{namespace="a",stage="finished"}', values: 100x9}
      - {series: 'stretto_stage_cost{namespace="a",stage="finished",pool="x"}', values: 99x9}
      - {series: 'stretto_stage_completion_timestamp_seconds{namespace="a",stage="finished"}', values: 5x9}
      - {series: 'stretto_stage_budget{namespace="a",stage="free"}', values: 0x9}
      - {series: 'stretto_stage_cost{namespace="a",stage="free",pool="x"}', values: 0x9}
      - {series: 'stretto_stage_budget{namespace="a",stage="twice",instance="old"}', values: 100x9}
      - {series: 'stretto_stage_budget{namespace="a",stage="twice",instance="new"}', values: 100x9}
      - {series: 'stretto_stage_cost{namespace="a",stage="twice",pool="x",instance="old"}', values: 50x9}
      - {series: 'stretto_stage_cost{namespace="a",stage="twice",pool="x",instance="new"}', values: 50x9}
    promql_expr_test:
      - expr: count by (stage) (ALERTS{alertname="StrettoBudgetNearlySpent",alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{stage="spender"}', value: 1}
          - {labels: '{stage="held"}', value: 1}

  - name: a stage that is stalled, and has not failed
    interval: 1m
    input_series:
      - {series: 'stretto_stage_condition{namespace="a",stage="stuck",condition="Stalled",reason="MissingConfigMap"}', values: 1x20}
      - {series: 'stretto_stage_condition{namespace="a",stage="brief",condition="Stalled",reason="MissingConfigMap"}', values: 1x9 stale}
      - {series: 'stretto_stage_condition{namespace="a",stage="failed",condition="Stalled",reason="InvalidSpec"}', values: 1x20}
      - {series: 'stretto_stage_completion_timestamp_seconds{namespace="a",stage="failed"}', values: 5x20}
    promql_expr_test:
      - expr: count by (stage) (ALERTS{alertname="StrettoStageStalled",alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{stage="stuck"}', value: 1}]

  - name: workflows that are at risk, nearly out of money or stalled
    interval: 1m
    input_series:
      - {series: 'stretto_workflow_condition{namespace="a",workflow="late",condition="DeadlineAtRisk"}', values: 1x20}
      - {series: 'stretto_workflow_condition{namespace="a",workflow="recovers",condition="DeadlineAtRisk"}', values: 1x4 stale}
      - {series: 'stretto_workflow_budget{namespace="a",workflow="spender"}', values: 100x20}
      - {series: 'stretto_workflow_cost{namespace="a",workflow="spender",pool="x"}', values: 50x20}
      - {series: 'stretto_workflow_cost{namespace="a",workflow="spender",pool="y"}', values: 41x20}
      - {series: 'stretto_workflow_budget{namespace="a",workflow="under"}', values: 100x20}
      - {series: 'stretto_workflow_cost{namespace="a",workflow="under",pool="x"}', values: 89x20}
      - {series: 'stretto_workflow_step_cost{namespace="a",workflow="under",step="s"}', values: 89x20}
      - {series: 'stretto_workflow_condition{namespace="a",workflow="held",condition="BudgetExhausted"}', values: 1x20}
      - {series: 'stretto_workflow_condition{namespace="a",workflow="stuck",condition="Stalled"}', values: 1x20}
      - {series: 'stretto_workflow_condition{namespace="a",workflow="brief",condition="Stalled"}', values: 1x9 stale}
      - {series: 'stretto_workflow_condition{namespace="a",workflow="failed",condition="Stalled"}', values: 1x20}
      - {series: 'stretto_workflow_budget{namespace="a",workflow="failed"}', values: 100x20}
      - {series: 'stretto_workflow_cost{namespace="a",workflow="failed",pool="x"}', values: 99x20}
      - {series: 'stretto_workflow_completion_timestamp_seconds{namespace="a",workflow="failed"}', values: 5x20}
    promql_expr_test:
      - expr: count by (workflow) (ALERTS{alertname="StrettoWorkflowDeadlineAtRisk",alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{workflow="late"}', value: 1}]
      - expr: count by (workflow) (ALERTS{alertname="StrettoWorkflowBudgetNearlySpent",alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{workflow="spender"}', value: 1}, {labels: '{workflow="held"}', value: 1}]
      - expr: count by (workflow) (ALERTS{alertname="StrettoWorkflowStalled",alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{workflow="stuck"}', value: 1}]

  - name: a pool that keeps failing is one alert, however many stages it fails
    interval: 1m
    input_series:
      - {series: 'stretto_stage_pool_failing{namespace="a",stage="one",pool="spot",reason="PoolUnavailable"}', values: 1x20}
      - {series: 'stretto_stage_pool_failing{namespace="b",stage="two",pool="spot",reason="WorkerFailed"}', values: 1x20}
      - {series: 'stretto_stage_pool_failing{namespace="a",stage="one",pool="slow",reason="PoolUnavailable"}', values: 1x14 stale}
      - {series: 'stretto_workflow_pool_failing{namespace="a",workflow="one",pool="spot",reason="PoolUnavailable"}', values: 1x20}
      - {series: 'stretto_workflow_pool_failing{namespace="a",workflow="one",pool="gpu",reason="PoolUnavailable"}', values: 1x20}
    promql_expr_test:
      - expr: count by (pool) (ALERTS{alertname="StrettoPoolFailing",alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{pool="spot"}', value: 1}, {labels: '{pool="gpu"}', value: 1}]

  - name: a signal that is held and then done without
    interval: 1m
    input_series:
      - {series: 'stretto_pool_signal_state{pool="spot",signal="price",state="Held",reason="NoSeries"}', values: 1x3 stale}
      - {series: 'stretto_pool_signal_state{pool="spot",signal="price",state="Declared",reason="NoSeries"}', values: _x4 1x9}
      - {series: 'stretto_pool_signal_state{pool="spot",signal="speed",state="Held",reason="Timeout"}', values: 1x3 stale}
      - {series: 'stretto_pool_signal_state{pool="spot",signal="speed",state="Live"}', values: _x4 1x9}
      - {series: 'stretto_pool_signal_state{pool="onprem",signal="speed",state="Live"}', values: 1x9}
    promql_expr_test:
      - expr: count by (pool, signal) (ALERTS{alertname="StrettoSignalStale",alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{pool="spot",signal="price"}', value: 1}]

  - name: an operator that stays away, once however many miss it; but not one that restarts
    interval: 1m
    input_series:
      - {series: 'stretto_pool_operator_away{pool="spot",operator="a",instance="b"}', values: 1x9}
      - {series: 'stretto_pool_operator_away{pool="spot",operator="a",instance="c"}', values: 1x9}
      - {series: 'stretto_pool_operator_away{pool="spot",operator="c",instance="b"}', values: _x3 1x1 stale}
    promql_expr_test:
      - expr: count by (operator) (ALERTS{alertname="StrettoOperatorAway",alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{operator="a"}', value: 1}]

  - name: no leader, be it that all stand by or that none answers; but not for a takeover
    interval: 1m
    input_series:
      - {series: 'stretto_leader{instance="first"}', values: 1x4 stale}
      - {series: 'stretto_leader{instance="second"}', values: 0x6 1x4 0x4 1x2 stale}
    promql_expr_test:
      - expr: &leaderless count(ALERTS{alertname="StrettoNoLeader",alertstate="firing"})
        eval_time: 6m
      - {expr: *leaderless, eval_time: 11m}
      - {expr: *leaderless, eval_time: 16m, exp_samples: [{labels: "{}", value: 1}]}
      - {expr: *leaderless, eval_time: 18m}
      - {expr: *leaderless, eval_time: 24m, exp_samples: [{labels: "{}", value: 1}]}
