"""What the races have shown, for the status."""

from collections import Counter

from stretto.api.tuning import CandidateStatus, PoolTuning
from stretto.core import views
from stretto.core.events import Choice
from stretto.core.stage import Stage
from stretto.core.tuning import races, standing
from stretto.core.tuning.standing import Standing

# Bytes for all pools' candidates, of a status that is to stay under 256 KiB.
_ROOM = 100_000
_MOST_SHOWN = 50
_VALUE = 60
_ORDER = "Chosen", "Sound", "Unchecked", "Differs", "Failed", "Slow"


def status(stage: Stage) -> list[PoolTuning] | None:
    if not stage.spec.tuning:
        return None
    pools = [name for name in views.fitting_pools(stage) if name in stage.uses]
    found = (_of_pool(stage, name, _ROOM // len(pools)) for name in pools)
    return [each for each in found if each.candidates or each.state == "Searching"] or None


def _of_pool(stage: Stage, pool: str, room: int) -> PoolTuning:
    stands, aim = standing.of(stage, pool), stage.tuner.aims.get(pool)
    trials = Counter(each.choice for each in stands.trials if each.choice in stands.fits)
    chosen = aim.choice if aim and aim.choice in stands.sound else None
    known = dict.fromkeys([*trials, *stands.sound, *stands.failed])
    rows = [_candidate(stands, each, chosen, trials[each]) for each in known]
    rows.sort(key=lambda row: (_ORDER.index(row.verdict), (row.relative_time or 0) * row.cores))
    shown = []
    for row in rows[:_MOST_SHOWN]:
        if (room := room - len(row.model_dump_json().encode())) < 0:
            break
        shown.append(row)
    spent = (e.seconds * stands.share(e.choice) for e in stands.trials if e.choice in stands.fits)
    searching = races.searching(stage, pool)
    return PoolTuning(
        pool=pool,
        state="Searching" if searching else "Reused" if stands.inherited else "Settled",
        goal="Speed" if aim and aim.ample else "Throughput",
        tried=len(trials),
        trial_seconds=round(sum(spent), 3),
        candidates=shown,
    )


def _candidate(
    stands: Standing, choice: Choice, chosen: Choice | None, trials: int
) -> CandidateStatus:
    verdict, message = stands.verdict(choice)
    timed = chosen and verdict != "Failed" and choice in stands.logs
    width = stands.fits[choice].width
    return CandidateStatus(
        options={name: value[:_VALUE] for name, value in choice.options},
        cores=choice.cores,
        workers=width if width > 1 else None,
        verdict="Chosen" if choice == chosen else verdict,
        trials=trials,
        relative_time=round(stands.ratio(choice, chosen), 3) if chosen and timed else None,
        message=message and standing.brief(message),
    )
