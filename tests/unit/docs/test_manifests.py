"""Each YAML block of the manual passes Stretto's reader, or Helm."""

import pytest

from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.manifests import reading
from stretto.simulator.world import World
from tests.cluster.chart.helm import Helm
from tests.docs import fragments, pages


def faults(block, directory):
    for content in fragments.contents(block):
        if isinstance(content, fragments.Values):
            if not Helm(directory).template(**content.given):
                yield "Helm makes nothing of it."
        else:
            found = reading.scan([content], [EnsembleStage, EnsembleWorkflow, WorkerPool, World])
            yield from map(str, found.problems)


@pytest.mark.parametrize("block", pages.blocks("yaml"), ids=str)
def test_it_is_accepted(block, tmp_path):
    assert list(faults(block, tmp_path)) == []


@pytest.mark.parametrize(
    "text", ["members: {cuont: 2}", "spec: {prewarm: {}}", "finish: [echo]", "store: {}"]
)
def test_a_fragment_with_a_mistake_is_refused(text, tmp_path):
    (block,) = pages.read("new.md", f"```yaml\n{text}\n```").blocks
    assert list(faults(block, tmp_path))
