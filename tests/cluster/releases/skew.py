"""Runs stages with an agent and an operator of two commits, each way round, and across an upgrade.

python -m tests.cluster.releases.skew OLDER [NEWER]
"""

import argparse

from tests.cluster.controller.user import User, indexes
from tests.cluster.kubectl import Kubectl, eventually
from tests.cluster.releases import checkout

MEMBERS = 20
# Every message is sent: progress, a checkpoint, a failure and its retry, and results.
SCRIPT = """
echo 0.5 > "$STRETTO_PROGRESS"
echo saved > "${STRETTO_CHECKPOINT:-.}/saved"
[ "$STRETTO_MEMBER $STRETTO_ATTEMPT" != "1 0" ]
[ "$STRETTO_MEMBER" -lt 10 ] || gate
"""


def run(bench, name, agent, operator, upgrade=None):
    kubectl = Kubectl(bench.cluster, name)
    kubectl.run("create", "namespace", name)
    kubectl.wait("serviceaccount", "default", bool)
    (scratch := bench.directory / name).mkdir()
    bench.use_agent(agent)
    bench.use_operator(operator)
    user = User(kubectl, scratch)
    user.pool(workers=3)
    user.stage(SCRIPT, MEMBERS, retries=1)
    eventually(lambda: user.starts().total() == 10 + 1 + 3, "three members to be held")
    if upgrade:
        bench.use_agent(upgrade)
        bench.use_operator(upgrade)
    kubectl.run("delete", "pod", user.pods()[0]["metadata"]["name"])
    user.open_gate()

    assert user.outputs(user.status("Complete")) == indexes(range(MEMBERS))
    # One retry, and the member whose worker was deleted.
    assert user.starts().total() == MEMBERS + 2, user.starts()
    user.pods_go()
    log = bench.operator.log.read_text()
    assert "Traceback" not in log, log
    print(f"{name}: each of {MEMBERS} members was published once.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("older")
    parser.add_argument("newer", nargs="?", default="HEAD")
    options = parser.parse_args()
    with checkout.bench() as bench:
        older, newer = map(bench.checkout, (options.older, options.newer))
        run(bench, "older-agent", older, newer)
        run(bench, "older-operator", newer, older)
        run(bench, "upgrade", older, older, upgrade=newer)


if __name__ == "__main__":
    main()
