# Stretto's alerts, as a plain Prometheus rules file. docs/monitoring.md describes them.
# `max by` makes one series of a stage, whichever operator exports it and whatever the reason.
groups:
  - name: stretto
    rules:
      - alert: StrettoDeadlineAtRisk
        expr: max by (namespace, stage) (stretto_stage_condition{condition="DeadlineAtRisk"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Stage {{ $labels.namespace }}/{{ $labels.stage }} may miss its deadline.
          description: >-
            Its chance of finishing in time is below its confidence, or the deadline has passed.
            The condition DeadlineAtRisk says what holds it back: see
            `kubectl describe stage -n {{ $labels.namespace }} {{ $labels.stage }}`.
            Raise its budget or a pool's maxWorkers, allow it another pool, or move the deadline.
            Each takes effect while it runs.

      - alert: StrettoBudgetNearlySpent
        expr: |-
          (
            sum by (namespace, stage) (max by (namespace, stage, pool) (stretto_stage_cost))
              / (max by (namespace, stage) (stretto_stage_budget) > 0) >= 0.9
            or max by (namespace, stage) (stretto_stage_condition{condition="BudgetExhausted"})
          )
          unless on (namespace, stage) stretto_stage_completion_timestamp_seconds
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Stage {{ $labels.namespace }}/{{ $labels.stage }} has nearly spent its budget.
          description: >-
            It has spent 90% of its budget, or what is left pays for no more workers. It will not
            spend more than the budget, so the members that remain may get only free pools. Compare
            status.forecast.cost with the budget, and raise spec.budget if the rest is worth it.

      - alert: StrettoStageStalled
        # A stage that has failed has this condition too, for the sake of GitOps tools.
        expr: |-
          max by (namespace, stage) (stretto_stage_condition{condition="Stalled"})
          unless on (namespace, stage) stretto_stage_completion_timestamp_seconds
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Stage {{ $labels.namespace }}/{{ $labels.stage }} is stalled.
          description: >-
            It cannot go on by itself. The condition Stalled names the cause, such as a missing
            image, claim or ConfigMap, a quota, or no pool that fits: see
            `kubectl describe stage -n {{ $labels.namespace }} {{ $labels.stage }}`.
            Put that right and the stage goes on, with what it has done so far.

      - alert: StrettoWorkflowDeadlineAtRisk
        expr: max by (namespace, workflow) (stretto_workflow_condition{condition="DeadlineAtRisk"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Workflow {{ $labels.namespace }}/{{ $labels.workflow }} may miss its deadline.
          description: >-
            Its chance of finishing in time is below its confidence, or the deadline has passed.
            The condition DeadlineAtRisk says what holds it back: see
            `kubectl describe ensembleworkflow -n {{ $labels.namespace }} {{ $labels.workflow }}`.
            Raise its budget or a pool's maxWorkers, allow it another pool, or move the deadline.
            Each takes effect while it runs. The forecast supposes that every cycle runs, so a loop
            that its `until` ends early may still be in time.

      - alert: StrettoWorkflowBudgetNearlySpent
        expr: |-
          (
            sum by (namespace, workflow) (max by (namespace, workflow, pool) (stretto_workflow_cost))
              / (max by (namespace, workflow) (stretto_workflow_budget) > 0) >= 0.9
            or max by (namespace, workflow) (stretto_workflow_condition{condition="BudgetExhausted"})
          )
          unless on (namespace, workflow) stretto_workflow_completion_timestamp_seconds
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Workflow {{ $labels.namespace }}/{{ $labels.workflow }} has nearly spent its budget.
          description: >-
            It has spent 90% of its budget, or what is left pays for no more workers. It will not
            spend more than the budget, so the steps that remain may get only free pools. Compare
            status.forecast.cost with the budget, and raise spec.budget if the rest is worth it.

      - alert: StrettoWorkflowStalled
        expr: |-
          max by (namespace, workflow) (stretto_workflow_condition{condition="Stalled"})
          unless on (namespace, workflow) stretto_workflow_completion_timestamp_seconds
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Workflow {{ $labels.namespace }}/{{ $labels.workflow }} is stalled.
          description: >-
            One of its steps cannot go on by itself. The condition Stalled names the step and the
            cause, such as a missing image, claim or table, a quota, or no pool that fits: see
            `kubectl describe ensembleworkflow -n {{ $labels.namespace }} {{ $labels.workflow }}`.
            Put that right and the workflow goes on, with what it has done so far.

      - alert: StrettoPoolFailing
        expr: max by (pool) (stretto_stage_pool_failing or stretto_workflow_pool_failing)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} gives no workers.
          description: >-
            Workers that were asked of it got no node, were refused, or ended before they were
            ready, and none has come since. Work goes to other pools, if there are any. The stage's
            or workflow's Events (PoolUnavailable, WorkerRefused, WorkerFailed) have the cause.
            Check the pool's nodeSelector, tolerations and worker size against its nodes, and then
            the autoscaler and the quotas.

      - alert: StrettoSignalStale
        expr: max by (pool, signal) (stretto_pool_signal_state{state!="Live"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.signal }} signal of pool {{ $labels.pool }} is not being read.
          description: >-
            Plans and bills go by what the pool declares, which may be out of date.
            `kubectl describe pool {{ $labels.pool }}` has the cause. Run the query in Prometheus,
            where it must give one fresh number, and check the operator's URL, token and CA.

      - alert: StrettoOperatorAway
        expr: max by (pool, operator) (stretto_pool_operator_away)
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: The operator {{ $labels.operator }} is away, and keeps room on pool {{ $labels.pool }}.
          description: >-
            Its namespaces are not served, and the other operators cannot use its part of the pool.
            Start it again. If it is gone for good, `kubectl describe pool {{ $labels.pool }}` has
            the command that frees its part.

      - alert: StrettoNoLeader
        expr: absent(stretto_leader == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No Stretto operator leads.
          description: >-
            No worker is added and no result is published, priced workers leave as their paid time
            ends, and the other alerts cannot be trusted. Look at the operator's pods, their log
            and the Lease. If one leads and is well, Prometheus is not scraping it: check the
            target, and the chart's networkPolicy.metricsFrom.
