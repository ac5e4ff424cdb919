"""The chaos run's verdict, on a small run that is made up to be sound, and on forgeries of it."""

import ast
from pathlib import Path

import pytest

from tests.chaos import snapshot
from tests.chaos.breakages import BREAKAGES
from tests.chaos.checker import bill, record
from tests.chaos.checker.verdict import Verdict


def sound_stage(name, budget, doomed):
    """Three members, on one worker that lives for 40 s at one unit a second."""
    failures = [{"member": m, "reason": "ExitCode", "message": "doomed"} for m in doomed]
    counts = {"succeeded": 3 - len(doomed), "failed": len(doomed)}
    status = {"phase": "Succeeded", "storePath": name, "cost": 40, "failures": failures}
    owner, pod = {"name": name, "runs": {"": 3}, "phase": "Succeeded"}, {"pod": name}
    yield "submitted", 0, owner | {"budget": budget, "doomed": doomed}
    yield "created", 1, pod | {"at": 1, "name": name, "owner": name, "pool": "cloud"}
    yield "placed", 2, pod | {"at": 2}
    yield "started", 3, pod
    for member in sorted({0, 1, 2} - set(doomed)):
        nonce = f"{name}/{member}"
        attempt = {"nonce": nonce, "member": nonce, "inputs": [], "resumed": None}
        yield "attempt", 10, attempt | {"finished": True}
        yield (
            "read",
            20,
            {"path": f"{name}/members/{member}", "files": {"out": nonce, "copy": nonce}},
        )
    yield from (("stopped", 41, pod), ("gone", 42, pod))
    yield "status", 42, {"name": name, "status": status | {"members": counts}}


@pytest.fixture
def seen():
    pool = {"startupTime": "2s", "price": {"perWorkerHour": 3600}}
    notes = [
        ("begin", 0, {"least_faults": 1}),
        ("pool", 0, {"name": "cloud", "spec": pool}),
        ("fault", 5, {"target": "operator", "how": "restart", "seconds": 2}),
        *sound_stage("tight", 50, []),
        *sound_stage("failing", None, [2]),
        ("end", 60, {}),
    ]
    return [{"kind": kind, "time": time} | facts for kind, time, facts in notes]


def broken(seen):
    return {word for word, _ in Verdict(seen).violations}


def every(seen, kind, sort=""):
    """`sort` is that of a stage: the one is `tight`, and the other `failing`."""
    found = [each for each in seen if each["kind"] == kind]
    return [each for each in found if sort in each.get("name", each.get("path", ""))]


def test_the_sound_run_passes(seen):
    assert Verdict(seen).violations == []


def test_a_member_that_is_replaced_fails_it_though_the_first_comes_back(seen):
    read = every(seen, "read")[0]
    assert broken([*seen, read | {"files": {"out": "other", "copy": "other"}}, read]) == {"twice"}


def test_a_member_that_is_half_written_for_a_moment_fails_it(seen):
    read = every(seen, "read")[0]
    assert "partial" in broken([read | {"files": read["files"] | {"copy": None}}, *seen])
    assert "partial" in broken([read | {"files": dict.fromkeys(read["files"])}, *seen])


def test_a_member_that_never_comes_or_goes_again_fails_it(seen):
    read = every(seen, "read")[0]
    assert broken([each for each in seen if each is not read]) == {"lost"}
    assert broken([*seen, read | {"files": None}]) == {"lost"}


def test_outputs_of_another_member_fail_it(seen):
    first, second = every(seen, "read")[:2]
    first["files"], second["files"] = second["files"], first["files"]
    assert broken(seen) == {"stray"}


def test_a_failure_that_is_not_explained_fails_it(seen):
    every(seen, "status", "failing")[-1]["status"]["failures"].pop()
    assert broken(seen) == {"lost"}


def test_a_budget_that_is_passed_fails_it_whatever_the_status_says(seen):
    every(seen, "submitted", "tight")[0]["budget"] = 30
    every(seen, "status", "tight")[-1]["status"]["cost"] = 30
    assert "budget" in broken(seen)


def test_a_cost_that_is_off_fails_it_even_if_another_is_off_the_other_way(seen):
    every(seen, "status", "tight")[-1]["status"]["cost"] -= 5
    every(seen, "status", "failing")[-1]["status"]["cost"] += 5
    assert broken(seen) == {"cost"}


def test_a_pod_that_stays_long_fails_it_even_if_it_goes_in_the_end(seen):
    every(seen, "gone")[0]["time"] += 600
    assert broken(seen) == {"left"}


def test_a_run_with_too_few_faults_or_a_dead_observer_proves_nothing(seen):
    assert broken([each for each in seen if each["kind"] != "fault"]) == {"run"}
    assert broken([*seen, {"kind": "blind", "cause": "a bug"}]) == {"run"}


@pytest.mark.parametrize(
    ("placed", "end", "cost"),
    [
        (1, 3, 6),  # the minimum
        (1, 8.5, 10),  # whole increments
        (7, 9, 6),  # only 4 s of the wait
        (None, 5, 0),  # given up
        (1, 13, 12 + 2 * 3),  # the increment that began after the price rose at 11
    ],
)
def test_a_worker_is_billed_by_the_documented_rules(placed, end, cost):
    price = {"perWorkerHour": 3600, "billingIncrement": "2s", "minimumBilled": "6s"}
    pool = {"kind": "pool", "name": "p", "spec": {"startupTime": "2s", "price": price}}
    rise = {"kind": "price", "time": 11, "pool": "p", "value": 3 * 3600}
    assert bill.cost(bill.Life("", "", "p", 0, placed, end), record.by_kind([pool, rise])) == cost


def test_the_checker_imports_nothing_of_strettos():
    for path in Path(bill.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert "stretto" not in ast.unparse(node), path


@pytest.mark.parametrize("name", BREAKAGES)
def test_a_breakage_still_fits_the_product(name):
    for file, sound, _ in BREAKAGES[name].edits:
        assert (snapshot.ROOT / "operator" / "stretto" / file).read_text().count(sound) == 1
