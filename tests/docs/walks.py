"""The ways through the manual: which pages a reader types into one shell, and what they have."""

from dataclasses import dataclass, field

from tests.docs import pages


@dataclass(frozen=True)
class Walk:
    """The keys of `before` and `after`, and the items of `failing`, are the starts of commands."""

    parts: list[str]
    """Pages, or `page#section`. A section that another walk names is left out of its page."""
    start: str = ""
    """What the pages take for granted."""
    before: dict[str, str] = field(default_factory=dict)
    """What the text has the reader do or own by then. `$FILES` is tests/docs/files."""
    after: dict[str, str] = field(default_factory=dict)
    """A check of what the text says will happen. `$SAID` is a file with the command's output."""
    failing: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """Keys of `checkout.EXTRAS`."""
    long: bool = True

    def blocks(self):
        named = {part for walk in WALKS.values() for part in walk.parts}
        for part in self.parts:
            for block in pages.pages()[part.partition("#")[0]].blocks:
                section = f"{block.page}#{block.section}"
                if part == (section if section in named else block.page):
                    yield block


ACTIVATE = ". .venv/bin/activate"


def _cluster(flags=""):
    return f"""{ACTIVATE}
        stretto cluster up --dir lab {flags}
        export KUBECONFIG=$PWD/lab/kubeconfig PATH=$PWD/lab/bin:$PATH"""


def _lab(flags=""):
    return f"{_cluster(flags)}\nkubectl apply -f examples/pools.yaml"


# install.md says to add the flags of its block "On the local cluster" there.
(HELM_FLAGS,) = (block for block in pages.blocks("sh") if block.text.startswith("--take-ownership"))
_LOCAL_HELM = f"""helm() {{
    case $1 in install|upgrade) set -- "$@" {HELM_FLAGS.text.strip()} ;; esac
    command helm "$@"
}}"""

WALKS = {
    "demo": Walk(
        ["README.md#stretto"],
        after={"make demo": "test -s stretto-demo/timeline.png"},
    ),
    "readme": Walk(
        ["README.md"],
        before={
            "stretto check": """
                cp -r examples/flow/deck deck && mv deck/FIVESPOT.DATA deck/CASE.DATA
                cp $FILES/readme/permeability.inc deck/include
                sed -i "/^INCLUDE/d; /include.permeability/{r deck/include/permeability.inc
                    d}" deck/CASE.DATA
                rm -r deck/include
                python $FILES/readme/cases.py""",
        },
        after={
            "stretto report sleep": "test -s sleep.html && grep -E '^cloud +[1-9]' $SAID",
            "stretto results cases": "grep FOPT results.csv && test -s outputs/7/CASE.UNSMRY",
        },
        needs=("flow",),
    ),
    "tutorial": Walk(
        ["docs/tutorial.md"],
        before={
            "stretto submit -f mine/stage.yaml --name bucket": r"""
                line=$(grep -h '^  store: {s3' $TRANSCRIPT/*.out)
                sed -i "/volume: {claimName/d; s|^  store:.*|$line|" mine/stage.yaml""",
        },
        after={
            "stretto results sweep": "grep -E '365 +400 +146000' $SAID",
            "stretto results fivespot --to": "test -s outputs/3/FIVESPOT.UNSMRY",
            "stretto members spoilt": "grep -E '^ +2 +failed' $SAID",
            "stretto logs spoilt": "grep oops $SAID",
            "stretto results bucket": """
                test -s from-s3/3/FIVESPOT.UNSMRY
                kubectl get stage bucket -o jsonpath='{.spec.store.s3.url}' | grep s3://""",
        },
        needs=("flow",),
    ),
    "commands": Walk(
        [
            "docs/commands.md",
            "docs/store.md",
            "docs/workflows.md",
            "docs/workflow-commands.md",
            "docs/python.md",
        ],
        start=f"{_lab()}\ncp -r $FILES/commands/* .",
        before={
            "stretto members sweep": "kubectl wait stage/sweep --for=condition=Failed --timeout=2m",
            "python ": "kubectl delete ensembleworkflow guess && rm -r scores",
        },
        after={
            "stretto results sweep --to": "grep 142227.9 sweep.csv && test -s outputs/0/oil.csv",
            "stretto simulate": "test -s sweep.html && test -s paper.html",
            "python ": "grep -E 'succeeded +5 +25' $SAID && test -s scores/3/score",
        },
        failing=("stretto check -f stage.yaml",),
        needs=("libraries",),
    ),
    "checkpoints": Walk(
        ["docs/checkpoints.md", "docs/urgency.md"],
        start=_lab(),
        before={"step=$(cat": "advance() { :; }; STRETTO_CHECKPOINT=$(mktemp -d)"},
        after={
            "while ": "grep -x 1000 $STRETTO_CHECKPOINT/step",
            "stretto watch count": "grep 'Starting from [1-9]' $SAID",
            "kubectl apply -f examples/storm": "kubectl get events | grep Preempted",
        },
    ),
    "tuning": Walk(
        ["docs/tuning.md"],
        start=_lab("--reservoir"),
        after={"stretto watch tuned": "kubectl get stage tuned -o yaml | grep 'verdict: Chosen'"},
    ),
    "history-matching": Walk(
        ["docs/history-matching.md"],
        after={
            "stretto results flow-esmda --step cycle": "test $(wc -l < posterior.csv) = 25",
            "stretto results flow-esmda --step fit": "test -s fit/0/fit.csv",
        },
        needs=("flow", "libraries"),
    ),
    "local-cluster": Walk(
        ["docs/local-cluster.md"],
        start=ACTIVATE,
        before={
            "kubectl annotate": f"""{_cluster("--prometheus")}
                kubectl apply -f examples/sleep.yaml
                kubectl wait nodes -l node-pool=cloud --for=create --timeout=40s""",
            "python ": "stretto cluster down --dir lab",
        },
        after={"kubectl delete nodes": "grep deleted $SAID", "curl ": "grep success $SAID"},
    ),
    "install": Walk(
        ["docs/install.md", "docs/monitoring.md", "docs/security.md"],
        start=f"{_cluster('--no-operator')}\n{_LOCAL_HELM}",
        before={
            # The first page ends by removing all that the others need.
            "curl -s": """
                helm install stretto charts/stretto -n stretto-system \
                    --create-namespace -f values.yaml
                helm test stretto -n stretto-system""",
        },
        after={
            "kubectl get workerpools": "grep general $SAID",
            "kubectl -n stretto-system patch secret": "grep 'patched$' $SAID",
        },
        needs=("helm", "promtool"),
    ),
    "simulating": Walk(["docs/simulating.md", "docs/tables.md"], start=ACTIVATE, long=False),
    "programs": Walk(
        ["docs/assimilate.md", "docs/reservoir.md"],
        after={"assimilate ": r"grep -E '^0,[56]\.' members.csv"},
        long=False,
    ),
    "members": Walk(
        ["docs/members.md"],
        start=f"{ACTIVATE}\ncp examples/sweep.yaml stage.yaml",
        long=False,
    ),
    "contributing": Walk(["CONTRIBUTING.md", "docs/simulation-testing.md"]),
}
