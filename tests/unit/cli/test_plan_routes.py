"""`plan` with pools whose status has a history."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from stretto.api.pool import WorkerPoolStatus
from stretto.core.stage import program
from stretto.core.turnaround.history import History
from tests.unit.core import builders

STAGE = builders.stage(8, deadline="20m", urgency="Critical")


def measured(pool, waits, workers=0):
    """`waits` are by level. Members take 10 s to fetch, 100 s to run and 20 s to store."""
    history, random = History(), np.random.default_rng(0)
    for level, typical in waits.items():
        for key in range(60):
            history.waits[level, workers > 0].join(key, 0, "default", 1, 0)
            history.waits[level, workers > 0].leave(key, typical * random.exponential())
    run = random.lognormal(np.log([10, 100, 20]), 0.1, (32, 3))
    history.saw_run(program("default", STAGE.spec), run, 0)
    status = WorkerPoolStatus(workers=workers, waits=history.of_waits(), phases=history.of_phases())
    return pool.model_copy(update={"status": status})


@pytest.fixture
def plan(stretto):
    def run(pools, *arguments):
        Path("s.yaml").write_text(yaml.safe_dump_all(each.manifest() for each in (*pools, STAGE)))
        return stretto("plan", "-f", "s.yaml", "--runtime", "130s", *arguments).out

    return run


def test_choices_are_ranked_by_their_chance_with_the_phases_shown(plan):
    busy = builders.pool("busy", 4, urgency={"High": {}, "Critical": {}})
    pools = [measured(busy, {0: 3000, 1: 400, 2: 10}, workers=4), builders.pool("new", 4, price=1)]
    routes = json.loads(plan(pools, "-o", "json"))["routes"]

    assert [(*each["workers"], each["urgency"]) for each in routes] == [
        *(("busy", level) for level in ("Critical", "High", "Normal")),
        ("new", "Normal"),
    ]
    best, _, worst, unknown = (each["bounds"] for each in routes)
    assert best["probability"] > 0.95 > 0.4 > worst["probability"]
    assert [best[name] for name in ("fetching", "running", "storing")] == pytest.approx(
        [12, 120, 24], rel=0.2
    )
    assert unknown is None

    text = plan(pools)
    assert "WAIT   FETCH" in text
    assert "other stages now hold 4 of 4 workers" in text.splitlines()[1]
    assert "too little history for the others: 0 waits on new at Normal, 0 members on new" in text


def test_with_no_history_no_bound_is_invented(plan):
    text = plan([builders.pool("new", 4)])
    assert "too little history for a measured bound" in text
    assert "It takes 19 of each" in text
    assert "FETCH" not in text
