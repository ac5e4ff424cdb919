# Start-up time, from flatironinstitute/slurm-prometheus-exporter, for a pool whose pods wait in a
# Slurm partition's queue.
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata:
  name: slurm
spec:
  site: OnPrem
  nodeSelector: {node-pool: slurm}
  worker: {cpu: 64, memory: 240Gi}
  maxWorkers: 16
  startupTime: 30m
  maxWorkerLifetime: 12h
  signals:
    # In a steady queue the waiting jobs are on average half-way through, so a new one waits twice
    # their mean. 30 s are for the worker to start. An empty queue has no series: it counts as no
    # wait, but only while the exporter is there.
    startup: |
      30 + (
        2 * sum(slurm_job_seconds{state="pending", partition="batch"})
          / sum(slurm_job_count{state="pending", partition="batch"})
        or 0 * max(slurm_stats_jobs_total{state="started"})
      )
