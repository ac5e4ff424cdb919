"""The workflow that the demo applies: workflow.yaml, with its comments, at the size asked for."""

import math
import re
from importlib.resources import files

NAME = "history-match"
# As workflow.yaml has them.
_MEMBERS, _SECONDS, _BUDGET = 64, 600, 6


def manifest(members: int, seed: int, deadline: int | None) -> str:
    growth = max(members / _MEMBERS, 1)
    changes = {
        f"count: {_MEMBERS}": f"count: {members}",
        f"--draw={_MEMBERS}": f"--draw={members}",
        "--seed=1": f"--seed={seed}",
        f"budget: {_BUDGET}": f"budget: {math.ceil(growth * _BUDGET)}",
        f"deadline: {_SECONDS}s": f"deadline: {math.ceil(growth * _SECONDS)}s",
    }
    if deadline is not None:
        changes[f"deadline: {_SECONDS}s"] = f"deadline: {deadline}s"
        changes["objective: Fastest"] = "objective: Cheapest"
    text = files(__package__).joinpath("workflow.yaml").read_text()
    return re.sub("|".join(changes), lambda found: changes[found[0]], text)
