"""One object holds the heads of all the steps that run side by side."""

from stretto.api.ledger import head_name
from stretto.core.journal import AttemptRecord
from stretto.core.ledger import Stored
from stretto.core.workflow import ledger
from tests.unit.core.workflow.flows import UID, Flow, step, workflow


def test_the_head_does_not_grow_with_the_members_that_have_finished():
    flow = Flow(workflow(*(step(f"s{index}", 2000) for index in range(200))))
    while UID not in flow.simulation.reactor.workflows:
        flow.simulation.step(0)
    run, stored, sizes = next(iter(flow.workflow.steps.values())), {}, []
    assert len(flow.workflow.steps) == 200
    records = [AttemptRecord(m, 0, False, "w", "free", 0, 1, "succeeded") for m in range(2000)]
    for first in range(0, 2000, 100):
        run.journal.tail += records[first : first + 100]
        write = ledger.prepare(flow.workflow, 0)
        stored |= write.chunks | {head_name(UID): write.head}
        write.commit()
        sizes.append(len(write.head.data))

    assert max(sizes) - min(sizes) < 1000
    head = Stored(UID, stored).head["steps"][0][3]
    assert Stored(run.uid, stored, head).trace().attempts == records
