from types import SimpleNamespace
from unittest.mock import Mock

from stretto.controller.conduct import Conduct
from stretto.controller.gateway import Gateway
from stretto.dispatch.protocol import AttemptId, Inventory, Running
from tests.unit.core.workflow.flows import UID, Flow, step, workflow


def test_a_worker_that_connects_on_a_bench_runs_nothing_but_may_later_get_members_ahead():
    flow = Flow(workflow(step("a")), a=1000).until(500)
    (bench,), (worker,) = flow.workflow.benches.values(), flow.workflow.workers.values()
    bench.workers[worker.name] = worker
    fleet = Mock(berth=lambda _: SimpleNamespace(told=bench.store_path))
    run, driver = Mock(fleet=fleet, stage=Mock(holder=lambda _: bench)), Mock(now=lambda: 500)
    gateway = Gateway(Mock(), driver, Mock(), {UID: Mock(run=run)})
    gateway._conduct[UID, worker.name] = Conduct(worker)

    inventory = Inventory((Running(AttemptId(0, 0), 1.0),), queues=True)
    gateway._on_connected((UID, worker.name), inventory)
    (connected,) = driver.handle.call_args.args
    assert connected.queues and not connected.running
