"""A stage's ordinary life."""

import os

from stretto.local import reservoir
from tests.cluster.controller.user import indexes
from tests.cluster.kubectl import eventually


def test_a_stage_completes_with_every_output_there_exactly_once(user, kubectl):
    # Workers must be welcome where the strictest Pod Security profile is enforced.
    restricted = "pod-security.kubernetes.io/enforce=restricted"
    kubectl.run("label", "namespace", kubectl.namespace, restricted)
    pool = user.pool()
    user.stage(count=20)

    kubectl.run("wait", "--for=condition=Complete", "stage/stage", "--timeout=60s")

    status = user.status()
    assert (status["phase"], status["members"]["succeeded"]) == ("Succeeded", 20)
    assert status["pools"] == [{"name": pool, "workers": 0, "succeeded": 20, "cost": 0}]
    assert user.outputs(status) == indexes(range(20))
    assert user.starts() == dict.fromkeys(range(20), 1)
    user.pods_go()
    user.event("MembersSucceeded")
    assert f"on {pool}:" in kubectl.run("describe", "stage", "stage")
    metadata = kubectl.get("stage", "stage")["metadata"]
    assert "finalizers" not in metadata
    assert not [name for name in metadata["annotations"] if "kopf" in name]


def test_members_share_a_worker_as_its_cores_allow(user):
    user.pool(workers=1, cpu=6)
    user.stage('gate; test "$STRETTO_CORES" = 2', count=5, template={"cores": 2})

    status = user.running(3)
    assert (status["workers"], status["members"]["waiting"]) == (1, 2)

    user.open_gate()
    assert user.outputs(user.status("Complete")) == indexes(range(5))


def test_an_mpi_member_runs_on_two_ranks(user):
    path = os.pathsep.join([*map(str, reservoir.install()), os.defpath])
    python = str(reservoir.petsc_environment() / "bin" / "python")
    program = (
        "from mpi4py.MPI import COMM_WORLD as world\n"
        "ranks = world.gather(world.rank)\n"
        "if ranks: open('out', 'w').write(str(ranks))"
    )
    user.pool(workers=1, cpu=2)
    template = {"command": [python, "-Ic", program], "env": {"PATH": path}, "mpi": {}}
    user.stage(count=1, template=template)

    assert user.outputs(user.status("Complete")) == {0: "[0, 1]"}


def test_a_command_and_its_env_reach_the_member_as_typed(user):
    user.pool()
    command = ["sh", "-c", 'printf "%s|%s" "$1" "$TEXT" > out', "sh", "$(HOME) $$ a b; c"]
    user.stage(count=1, template={"command": command, "env": {"TEXT": "$(PATH) /stretto/work"}})

    assert user.outputs(user.status("Complete")) == {0: "$(HOME) $$ a b; c|$(PATH) /stretto/work"}


def test_a_running_stage_shows_in_worker_logs_and_metrics_and_leaves_no_series(
    user, kubectl, operator
):
    user.pool(workers=1)
    user.stage("gate", count=3)
    user.running(1)
    ours = {"namespace": kubectl.namespace, "stage": "stage"}

    (pod,) = user.pods()
    assert "Connected to 127.0.0.1" in kubectl.run("logs", pod["metadata"]["name"])
    assert operator.get("/healthz") == "ok\n"
    assert operator.samples("stretto_stage_members", state="waiting", **ours) == [2]
    assert sum(operator.samples("stretto_decisions_total")) >= 1

    user.open_gate()
    user.status("Complete")
    assert operator.samples("stretto_stage_members", state="succeeded", **ours) == [3]
    kubectl.run("delete", "ensemblestage", "stage")
    eventually(lambda: not operator.samples("stretto_stage_members", **ours), "the series to go")


def test_a_deleted_worker_costs_no_retry(user, kubectl):
    user.pool(workers=1)
    user.stage("gate", count=1, retries=0)
    eventually(user.starts, "the member to start")

    kubectl.run("delete", "pod", user.pods()[0]["metadata"]["name"])
    eventually(lambda: user.starts() == {0: 2}, "the member to start again")
    user.open_gate()

    assert user.outputs(user.status("Complete")) == indexes([0])
    assert "its pod was deleted" in user.event("WorkerLost")["message"]


def test_deleting_a_stage_removes_its_workers_and_frees_the_pool(user, kubectl):
    pool = user.pool()
    user.stage("gate")
    user.running(2)
    kubectl.wait("pool", pool, lambda pool: pool["status"]["workers"] == 2)

    kubectl.run("delete", "stage", "stage")

    user.pods_go()
    kubectl.wait("pool", pool, lambda pool: pool["status"]["workers"] == 0)
    eventually(lambda: not kubectl.list("ledgers"), "the ledger to go")


def test_a_stage_made_again_under_its_name_takes_nothing_from_the_old_one(user, kubectl):
    user.pool(workers=1)
    user.stage('test "$STRETTO_MEMBER" = 0 || gate', count=3)
    old = user.status(lambda status: status["members"]["succeeded"] == 1)

    kubectl.run("delete", "stage", "stage")
    user.stage(count=2, template={"command": ["sh", "-c", "echo new > out"]})

    new = user.status("Complete")
    assert user.outputs(new) == {0: "new", 1: "new"}
    assert user.outputs(old) == indexes([0])
    user.pods_go()


def test_stages_and_a_pool_with_the_longest_names_run_side_by_side(user, kubectl):
    user.pool("p" * (252 - len(kubectl.namespace)), nodeSelector={"pool": kubectl.namespace})
    names = ["a" * 252 + last for last in "xy"]
    for name in names:
        user.stage(count=1, name=name)

    for name in names:
        assert user.outputs(user.status("Complete", name)) == indexes([0])
