# Capacity, from kube-state-metrics: how many more workers fit on nodes that others use too.
# It needs --metric-labels-allowlist=nodes=[node-pool]. Not for a pool whose nodes an autoscaler makes.
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata:
  name: shared
spec:
  site: OnPrem
  nodeSelector: {node-pool: shared}
  worker: {cpu: 16, memory: 32Gi}
  maxWorkers: 20
  signals:
    # Each `max by` keeps two replicas of kube-state-metrics from counting twice.
    capacity: |
      sum(
        clamp_min(floor(min by (node) (
          (
            max by (node, resource) (kube_node_status_allocatable)
            - (
              sum by (node, resource) (
                max by (node, resource, namespace, pod, container) (kube_pod_container_resource_requests)
                and on (namespace, pod) kube_pod_status_phase{phase=~"Pending|Running"} == 1
              )
              or 0 * max by (node, resource) (kube_node_status_allocatable)
            )
          )
          # The size of a worker, as in spec.worker.
          / on (resource) group_left () (
            label_replace(vector(16), "resource", "cpu", "", "")
            or label_replace(vector(32 * 2^30), "resource", "memory", "", "")
          )
        )), 0)
        * max by (node) (kube_node_labels{label_node_pool="shared"})
        * max by (node) (kube_node_status_condition{condition="Ready", status="true"})
        * (1 - max by (node) (kube_node_spec_unschedulable))
      )
