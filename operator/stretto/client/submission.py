"""Reads and checks what is to be submitted. A refusal does not wait for the cluster's libraries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.errors import StrettoError
from stretto.manifests import reading, stages, workflows
from stretto.manifests.stages import LoadedStage
from stretto.manifests.workflows import LoadedWorkflow

Loaded = LoadedStage | LoadedWorkflow


@dataclass(frozen=True)
class Submission:
    """Manifests that have been read and found valid."""

    stages: Sequence[Loaded]
    """Workflows too."""
    others: Sequence[dict[str, Any]]
    warnings: Sequence[str]


def prepare(manifests: Sequence[Path] | Mapping[str, Any], directory: Path = Path()) -> Submission:
    """Raises StrettoError with every problem. A dict's `local` paths start at `directory`."""
    kinds = (EnsembleStage, EnsembleWorkflow, WorkerPool)
    if isinstance(manifests, Mapping):
        found = reading.read([dict(manifests)], kinds)
        found.documents = [replace(d, file=str(directory / d.file)) for d in found.documents]
    else:
        found = reading.read(manifests, kinds)
    (alone, of_stages), (flows, of_flows) = stages.examine(found), workflows.examine(found)
    loaded: list[Loaded] = [*alone, *flows]
    problems = of_stages + of_flows
    if not all(problem.warning for problem in problems):
        raise StrettoError(reading.listing(problems))
    if not loaded and not found.others:
        raise StrettoError("There is nothing to submit: the files hold no objects.")
    return Submission(loaded, found.others, reading.listing(problems).splitlines())
