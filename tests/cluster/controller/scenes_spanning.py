"""Run by `test_spanning.py`, with the whole cluster in a network of its own."""

import json
import os

import numpy as np
import psutil
import pytest

from stretto.local import reservoir
from tests import network
from tests.cluster.kubectl import eventually

RUN = "reservoir --grid 20x20x10 --steps 60 --seed 5"
# Each rank says where it is, and waits to be let on, so that the test can pick its moment.
SCRIPT = f"""
echo $$ > "$SCRATCH/rank-$STRETTO_ATTEMPT-$PMI_RANK$OMPI_COMM_WORLD_RANK"
until [ -e "$SCRATCH/gate" ]; do sleep 0.05; done
exec {RUN}
"""
ZONE = "topology.kubernetes.io/zone"


@pytest.fixture(scope="session", autouse=True)
def _isolated():
    network.require_own()


def submit(user, mpi, name="stage", script=SCRIPT, **spec):
    path = os.pathsep.join([*map(str, reservoir.install_spanning(mpi)), os.defpath])
    template = {
        "command": ["sh", "-c", script],
        "cores": 2,
        "mpi": {"spanWorkers": True},
        "env": {"PATH": path, "SCRATCH": str(user.scratch)},
    }
    user.stage(count=1, name=name, template=template, outputs=["state.npz"], retries=0, **spec)


def ranks(user, attempt=0):
    def pid(rank):
        path = user.scratch / f"rank-{attempt}-{rank}"
        return eventually(lambda: path.exists() and path.read_text(), f"rank {rank}")

    return [psutil.Process(int(pid(rank))) for rank in range(2)]


def agent_of(rank):
    return next(each for each in rank.parents() if "agent" in each.name())


def result(user, name="stage"):
    """The published state, and the record of the last attempt."""
    status = user.status(lambda status: status["phase"] in ("Succeeded", "Failed"), name, 120)
    assert status["phase"] == "Succeeded", status
    kubectl = user.kubectl
    store = kubectl.cluster.volume(kubectl.namespace, "results") / status["storePath"]
    with np.load(store / "members/0/state.npz") as state:
        return dict(state), json.loads(max(store.glob("attempts/0/*.json")).read_text())


def pool_of_small_workers(user):
    selector = {"pool": user.kubectl.namespace, ZONE: "a"}
    return user.pool("small", workers=3, cpu=1, nodeSelector=selector, topologyKey=ZONE)


@pytest.mark.parametrize("mpi", ["mpich", "openmpi"])
def test_two_pods_give_the_result_of_one(user, operator, mpi):
    submit(user, mpi, pools=[pool_of_small_workers(user)])
    first, second = ranks(user)
    assert agent_of(first) != agent_of(second) and first.cwd() != second.cwd()
    assert all("podAffinity" in pod["spec"]["affinity"] for pod in user.pods())
    operator.kill()
    operator.start()
    user.open_gate()
    spanned, record = result(user)
    assert record["attempt"] == 0 and len(set(record["workers"])) == 2

    submit(user, mpi, "one-pod", pools=[user.pool("large", workers=1, cpu=2)])
    whole, record = result(user, "one-pod")
    assert "workers" not in record
    for field in ("saturation", "pressure"):
        np.testing.assert_array_equal(spanned[field], whole[field])


@pytest.mark.parametrize(
    ("mpi", "victim"), [("mpich", 1), ("openmpi", 1), ("mpich", 0), ("openmpi", 0)]
)
def test_a_killed_pod_leaves_no_rank_and_the_member_finishes_elsewhere(user, mpi, victim):
    steps = RUN.replace("60", "$((STRETTO_ATTEMPT ? 60 : 100000))")
    script = SCRIPT.replace(RUN, f'{steps} >> "$SCRATCH/log"')
    user.open_gate()
    submit(user, mpi, script=script, pools=[pool_of_small_workers(user)])
    before, log = ranks(user), user.scratch / "log"
    eventually(lambda: log.exists() and "step " in log.read_text(), "the first step")
    agent = agent_of(before[victim])
    (killed,) = (
        pod["metadata"]["labels"]["stretto.dev/worker"]
        for pod in user.pods()
        if pod["metadata"]["name"] == agent.environ()["HOSTNAME"]
    )
    agent.kill()
    eventually(lambda: not any(rank.is_running() for rank in before), "the ranks to go", 10)
    _, record = result(user)
    assert record["attempt"] > 0 and len(record["workers"]) == 2
    assert killed not in record["workers"]
