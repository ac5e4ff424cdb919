"""A stage's options in words, and as JSON."""

from dataclasses import dataclass
from typing import Any

from stretto.api import units
from stretto.api.stage import EnsembleStage
from stretto.cli import summary
from stretto.simulator.assumptions import Assumption
from stretto.simulator.preview import Option

_SOURCES = {"given": "--runtime", "measured": "earlier runs", "guessed": "a guess"}
_LABELS = {"fastest": "fastest", "unhurried": "none", "free": "free only"}


@dataclass(frozen=True)
class Choices:
    stage: EnsembleStage
    assumed: list[Assumption]
    spread: float
    options: list[Option]

    @property
    def own(self) -> Option:
        return next(option for option in self.options if option.own)

    def likely(self, option: Option) -> bool:
        """Whether it finishes, and by its deadline, if any, at the stage's confidence."""
        if option.outlook is None:
            return False
        probability = option.outlook.probability
        return probability is None or probability >= self.stage.spec.confidence


def label(option: Option) -> str:
    return _LABELS.get(option.kind) or units.span(option.deadline or 0)


def chance(probability: float) -> str:
    """A few hundred sampled futures cannot show that anything is certain."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def headline(choices: Choices) -> str:
    outlook = choices.own.outlook
    if outlook is None:
        return "As written, the stage would not finish."
    said = f"As written, it ends in about {units.span(outlook.finish)}"
    said += f" for about {units.money(outlook.cost)}" if outlook.cost else " at no cost"
    if outlook.probability is None:
        return f"{said}."
    due = units.span(choices.own.deadline or 0)
    return f"{said}. The chance of meeting the deadline of {due} is {chance(outlook.probability)}."


def text(choices: Choices) -> str:
    obstacle = choices.own.obstacle
    verdict = [headline(choices), *([obstacle.message] if obstacle else []), *_way_out(choices)]
    return "\n\n".join(["\n".join(verdict), _table(choices), _assumptions(choices)])


def _way_out(choices: Choices) -> list[str]:
    if choices.likely(choices.own):
        return []
    for option in choices.options:
        if option.kind == "deadline" and option.outlook and choices.likely(option):
            cost = units.money(option.outlook.cost)
            return [f"The shortest deadline below that is safe is {label(option)}, for {cost}."]
    return []


def _table(choices: Choices) -> str:
    spec = choices.stage.spec
    pools = [a.pool for a in choices.assumed if any(a.pool in o.workers for o in choices.options)]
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
        f"* is the stage as written. It ends by BOUND with {100 * spec.confidence:g}% confidence. "
        "Under each pool are its workers."
    ]
    if spec.budget is not None:
        notes.append(f"Every option keeps to the budget of {units.money(spec.budget)}.")
    return "\n".join([summary.table(rows), "", *notes])


def _assumptions(choices: Choices) -> str:
    rows = [
        [a.pool, a.cores, units.span(a.mean_seconds), _SOURCES[a.source]] for a in choices.assumed
    ]
    notes = [f"Members are taken to differ with a spread of {choices.spread:.2g}."]
    notes += [
        f"By its signals, {a.pool} now {', '.join(a.signals)}. The options allow for that."
        for a in choices.assumed
        if a.signals
    ]
    given = [a for a in choices.assumed if a.source == "given"]
    if any(a.source == "guessed" for a in choices.assumed):
        notes.append(
            "A guess scales the other pools' runtimes by a member's cores. "
            "Replace it with --runtime POOL=DURATION."
        )
    elif len({a.cores for a in given}) > len({a.mean_seconds for a in given}) == 1:
        notes.append(
            "One runtime is assumed on all these sizes, which favours the small ones. "
            "With only --runtime POOL=DURATION, the others are scaled by their cores."
        )
    return "\n".join([summary.table([["POOL", "CORES", "RUNTIME", "FROM"], *rows]), "", *notes])


def as_json(choices: Choices) -> dict[str, Any]:
    """Times are in seconds from the stage's creation."""
    unfinished = dict.fromkeys(("finish", "bound", "probability", "cost"))
    return {
        "name": choices.stage.metadata.name,
        "confidence": choices.stage.spec.confidence,
        "budget": choices.stage.spec.budget,
        "spread": choices.spread,
        "runtimes": [
            {"pool": a.pool, "cores": a.cores, "seconds": a.mean_seconds, "source": a.source}
            for a in choices.assumed
        ],
        "options": [
            {"kind": option.kind, "own": option.own, "deadline": option.deadline}
            | (option.outlook._asdict() if option.outlook else unfinished)
            | {"workers": option.workers, "obstacle": option.obstacle and option.obstacle._asdict()}
            for option in choices.options
        ],
    }
