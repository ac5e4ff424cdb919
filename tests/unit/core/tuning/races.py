"""Stages with `tuning` in the simulator."""

from collections import Counter

from tests.unit.core import builders

SOLVERS = {"ksp": ["gmres", "cg", "bicg"], "pc": ["bjacobi", "none"]}
# CG with block Jacobi is the best, and GMRES alone looks fastest because it gives up.
PAPER = [
    {"options": {"ksp": "gmres"}, "factor": 1.2},
    {"options": {"ksp": "bicg"}, "factor": 1.4},
    {"options": {"pc": "none"}, "factor": 6.0},
    {"options": {"ksp": "gmres", "pc": "none"}, "factor": 0.05, "fails": True},
    {"cores": 2, "factor": 0.6},
    {"cores": 4, "factor": 0.4},
]
BEST = ("ksp", "cg"), ("pc", "bjacobi")


def stage(members=128, options=SOLVERS, cores=(1, 2), span=False, tuning=None, **spec):
    command = ["model", *(f"{{{{ {name} }}}}" for name in options or ())]
    template = {"image": "model", "command": command, "mpi": {"spanWorkers": span}}
    given = {"options": options, "cores": cores and list(cores)} | (tuning or {})
    spec = {"benchmark": {"fraction": 0.1}, "tuning": given, "template": template} | spec
    return builders.stage(members, **spec)


def race(resource, truths=PAPER, pools=None, work=100, **world):
    pools = pools or [builders.pool("free", 1, cpu=4)]
    return builders.Run(pools, resource, work, world={"candidates": truths} | world)


def members(run, pool=None):
    found = (a for a in run.trace.attempts if not a.benchmark and pool in (None, a.pool))
    return sorted(found, key=lambda attempt: attempt.start)


def usual(run, pool=None):
    return Counter(each.choice for each in members(run, pool)).most_common(1)[0][0]


def trials(run):
    return [each for each in run.trace.attempts if each.fraction]


def verdicts(run, pool=0):
    rows = run.status.tuning[pool].candidates
    return {(*row.options.values(), row.cores): row.verdict for row in rows}


def said(run, reason):
    return [each.message for each in run.trace.decisions if each.reason == reason]
