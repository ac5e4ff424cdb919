# Price, from Karpenter on AWS, for a pool with one worker on each node.
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata:
  name: spot
spec:
  site: Cloud
  nodeSelector: {karpenter.sh/capacity-type: spot, node.kubernetes.io/instance-type: c7i.4xlarge}
  worker: {cpu: 15, memory: 26Gi}
  maxWorkers: 50
  startupTime: 90s
  preemptible: true
  # Used when the signal fails, so give the highest price that you expect.
  price: {perWorkerHour: 0.72, billingIncrement: 1s, minimumBilled: 60s}
  signals:
    # A node may come in any zone that has the offering, so this takes the dearest of those.
    price: |
      max(
        karpenter_cloudprovider_instance_type_offering_price_estimate{instance_type="c7i.4xlarge", capacity_type="spot"}
        and on (instance_type, capacity_type, zone)
        karpenter_cloudprovider_instance_type_offering_available{instance_type="c7i.4xlarge", capacity_type="spot"} == 1
      )
