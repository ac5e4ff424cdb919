"""How the candidates stand on one pool, and which trial would tell the most."""

import itertools
import math
from collections import Counter, defaultdict
from typing import NamedTuple

from stretto.api.stage import EnsembleStageSpec
from stretto.api.tuning import Verdict
from stretto.core import admission
from stretto.core.admission import Fit
from stretto.core.events import Choice
from stretto.core.stage import Stage
from stretto.core.tuning import jury, times
from stretto.core.tuning.times import Times
from stretto.core.tuning.tuner import Trial, digest

# Each further trial of a candidate runs this many times as much of the member.
_GROWTH = 3
# And once that is all of it, it is repeated at most so often.
_REPEATS = 3
# A trial is stopped when it has taken this many times as long as the best.
CUT = 1.5
# The share of what is unknown of a candidate that one more trial clears up.
_LEARNED = 0.6
# Besides its fraction, a trial is taken to cost this share of a member for starting.
_START = 0.1
# What checking a choice again is expected to save.
_RECHECK = 0.1
_MOST_TOLD, _MESSAGE = 12, 300


class Prospect(NamedTuple):
    members: float
    """How many members must be left to run for the trial to pay."""
    choice: Choice
    fraction: float


def of(stage: Stage, pool: str) -> "Standing":
    tuner, resource = stage.tuner, stage.pools[pool].resource
    key = tuner.version, stage.resource, resource
    known, standing = tuner.standings.get(pool, (None, None))
    if known != key:
        standing = _shared(stage, pool) or Standing(stage, pool)
        tuner.standings[pool] = key, standing
    assert isinstance(standing, Standing)
    return standing


def _shared(stage: Stage, pool: str) -> "Standing | None":
    """Pools of one size stand alike while nothing is known of them, and a stage may have 100."""
    tuner = stage.tuner
    own = tuner.inherited.get(pool) or pool in tuner.too_wide or pool in tuner.drifted
    if own or any(each.pool == pool for each in tuner.trials):
        return None
    sizes = str(admission.fits(stage.spec, stage.pools[pool].resource.spec))
    if tuner.standings.get(sizes, (None,))[0] != (key := (tuner.version, stage.resource)):
        tuner.standings[sizes] = key, Standing(stage, pool)
    standing: Standing = tuner.standings[sizes][1]
    return standing


def brief(message: str) -> str:
    """The start names the cause, and the end is the last of stderr."""
    message, third = " ".join(message.split()), _MESSAGE // 3
    return message if len(message) <= _MESSAGE else f"{message[:third]} … {message[-2 * third :]}"


def _fractions(spec: EnsembleStageSpec) -> list[float]:
    """A command of the benchmark's own may know nothing of fractions."""
    found = [spec.benchmark.fraction if spec.benchmark else 1.0]
    while found[-1] < 1 and not (spec.benchmark and spec.benchmark.command):
        found.append(round(grown, 9) if (grown := found[-1] * _GROWTH) < 0.75 else 1.0)
    return found


class Standing:
    def __init__(self, stage: Stage, pool: str) -> None:
        spec, tuner, tuning = stage.spec, stage.tuner, stage.spec.tuning
        assert tuning
        values = [[(name, each) for each in listed] for name, listed in tuning.values.items()]
        sizes = admission.fits(spec, stage.pools[pool].resource.spec)
        widest = max(tuner.too_wide.get(pool, (math.inf,))[0] - 1, sizes[0].width)
        self.fits: dict[Choice, Fit] = {
            Choice(options, fit.cores): fit
            for fit in sizes
            if fit.width <= widest
            for options in itertools.product(*values)
        }
        self.trials = [each for each in tuner.trials if each.pool == pool]
        self._own: dict[Choice, list[Trial]] = {}
        for trial in self.trials:
            self._own.setdefault(trial.choice, []).append(trial)
        self._heats = Counter((each.choice, each.fraction) for each in self.trials)
        self._fractions = _fractions(spec)
        self.failed = self._failures(pool, tuner.trials, any_cores=not tuning.cores)
        able = [each for each in self.fits if each not in self.failed]
        heard = (t for t in tuner.trials if t.outcome != "failed" or t.choice in self.failed)
        self._ruling = jury.rule(heard, able, tuning, self._fractions[0])
        outcomes = {each.outcome for each in self.trials}
        if "failed" in outcomes and "finished" not in outcomes and self._ruling.sound:
            # The pool itself may be at fault.
            asked = [each for each in able if each in self._ruling.sound]
            self._ruling = self._ruling._replace(sound=set(), witnesses=asked)
        self._times = Times(pool, list(self.fits), tuner.trials)
        self.logs, sound = self._times.logs, self._ruling.sound

        remembered = tuner.inherited.get(pool, {})
        earlier = {c: math.log(s) for c in able if remembered and (s := remembered.get(digest(c)))}
        self.inherited = bool(earlier) and not (sound and self.trials)
        """Whether what it goes by was measured by an earlier stage."""
        if self.inherited:
            self.logs, sound = earlier, set(earlier)
        cleared = sound - tuner.convicted.keys()
        doubted = pool in tuner.drifted or not cleared
        self.reused = self.inherited and not (self.trials or doubted)
        self.sound = [each for each in able if each in (cleared or sound)]
        """Those that members may run with."""
        convicted = {c: why for c, why in tuner.convicted.items() if c in self.fits}
        self.failed |= {c: why for c, why in convicted.items() if c not in self.sound}
        self._prospects: dict[tuple[Choice, float], list[Prospect]] = {}

    def _failures(self, pool: str, trials: list[Trial], *, any_cores: bool) -> dict[Choice, str]:
        """One that has failed on another pool is not tried on this, unless all do there."""
        working = {each.pool for each in trials if each.outcome == "finished"}
        doubtful = {each.pool for each in trials} - working
        excused = doubtful if working or len(doubtful) < 2 else set()
        cores = next(iter(self.fits)).cores
        proven = {each.choice for each in self.trials if each.outcome == "finished"}
        found = {}
        for each in (each for each in trials if each.outcome == "failed"):
            choice = each.choice._replace(cores=cores) if any_cores else each.choice
            carried = choice not in proven and each.pool not in excused
            if choice in self.fits and (each.pool == pool or carried):
                found[choice] = each.message
        return found

    @property
    def hopeless(self) -> bool:
        return not (self.sound or self._ruling.witnesses)

    def reasons(self) -> str:
        """Those of the failed candidates, each said once."""
        by_cause: dict[str, list[str]] = defaultdict(list)
        for choice, cause in self.failed.items():
            by_cause[brief(cause)].append(f"({choice})")
        told = [
            " ".join(who[:_MOST_TOLD])
            + f" and {len(who) - _MOST_TOLD} more" * (len(who) > _MOST_TOLD)
            + f": {cause.rstrip('.')}."
            for cause, who in by_cause.items()
        ]
        rest = " The others are in status.tuning." * (len(told) > _MOST_TOLD)
        return " ".join(told[:_MOST_TOLD]) + rest

    def share(self, choice: Choice) -> float:
        """Of a worker, that a member takes."""
        return self.fits[choice].width / self.fits[choice].slots

    def score(self, choice: Choice, ample: float = 0.0) -> float:
        return self.logs[choice] + math.log(max(self.share(choice), ample))

    def best(self, ample: float = 0.0) -> Choice:
        return min(self.sound, key=lambda each: self.score(each, ample))

    def ratio(self, choice: Choice | None, other: Choice) -> float:
        """Of their times; 1 if that is not known."""
        if choice is None or choice not in self.logs or other not in self.logs:
            return 1.0
        return math.exp(self.logs[choice] - self.logs[other])

    def verdict(self, choice: Choice) -> tuple[Verdict, str | None]:
        if choice in self.sound:
            return "Sound", None
        if choice in self.failed:
            return "Failed", self.failed[choice]
        if choice in self._ruling.differing:
            return "Differs", self._ruling.differing[choice]
        own = [each.outcome for each in self._own.get(choice, ())]
        return "Slow" if own and "finished" not in own else "Unchecked", None

    def witnesses(self, under_way: list[Choice]) -> list[Prospect]:
        """While no result has been borne out. The most unlike those tried so far comes first."""
        heard = [*under_way, *(each.choice for each in self.trials)]
        seen = Counter(trait for choice in heard for trait in jury.traits(choice))
        busy, fraction = set(map(jury.traits, under_way)), self._ruling.fraction

        def order(choice: Choice) -> tuple[int, float]:
            return sum(seen[trait] for trait in jury.traits(choice)), self.share(choice)

        members = 2 * (fraction + _START) / _RECHECK if self.sound else 0.0
        wanted = (each for each in self._ruling.witnesses if jury.traits(each) not in busy)
        return [Prospect(members, each, fraction) for each in sorted(wanted, key=order)]

    def prospects(self, leader: Choice, ample: float) -> list[Prospect]:
        """The most rewarding first."""
        if (leader, ample) not in self._prospects:
            doubts = self._times.doubts(leader)
            found = (self._prospect(each, leader, doubts[each], ample) for each in self.fits)
            self._prospects[leader, ample] = sorted(filter(None, found), key=lambda p: p.members)
        return self._prospects[leader, ample]

    def _prospect(
        self, rival: Choice, leader: Choice, doubt: float, ample: float
    ) -> Prospect | None:
        if rival == leader or rival in self.failed or rival in self._ruling.differing:
            return None
        own = self._own.get(rival, ())
        finished, fractions = sum(each.outcome == "finished" for each in own), self._fractions
        if len(own) >= (len(fractions) + _REPEATS if finished else 2):
            return None
        fraction = fractions[min(finished, len(fractions) - 1)]
        behind = self.score(rival, ample) - self.score(leader, ample)
        gain = times.gain(behind, doubt) * (_LEARNED if finished else 1)
        if gain < 1e-9:
            return None
        wider = max(self.share(rival), ample) / max(self.share(leader), ample)
        cost = min(math.exp(behind), CUT * wider)
        # The leader sets the time to beat, and is repeated as often as its rivals.
        lagging = self._heats[leader, fraction] < max(self._heats[rival, fraction], 1)
        members = (cost + lagging) * (fraction + _START) / gain
        return Prospect(members, leader if lagging else rival, fraction)

    def to_beat(self, choice: Choice, fraction: float) -> float | None:
        """The best time in its heat, of those that take no more of a worker than it does."""
        judges = set(self.sound) if self.sound and not self.inherited else self.fits.keys()
        return min(
            (
                each.seconds
                for each in self.trials
                if each.outcome == "finished" and each.fraction == fraction
                if each.choice in judges and each.choice != choice
                if each.choice.cores <= choice.cores
            ),
            default=None,
        )

    @property
    def undecided(self) -> bool:
        return bool(self._ruling.witnesses)
