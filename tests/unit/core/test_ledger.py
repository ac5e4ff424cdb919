import json
from pathlib import Path

import pytest

from stretto.api.ledger import LedgerSpec, head_name
from stretto.core import ledger
from stretto.core.ledger import Stored, UnreadableLedgerError
from tests.unit.core import builders
from tests.unit.core.script import CRASH, DEAR, Script, cluster, on_prem, rented

HEAD = head_name("stage")


def after(finished):
    script = on_prem(2000)
    for member in range(finished):
        script.finish("free-0", member)
    return script


def test_a_stage_that_is_read_back_has_the_same_status():
    script = rented(9, workers=3, retries=0, budget=5000)
    script.finish("cloud-0", 0)
    script.end("cloud-1", 1, 0, CRASH)
    script.end("cloud-2", 2)
    script.at(7).gone("cloud-2")
    again = script.write().restart(7)
    timeless = {"conditions": {"__all__": {"last_transition_time"}}}
    assert again.status.model_dump(exclude=timeless) == script.status.model_dump(exclude=timeless)
    assert again.stage.committed == pytest.approx(script.stage.committed)
    assert Stored("stage", script.stored).tail() == script.stage.journal.tail


def test_a_ledger_of_format_2_opens_whole_and_is_carried_on():
    objects = json.loads(Path(__file__).with_name("ledger-format-2.json").read_text())
    stored = {name: LedgerSpec.model_validate(spec) for name, spec in objects.items()}
    assert stored[HEAD].format == 2
    resource = builders.stage(6, deadline="10h", budget=5000)
    script = Script(cluster(builders.pool("cloud", 2, price=DEAR)), resource, stored, 30)
    for each in (script, script.write().restart(30)):
        assert (each.status.members.succeeded, each.status.cost) == (1, 50)
        assert each.stage.committed == pytest.approx(667)
    assert script.stored[HEAD].format == 4


def test_old_records_are_sealed_into_chunks_that_are_written_once():
    script = after(1200).write()
    assert len(script.stored) == 3
    assert len(script.stage.journal.tail) < 500
    assert not ledger.prepare(script.stage, 0).chunks
    assert [a.member for a in Stored("stage", script.stored).trace().attempts] == list(range(1200))


def test_what_happens_during_a_write_is_in_the_next():
    script = after(600)
    write = ledger.prepare(script.stage, 0)
    script.finish("free-0", 600)
    script.stored |= write.chunks | {HEAD: write.head}
    write.commit()
    assert script.stage.revision > write.revision
    assert script.restart(1).status.members.succeeded == 600
    assert script.write().restart(1).status.members.succeeded == 601


def test_chunks_whose_head_was_never_written_count_for_nothing():
    script = after(10).write()
    for member in range(10, 600):
        script.finish("free-0", member)
    script.stored |= ledger.prepare(script.stage, 0).chunks
    assert script.restart(1).status.members.succeeded == 10


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": ledger.FORMAT + 1}, "Upgrade Stretto"), ({"data": "AAAA"}, "is damaged")],
)
def test_a_newer_or_damaged_ledger_is_refused(change, message):
    script = after(1).write()
    script.stored[HEAD] = script.stored[HEAD].model_copy(update=change)
    with pytest.raises(UnreadableLedgerError, match=message):
        script.restart(1)


def test_a_missing_chunk_is_refused_rather_than_run_again():
    script = after(600).write()
    script.stored = {HEAD: script.stored[HEAD]}
    with pytest.raises(UnreadableLedgerError, match="is missing"):
        script.restart(1)
