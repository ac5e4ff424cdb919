"""The manifests that the demo applies, written to be read."""

import json

from stretto.cli.demo.sizing import CLOUD_STARTUP, Pools

COMMAND = ["reservoir", "--grid", "20x20x20", "--steps", "20"]
CLAIM = "results"
SELECTOR = "app.kubernetes.io/part-of=stretto-demo"
_LABELS = f"labels: {{{SELECTOR.replace('=', ': ')}}}"


def pools(sizes: Pools) -> str:
    return f"""\
# What an administrator writes: the kinds of machine, and their prices.
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata:
  name: onprem
  {_LABELS}
spec:
  site: OnPrem
  nodeSelector: {{node-pool: onprem}}
  worker: {{cpu: 1, memory: 1Gi}}
  maxWorkers: {sizes.onprem}
  startupTime: 1s
---
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata:
  name: cloud
  {_LABELS}
spec:
  site: Cloud
  nodeSelector: {{node-pool: cloud}}
  worker: {{cpu: 1, memory: 1Gi}}
  maxWorkers: {sizes.cloud}
  startupTime: {CLOUD_STARTUP}s
  # A cent a second, so that so short a run has a cost to show.
  price: {{perWorkerHour: 36, billingIncrement: 1s}}
---
# Where members' outputs are kept.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {CLAIM}
spec:
  accessModes: [ReadWriteMany]
  resources: {{requests: {{storage: 1Gi}}}}
"""


def stage(name: str, members: int, deadline: int | None) -> str:
    when = "pools: [onprem]" if deadline is None else f"deadline: {deadline}s"
    return f"""\
# What a user writes: what to run, and by when.
apiVersion: stretto.dev/v1alpha1
kind: EnsembleStage
metadata:
  name: {name}
  {_LABELS}
spec:
  # Each member draws its own permeability field, from its STRETTO_SEED.
  members: {{count: {members}, seed: 42}}
  template:
    image: stretto-reservoir  # The local cluster ignores it, and runs the command from its PATH.
    command: {json.dumps(COMMAND)}
  outputs: [wells.csv, state.npz]
  store: {{volume: {{claimName: {CLAIM}}}}}
  {when}
"""
