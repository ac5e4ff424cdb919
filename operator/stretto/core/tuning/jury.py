"""Which candidates give the right result: those that bear each other out.

Trials at one fraction fall into camps by their summaries. Of the option that divides them, the
camp with the most values is believed, and of equal ones that with the value which is listed first.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from stretto.api.tuning import Tuning
from stretto.core.events import Choice
from stretto.core.tuning import summaries
from stretto.core.tuning.tuner import Trial

# A value is no longer waited for after so many trials, and none is after so many in all.
_TRIES, _MOST_HEARD = 2, 12

Trait = tuple[str, str]


class Ruling(NamedTuple):
    sound: set[Choice]
    differing: dict[Choice, str]
    # While it is undecided: the candidates whose trial at this fraction would help.
    witnesses: list[Choice]
    fraction: float


def traits(choice: Choice) -> tuple[Trait, ...]:
    """The same options on other cores are no second opinion, unless there are no options."""
    return choice.options or (("", str(choice.cores)),)


def rule(
    trials: Iterable[Trial], candidates: Sequence[Choice], tuning: Tuning, first: float
) -> Ruling:
    """`candidates` have not failed, and are in the order of their listing."""
    by_fraction: dict[float, list[Trial]] = defaultdict(list)
    for trial in trials:
        by_fraction[trial.fraction].append(trial)
    sound, differing, values = set[Choice](), dict[Choice, str](), tuning.values

    for fraction in sorted({first, *by_fraction}):
        camps, settled = _ranked(_camps(by_fraction[fraction], tuning), values)
        agreed = sound - differing.keys()
        able = [each for each in candidates if each in agreed]
        if len(camps) > 1 or not able:
            best = camps[0] if camps else []
            if asked := _witnesses(by_fraction[fraction], best, able or candidates, settled):
                return Ruling(set(), differing, asked, fraction)
        sound.update(trial.choice for camp in camps[:1] for trial in camp)
        for trial in (trial for camp in camps[1:] for trial in camp):
            if cause := summaries.difference(trial.summary, camps[0][0].summary, tuning):
                differing.setdefault(trial.choice, f"{cause} with {camps[0][0].choice}")
            else:
                sound.add(trial.choice)
    # A program whose summary changes from run to run differs even from itself.
    trusted = [each for each in candidates if each in sound]
    return Ruling(set(trusted) - differing.keys() or set(trusted[:1]), differing, [], first)


def _ranked(
    camps: list[list[Trial]], values: dict[str, list[str]]
) -> tuple[list[list[Trial]], bool]:
    """The one to believe first; and whether more trials could not change that."""
    holders = Counter(trait for camp in camps for trait in _held(camp))
    names = {name for name, _ in holders}
    dividing = names - {name for (name, _), count in holders.items() if count > 1}

    def standing(camp: list[Trial]) -> tuple[int, list[int]]:
        def telling(found: Iterable[Trait]) -> list[Trait]:
            return [trait for trait in found if trait[0] in (dividing or names)]

        choices = (trial.choice for trial in camp)
        listed = min(
            [_place(values, each) for each in telling(c.options)] or [c.cores] for c in choices
        )
        return -len(telling(_held(camp))), listed

    camps = sorted(camps, key=standing)
    ahead = len(camps) < 2 or (len(dividing) <= 1 and standing(camps[0])[0] < standing(camps[1])[0])
    return camps, ahead


def _place(values: dict[str, list[str]], trait: Trait) -> int:
    listed = values.get(trait[0], [])
    return listed.index(trait[1]) if trait[1] in listed else len(listed)


def _held(camp: Iterable[Trial]) -> set[Trait]:
    return {trait for trial in camp for trait in traits(trial.choice)}


def _camps(trials: Iterable[Trial], tuning: Tuning) -> list[list[Trial]]:
    camps: list[list[Trial]] = []
    for trial in (each for each in trials if each.outcome == "finished"):
        like = (c for c in camps if not summaries.difference(trial.summary, c[0].summary, tuning))
        if camp := next(like, None):
            camp.append(trial)
        else:
            camps.append([trial])
    return camps


def _witnesses(
    trials: list[Trial], best: list[Trial], candidates: Sequence[Choice], settled: bool
) -> list[Choice]:
    """Two candidates that share a value may share its error, so each option needs two values."""
    if not set(candidates) & {trial.choice for trial in best}:
        tried = {trial.choice for trial in trials if trial.outcome != "cut"}
        held = {traits(trial.choice) for trial in best}
        untried = [each for each in candidates if each not in tried]
        return [each for each in untried if traits(each) in held] or untried
    if len(trials) >= _MOST_HEARD:
        return []
    held_values, heard = _held(best), {traits(trial.choice) for trial in trials}
    borne_out = {name for name, n in Counter(name for name, _ in held_values).items() if n > 1}
    tries = Counter(trait for each in heard for trait in each)

    def helps(trait: Trait) -> bool:
        return trait[0] not in borne_out and tries[trait] < _TRIES

    return [
        each
        for each in candidates
        if traits(each) not in heard
        and (not settled or any(helps(t) for t in traits(each) if t not in held_values))
    ]
