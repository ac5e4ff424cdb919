"""A real MPI member loses its worker, and another pool finishes it with other ranks."""

import os
import re
import subprocess

import numpy as np
import psutil
import pytest

from stretto.local import reservoir
from tests.cluster.kubectl import eventually

STEPS = 3000
RUN = f"reservoir --grid 20x20x10 --steps {STEPS} --seed 5"


def agent_of(pid):
    return next(each for each in psutil.Process(pid).parents() if "agent" in each.name())


@pytest.mark.long
def test_a_member_killed_at_80_percent_ends_as_if_it_had_never_been(user, kubectl, tmp_path):
    path = os.pathsep.join([*map(str, reservoir.install()), os.defpath])
    first = user.pool("two-cores", workers=1, cpu=2)
    command = f'echo $$ > "$SCRATCH/rank"; exec {RUN} >> "$SCRATCH/log-$STRETTO_ATTEMPT"'
    env = {"PATH": path, "SCRATCH": str(tmp_path)}
    template = {"command": ["sh", "-c", command], "mpi": {}, "env": env}
    user.stage(
        count=1, template=template, outputs=["state.npz"], checkpointInterval="1s", retries=0
    )
    second = user.pool("one-core", workers=1, cpu=1)

    def log(attempt):
        return "".join(each.read_text() for each in tmp_path.glob(f"log-{attempt}"))

    eventually(lambda: f"step {STEPS * 4 // 5}/" in log(0), "80% of the steps", 300)
    agent = agent_of(int((tmp_path / "rank").read_text()))
    agent.suspend()
    user.edit(pools=[second])
    agent.kill()

    status = user.status("Complete", timeout=300)
    assert {use["name"]: use["succeeded"] for use in status["pools"]} == {first: 0, second: 1}
    assert "on 2 rank" in log(0)
    assert "on 1 rank" in log(1)
    resumed_at = int(re.search(r"step (\d+)/", log(1))[1])
    assert resumed_at > 1
    subprocess.run(RUN.split(), cwd=tmp_path, env={"PATH": path}, check=True, capture_output=True)
    published = kubectl.cluster.volume(kubectl.namespace, "results") / status["storePath"]
    with (
        np.load(published / "members/0/state.npz") as got,
        np.load(tmp_path / "state.npz") as whole,
    ):
        apart = {name: np.abs(got[name] - whole[name]).max() for name in ("saturation", "pressure")}
        print(f"Resumed at step {resumed_at} of {STEPS}. The largest differences: {apart}")
        assert apart["saturation"] < 1e-5
        assert apart["pressure"] < 1e-6 * whole["pressure"].max()
