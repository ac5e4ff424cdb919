from dataclasses import replace

import pytest

from stretto.cli import drawing, layout, summary, timeline
from stretto.core.events import Failure
from stretto.core.journal import AttemptRecord, Decision, ForecastRecord, Trace, WorkerRecord
from stretto.errors import StrettoError

TRACE = Trace(
    created=1000,
    deadline=1100,
    finished=1090,
    workers=[
        WorkerRecord("w-0", "onprem", 1, 1000, 1005, 1090, 0),
        WorkerRecord("w-1", "spot", 1, 1010, 1020, 1040, 0.5, lost=True),
        WorkerRecord("w-2", "spot", 1, 1040, 1050, 1080, 1.0),
        WorkerRecord("w-3", "spot", 1, 1045, None, 1047, 0),
    ],
    attempts=[
        AttemptRecord(0, 0, True, "w-0", "onprem", 1005, 1007, "succeeded"),
        AttemptRecord(0, 0, False, "w-0", "onprem", 1007, 1030, "failed", Failure("ExitCode")),
        AttemptRecord(1, 0, False, "w-1", "spot", 1020, 1040, "lost"),
        AttemptRecord(1, 1, False, "w-2", "spot", 1050, 1080, "succeeded"),
        AttemptRecord(0, 1, False, "w-0", "onprem", 1030, 1090, "succeeded"),
    ],
    decisions=[Decision(1010, "WorkersAdded", "Added 1 worker on spot.")],
    forecasts=[ForecastRecord(1010, 1085, 1098, 0.96, 1.2, 0)],
)


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def test_the_summary_gives_the_finish_each_pool_and_the_decisions():
    assert summary.text(TRACE).splitlines() == [
        "Finished in 1m30s, 10s before the deadline of 1m40s.",
        "",
        "POOL     WORKERS   MEMBERS   BENCHMARKS   FAILED   LOST   COST",
        "onprem         1         1            1        1      0   0.00",
        "spot           3         1            0        0      1   1.50",
        "total          4         2            1        1      1   1.50",
        "FAILED and LOST count attempts; MEMBERS are those that succeeded.",
        "",
        "Decisions:",
        "    10s  Added 1 worker on spot.",
    ]


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"finished": 1130}, "30s after the deadline"),
        ({"deadline": None}, "with no deadline"),
        ({"deadline": 900}, "past from the start"),
        ({"finished": None}, "Not finished. The forecast is 1m25s, 15s before"),
        ({"finished": None, "forecasts": []}, "no forecast yet"),
    ],
)
def test_the_headline_tells_each_outcome_apart(change, says):
    assert says in summary.headline(replace(TRACE, **change))


def test_a_failed_stage_is_not_called_finished():
    assert summary.headline(TRACE, failed=True).startswith("Failed after 1m30s")


def test_json_counts_seconds_from_creation():
    trace = summary.as_json(TRACE)
    never_ready = {"id": "w-3", "pool": "spot", "requested": 45, "ready": None, "ended": 47}
    benchmark = {"member": 0, "worker": "w-0", "kind": "benchmark", "start": 5, "end": 7}
    assert never_ready.items() <= trace["workers"][3].items()
    assert benchmark.items() <= trace["attempts"][0].items()
    assert {"time": 10, "finish": 85, "bound": 98}.items() <= trace["forecasts"][0].items()


def test_a_worker_takes_over_the_lane_of_one_that_has_ended():
    names = [[worker.name for worker in lane] for lane in layout.arrange(TRACE)["spot"]]
    assert names == [["w-1", "w-2"], ["w-3"]]


def test_the_timeline_tells_each_kind_of_time_apart():
    running = [AttemptRecord(2, 0, False, "w-0", "onprem", 1090, 1095, "cancelled")]
    assert legend(timeline.figure(TRACE, "stage", running=running)) == [
        *("member", "running", "benchmark", "failed", "lost"),
        *("worker starting", "worker idle", "worker lost", "deadline"),
    ]


def test_a_distant_deadline_does_not_squeeze_the_run():
    figure = timeline.figure(replace(TRACE, deadline=90_000), "stage")
    assert figure.axes[0].get_xlim()[1] < 100


def test_attempts_too_short_to_see_are_merged_but_a_failure_stays():
    attempts = [
        AttemptRecord(i, 0, False, "w-0", "onprem", 1005 + i / 2e3, 1005 + (i + 1) / 2e3, outcome)
        for i, outcome in enumerate(["succeeded"] * 50_000 + ["failed"] + ["succeeded"] * 50_000)
    ]
    figure = timeline.figure(replace(TRACE, attempts=attempts), "stage")
    assert sum(len(boxes.get_paths()) for boxes in figure.axes[0].collections) < 20
    assert "failed" in legend(figure)


@pytest.mark.parametrize("trace", [TRACE, Trace(0, None, None, [], [], [], [])])
@pytest.mark.filterwarnings("error")
def test_a_picture_is_written_even_of_a_stage_with_no_worker(trace, tmp_path):
    timeline.draw(trace, tmp_path / "t.png", "stage")
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "says"), [("t.docx", "End it in"), ("no/t.png", "Cannot write")])
def test_a_picture_that_cannot_be_written_says_why(name, says, tmp_path):
    with pytest.raises(StrettoError, match=says):
        drawing.save(drawing.figure(2, "", ""), tmp_path / name)
