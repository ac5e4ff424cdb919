import json
import os
from pathlib import Path

from stretto.api.ledger import LedgerSpec
from stretto.core.design import Design
from stretto.core.ledger import Stored
from stretto.core.roster import Roster
from stretto.parameters.table import Table
from tests.unit.core import builders
from tests.unit.core.script import CRASH, DEAR, Script, cluster, on_prem
from tests.unit.core.test_stragglers import doubled

LARGEST_OBJECT = 2**20


def roster(script):
    return Roster(script.stage.resource, Stored(script.uid, script.stored))


def test_the_ledger_tells_each_members_state_failure_and_summary():
    script = on_prem({"grid": {"k": [1, 2, 3, 4]}}, retries=0)
    script.finish("free-0", 0, summary='{"oil":5}')
    script.end("free-0", 1, failure=CRASH)
    found = roster(script.write())
    rows = list(found.rows())
    assert [row.state for row in rows] == ["succeeded", "failed", "running", "waiting"]
    assert (rows[0].winner.summary, rows[1].failure) == ('{"oil":5}', CRASH)
    assert rows[2].running[0].worker == "free-0"
    assert (found.design.parameters(3), found.member(4)) == ({"k": "4"}, None)


def test_a_member_with_a_rival_has_both_attempts_running():
    running = roster(doubled().write()).member(0).running
    assert [(each.attempt, each.worker) for each in running] == [(0, "free-0"), (1, "free-1")]


def test_large_summaries_fit_their_objects_and_then_are_left_to_the_store():
    script = on_prem(300)
    for member in range(300):
        script.finish("free-0", member, summary=json.dumps({"x": os.urandom(8000).hex()}))
    winners = [row.winner for row in roster(script.write()).rows()]
    assert max(len(spec.data) for spec in script.stored.values()) < LARGEST_OBJECT
    assert all(winner.summary_dropped == (winner.summary is None) for winner in winners)
    assert sum(winner.summary_dropped for winner in winners) == 300 - 4 * 2**20 // 16_009


def test_a_table_is_kept_as_it_was_and_written_once():
    table = Table(("a", "b"), [f"{os.urandom(100).hex()}\0é{row}" for row in range(10_000)])
    resource = builders.stage({"table": {"configMap": "design"}})
    design = Design(resource.spec.members, table)
    script = Script(cluster(builders.pool("free", 1)), resource, design=design).write()
    assert max(len(spec.data) for spec in script.stored.values()) < LARGEST_OBJECT
    again = script.restart(5)
    assert again.stage.design.table == table
    again.stored.clear()
    assert len(again.write().stored) == 1


def test_a_ledger_of_format_1_opens_whole_and_is_carried_on():
    objects = json.loads(Path(__file__).with_name("ledger-format-1.json").read_text())
    stored = {name: LedgerSpec.model_validate(spec) for name, spec in objects.items()}
    resource = builders.stage(600, retries=0, deadline="10h")
    script = Script(cluster(builders.pool("cloud", 2, price=DEAR)), resource, stored, 56.91)
    for each in (script, script.write().restart(56.91)):
        counts = each.status.members
        assert (counts.succeeded, counts.failed, counts.running) == (519, 1, 2)
        assert (each.status.cost, each.status.failures[0].member) == (114, 7)
    assert roster(script).member(0).winner.worker == "cloud-0"
