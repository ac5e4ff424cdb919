"""What is under way when a release's state is recorded.

Members learn from a ConfigMap whether they run before the recording or after it. Before, those that
are `held` save a checkpoint and never end. Each one's output is its phase and its checkpoint.
"""

from tests.cluster.controller.user import User

HELD = """
saved=${STRETTO_CHECKPOINT:-.}/saved
if [ "$PHASE" = before ] && [ "$1" = held ]; then echo "saved" > "$saved"; exec sleep 3600; fi
[ "$1" != broken ] || { echo "no convergence" >&2; exit 3; }
echo "$PHASE" $(cat "$saved" 2>/dev/null) | tee out
echo "{\\"square\\": $((STRETTO_MEMBER * STRETTO_MEMBER))}" > "$STRETTO_SUMMARY"
"""
FATES = ["quick", "quick", "broken", "held", "held", "held"]
STORES = ("volume", "bucket")
CYCLES = 3


def prepare(kubectl, phase, s3_keys):
    """The namespace, with all that is not Stretto's."""
    kubectl.run("create", "namespace", kubectl.namespace)
    kubectl.wait("serviceaccount", "default", bool)
    table = "".join(f"{line}\n" for line in ("fate", *FATES))
    kubectl.apply(
        _core("ConfigMap", "phase", data={"PHASE": phase}),
        _core("ConfigMap", "table", data={"fates.csv": table}),
        _core("Secret", "keys", stringData=dict(s3_keys)),
    )


def start(kubectl, scratch, bucket, endpoint, workflows):
    user = User(kubectl, scratch)
    volume = {"volume": {"claimName": "results"}}
    s3 = {"s3": {"url": bucket, "endpoint": endpoint, "secretName": "keys"}}
    whole = {"budget": 100_000, "objective": "Fastest"}
    table = {"table": {"configMap": "table"}}
    for name, store in zip(STORES, (volume, s3), strict=True):
        spec = _spec("{{ fate }}", table) | {"retries": 0, "quorum": 5, "store": store}
        _create(kubectl, "EnsembleStage", name, spec | whole | {"pools": [user.cloud(name, 2)]})
    free = {"store": volume, "pools": [user.pool(workers=2)]}
    _create(kubectl, "EnsembleStage", "finished", _spec("quick", {"count": 2}) | free)
    user.status("Complete", "finished")
    for name in STORES:
        user.status(lambda status: _counts(status) == (2, 1, 2), name, timeout=120)
    if workflows:
        fate = '$([ "$STRETTO_CYCLE" = 1 ] && echo held)'
        first, second = _spec("quick", {"count": 2}), _spec("", {"count": 1})
        second["template"]["command"][2] = f'set -- "{fate}"\n{HELD}'
        second["inputs"] = [{"step": "spread", "members": "All", "to": "all"}]
        steps = [{"name": "spread", "spec": first}, {"name": "gather", "spec": second}]
        loop = {"name": "cycle", "repeat": {"times": CYCLES}, "steps": steps}
        _create(kubectl, "EnsembleWorkflow", "flow", free | {"steps": [loop]})


def _counts(status):
    return tuple(status["members"][state] for state in ("succeeded", "failed", "running"))


def _spec(fate, members):
    template = {
        "image": "member",
        "command": ["sh", "-ec", HELD, "member", fate],
        "podTemplate": {"envFrom": [{"configMapRef": {"name": "phase"}}]},
    }
    return {"members": members, "template": template, "outputs": ["out"]}


def _core(kind, name, **content):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **content}


def _create(kubectl, kind, name, spec):
    kubectl.apply(_core(kind, name, spec=spec) | {"apiVersion": "stretto.dev/v1alpha1"})
