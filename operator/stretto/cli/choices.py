"""A stage's or a workflow's options in words, and as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stretto.api import units
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.cli import routes, summary
from stretto.cli.runtimes import Assumed
from stretto.simulator.assumptions import Assumption
from stretto.simulator.preview import Option
from stretto.simulator.routes import Route
from stretto.simulator.workflow_preview import Share

_SOURCES = {"given": "--runtime", "measured": "earlier runs", "guessed": "a guess"}
_LABELS = {"fastest": "fastest", "unhurried": "none", "free": "free only"}


@dataclass(frozen=True)
class Choices:
    resource: EnsembleStage | EnsembleWorkflow
    # By step. A stage has one, with no name.
    assumed: Mapping[str, Assumed]
    options: list[Option]
    shares: Sequence[Share] = ()
    # The loops that have no `times`.
    endless: Sequence[str] = ()
    routes: Sequence[Route] = ()
    cautions: Sequence[str] = ()

    @property
    def noun(self) -> str:
        return "stage" if isinstance(self.resource, EnsembleStage) else "workflow"

    @property
    def runtimes(self) -> list[Assumption]:
        return [runtime for each in self.assumed.values() for runtime in each.runtimes]

    @property
    def own(self) -> Option:
        return next(option for option in self.options if option.own)

    def likely(self, option: Option) -> bool:
        """Whether it finishes, and by its deadline, if any, at the stage's confidence."""
        if option.outlook is None:
            return False
        probability = option.outlook.probability
        return probability is None or probability >= self.resource.spec.confidence


def label(option: Option) -> str:
    return _LABELS.get(option.kind) or units.span(option.deadline or 0)


def chance(probability: float) -> str:
    """A few hundred sampled futures cannot show that anything is certain."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def headline(choices: Choices) -> str:
    outlook = choices.own.outlook
    if outlook is None:
        return f"As written, the {choices.noun} would not finish."
    said = f"As written, it ends in about {units.span(outlook.finish)}"
    said += f" for about {units.money(outlook.cost)}" if outlook.cost else " at no cost"
    if outlook.probability is None:
        return f"{said}."
    due = units.span(choices.own.deadline or 0)
    return f"{said}. The chance of meeting the deadline of {due} is {chance(outlook.probability)}."


def text(choices: Choices) -> str:
    obstacle = choices.own.obstacle
    verdict = [headline(choices), *choices.cautions]
    verdict += [*([obstacle.message] if obstacle else []), *_way_out(choices)]
    measured = routes.text(choices.routes, choices.resource.spec.confidence, chance)
    parts = ["\n".join(verdict), _table(choices), _shares(choices), measured, _assumptions(choices)]
    return "\n\n".join(filter(None, parts))


def _way_out(choices: Choices) -> list[str]:
    if choices.likely(choices.own):
        return []
    for option in choices.options:
        if option.kind == "deadline" and option.outlook and choices.likely(option):
            cost = units.money(option.outlook.cost)
            return [f"The shortest deadline below that is safe is {label(option)}, for {cost}."]
    return []


def _table(choices: Choices) -> str:
    spec = choices.resource.spec
    pools = [a.pool for a in choices.runtimes if any(a.pool in o.workers for o in choices.options)]
    rows: list[list[object]] = [["  DEADLINE", "FINISH", "BOUND", "CHANCE", "COST", *pools]]
    for option in choices.options:
        figures = ["never", "-", "-", "-"]
        if option.outlook is not None:
            finish, bound, probability, cost = option.outlook
            odds = "-" if probability is None else chance(probability)
            figures = [units.span(finish), units.span(bound), odds, units.money(cost)]
        name = f"{'*' if option.own else ' '} {label(option)}"
        rows.append([name, *figures, *(option.workers.get(pool, "-") for pool in pools)])
    notes = [
        f"* is the {choices.noun} as written. It ends by BOUND with {100 * spec.confidence:g}% "
        "confidence." + " Under each pool are its workers." * (choices.noun == "stage")
    ]
    if spec.budget is not None:
        notes.append(f"Every option keeps to the budget of {units.money(spec.budget)}.")
    return "\n".join([summary.table(rows), "", *notes])


def _shares(choices: Choices) -> str:
    if not choices.shares:
        return ""
    rows: list[list[object]] = [["STEP", "RUNS", "MEMBERS", "TIME EACH", "COST EACH"]]
    for step, runs, members, seconds, cost in choices.shares:
        money = "-" if cost is None else units.money(cost)
        rows.append(
            [step, runs, members, "never" if seconds is None else units.span(seconds), money]
        )
    notes = ["As written, and if every step and cycle runs: until and when can only save."]
    if choices.endless:
        names = ", ".join(choices.endless)
        notes = [f"The RUNS in {names} are a guess. Give repeat.times to plan for another number."]
    return "\n".join([summary.table(rows), "", *notes])


def _assumptions(choices: Choices) -> str:
    first = int(choices.noun == "stage")
    rows = [
        [step, a.pool, a.cores, units.span(a.mean_seconds), _SOURCES[a.source]][first:]
        for step, each in choices.assumed.items()
        for a in each.runtimes
    ]
    spreads = sorted(each.spread for each in choices.assumed.values())
    spread = " to ".join(dict.fromkeys(f"{each:.2g}" for each in (spreads[0], spreads[-1])))
    notes = [f"Members are taken to differ with a spread of {spread}."]
    notes += dict.fromkeys(
        f"By its signals, {a.pool} now {', '.join(a.signals)}. The options allow for that."
        for a in choices.runtimes
        if a.signals
    )
    pool = "POOL" if first else "STEP:POOL"
    if any(a.source == "guessed" for a in choices.runtimes):
        notes.append(
            "A guess scales the other pools' runtimes by a member's cores. "
            f"Replace it with --runtime {pool}=DURATION."
        )
    elif any(map(_ignores_sizes, choices.assumed.values())):
        notes.append(
            "One runtime is assumed on all these sizes, which favours the small ones. "
            f"With only --runtime {pool}=DURATION, the others are scaled by their cores."
        )
    head = ["STEP", "POOL", "CORES", "RUNTIME", "FROM"][first:]
    return "\n".join([summary.table([head, *rows]), "", *notes])


def _ignores_sizes(assumed: Assumed) -> bool:
    given = [a for a in assumed.runtimes if a.source == "given"]
    return len({a.cores for a in given}) > len({a.mean_seconds for a in given}) == 1


def as_json(choices: Choices) -> dict[str, Any]:
    """Times are in seconds from its creation."""
    unfinished = dict.fromkeys(("finish", "bound", "probability", "cost"))
    steps = [
        each._asdict() | _assumed_as_json(choices.assumed[each.step]) for each in choices.shares
    ]
    return {
        "name": choices.resource.metadata.name,
        "confidence": choices.resource.spec.confidence,
        "budget": choices.resource.spec.budget,
        **(_assumed_as_json(choices.assumed[""]) if choices.noun == "stage" else {"steps": steps}),
        "routes": [routes.as_json(route) for route in choices.routes],
        "options": [
            {"kind": option.kind, "own": option.own, "deadline": option.deadline}
            | (option.outlook._asdict() if option.outlook else unfinished)
            | {"workers": option.workers, "obstacle": option.obstacle and option.obstacle._asdict()}
            for option in choices.options
        ],
    }


def _assumed_as_json(assumed: Assumed) -> dict[str, Any]:
    return {
        "spread": assumed.spread,
        "runtimes": [
            {"pool": a.pool, "cores": a.cores, "seconds": a.mean_seconds, "source": a.source}
            for a in assumed.runtimes
        ],
    }
