"""When a submission is expected, and whether holding nodes for it is worth the likely waste."""

import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from stretto.core.billing import Tariff
from stretto.core.prewarm.habits import Habits

_PRECEDENTS, _FEWEST = 12, 2
# Nodes are asked for this much earlier than they usually need, and a submission may be off by a
# share of that even if none has been yet.
_EARLY, _MOMENT, _OFF = 1.15, 2.0, 0.25


class Expectation(NamedTuple):
    kind: Hashable
    # When it would come, going by each precedent; and the chance that it comes at all.
    times: list[float]
    chance: float


class Window(NamedTuple):
    # The seconds saved, at their worth, less those wasted.
    gain: float
    start: float
    end: float
    kind: Hashable
    # How far its precedents disagree.
    spread: float


def expectations(habits: Habits) -> Iterator[Expectation]:
    past = list(habits.submissions)
    for kind in dict.fromkeys(each.kind for each in past):
        # On a timetable, whatever else is submitted in between.
        times = [each.time for each in past if each.kind == kind][-_PRECEDENTS - 1 :]
        yield Expectation(kind, [times[-1] + b - a for a, b in itertools.pairwise(times)], 1.0)
    for anchor in ("time", "ended") if past else ():
        # As a sequel, a while after the latest began or ended.
        since, pairs = getattr(past[-1], anchor), itertools.pairwise(past)
        sequels = [
            (then.kind, since + then.time - getattr(first, anchor))
            for first, then in pairs
            if first.kind == past[-1].kind and getattr(first, anchor) <= then.time
        ]
        if sequels and since < math.inf:
            kind, share = habits.likely(statistics.median(t for _, t in sequels)) or (None, 0.0)
            yield Expectation(kind, [t for k, t in sequels if k == kind][-_PRECEDENTS:], share)


def chosen(found: Iterable[Window]) -> Iterator[Window]:
    """For each kind, by the pattern that has been kept the most closely.

    While a stage has always taken as long, a timetable and a sequel fit alike, and they differ as
    soon as prewarming has shortened it. So both are allowed for.
    """
    by_kind: dict[Hashable, list[Window]] = defaultdict(list)
    for window in sorted(found, key=lambda each: each.spread):
        by_kind[window.kind].append(window)
    for first, *others in by_kind.values():
        alike = [
            each
            for each in (first, *others)
            if each.spread <= first.spread + _MOMENT
            if each.start <= first.end and first.start <= each.end
        ]
        yield first._replace(start=min(w.start for w in alike), end=max(w.end for w in alike))


def best(
    expected: Expectation, startup: float, tariff: Tariff, worth: float, now: float
) -> Window | None:
    """One precedent more than there are is taken to be a stage that never came."""
    times = sorted(time for time in expected.times if time > now)
    if len(times) < _FEWEST:
        return None
    each, lead, found = expected.chance / (len(times) + 1), _EARLY * startup + _MOMENT, []
    spread = statistics.pstdev(expected.times)
    for first, last in itertools.combinations(range(len(times)), 2):
        off = max(_OFF * lead, (times[last] - times[first]) / (last - first))
        start, end = math.floor(max(times[first] - off - lead, now)), math.ceil(times[last] + off)
        gain, in_vain = 0.0, 1.0
        for time in (time for time in times if time <= end):
            held = max(time - start, 0)
            gain += each * (worth * min(held, startup) - max(held - startup, 0))
            in_vain -= each
        gain -= in_vain * tariff.billed(end - start)
        found.append(Window(gain, start, end, expected.kind, spread))
    return max((window for window in found if window.gain > 0), key=lambda w: w.gain, default=None)
