import re
from pathlib import Path

import pytest

from stretto.api.pool import WorkerPool
from stretto.api.workflow import EnsembleWorkflow
from stretto.manifests import reading, workflows

EXAMPLES = Path(__file__).parents[3] / "examples"
FILES = sorted(
    file
    for file in EXAMPLES.rglob("*.yaml")
    if re.search("^kind: EnsembleWorkflow$", file.read_text(), re.MULTILINE)
)


def test_the_search_finds_the_examples():
    assert {EXAMPLES / "workflow.yaml", EXAMPLES / "history-match/workflow.yaml"} <= set(FILES)


@pytest.mark.parametrize("file", FILES, ids=lambda file: str(file.relative_to(EXAMPLES)))
def test_a_workflow_is_valid_without_a_warning_and_fits_the_example_pools(file):
    found = reading.read([file, EXAMPLES / "pools.yaml"], [EnsembleWorkflow, WorkerPool])
    loaded, problems = workflows.examine(found)
    assert (len(loaded), reading.listing(problems)) == (1, "")
