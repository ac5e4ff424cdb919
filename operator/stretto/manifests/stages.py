"""Stages together with the tables and inputs that are at hand, checked as the operator would."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from stretto.api import configmaps
from stretto.api.files import Input
from stretto.api.members import TableSource
from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.core import admission, vetting
from stretto.core.design import Design
from stretto.manifests import reading, rendering, review
from stretto.manifests.reading import Document, Manifests, Problem
from stretto.parameters import tables, templates
from stretto.parameters.names import hint
from stretto.parameters.table import MAX_BYTES, Table

_TABLE = ("spec", "members", "table")


@dataclass(frozen=True)
class LoadedStage:
    document: Document[EnsembleStage]
    others: Sequence[dict[str, Any]]
    design: Design | None = None
    """None if its table is only in the cluster."""

    @property
    def resource(self) -> EnsembleStage:
        return self.document.resource

    @property
    def data(self) -> dict[str, Any]:
        return self.document.data

    @property
    def has_table(self) -> bool:
        """Whether it has one that is at hand."""
        source = self.resource.spec.members.table
        return source is not None and (bool(source.local) or self.mounted(source) is not None)

    def local(self, path: str) -> Path:
        return self.document.local(path)

    def mounted(self, source: Input | TableSource) -> dict[str, bytes] | None:
        """The files of the ConfigMap or Secret that it names, if that is among the manifests."""
        secret = source.secret if isinstance(source, Input) else None
        wanted = ("Secret", secret) if secret else ("ConfigMap", source.config_map)
        namespace = self.data["metadata"].get("namespace")
        for other in reversed(self.others) if wanted[1] else ():
            metadata = other.get("metadata", {})
            apart = namespace and metadata.get("namespace", namespace) != namespace
            if (other["kind"], metadata.get("name")) == wanted and not apart:
                return configmaps.files(other)
        return None


def load(files: Sequence[Path], *, table: Path | None = None) -> list[LoadedStage]:
    return accepted(reading.read(files, [EnsembleStage, WorkerPool]), table=table)


def accepted(found: Manifests, *, table: Path | None = None) -> list[LoadedStage]:
    """Like `examine`, but a problem ends the command, and warnings go to standard error."""
    loaded, problems = examine(found, table=table)
    reading.heed(problems)
    return loaded


def examine(
    found: Manifests, *, table: Path | None = None
) -> tuple[list[LoadedStage], list[Problem]]:
    """`table` stands for the table of any stage that has one."""
    loaded, problems = [], review.problems(found, time.time())
    for document in found.of(EnsembleStage):
        stage, of_table = with_design(LoadedStage(document, found.others), table)
        flaws = vetting.problems(stage.resource.spec, stage.design)
        problems += [*of_table, *_located(stage, flaws), *input_problems(stage)]
        loaded.append(stage)
    return loaded, problems


def with_design(stage: LoadedStage, table: Path | None) -> tuple[LoadedStage, list[Problem]]:
    outcome = _design(stage, table)
    if isinstance(outcome, admission.Problem):
        return stage, _located(stage, [outcome])
    return replace(stage, design=outcome), []


def input_problems(stage: LoadedStage, siblings: Sequence[Input] = ()) -> list[Problem]:
    return _located(stage, _inputs(stage, siblings))


def _located(stage: LoadedStage, flaws: Iterable[admission.Problem]) -> list[Problem]:
    return [
        stage.document.problem(flaw.path, flaw.message, warning=flaw.reason == rendering.DOUBT)
        for flaw in flaws
    ]


def _design(stage: LoadedStage, stand_in: Path | None) -> Design | admission.Problem | None:
    spec, table = stage.resource.spec, None
    if source := spec.members.table:
        try:
            if (table := _table(stage, source, stand_in)) is None:
                return None
        except (OSError, ValueError) as error:
            return _unreadable(_TABLE, error)
    return vetting.design(spec, table)


def _table(stage: LoadedStage, source: TableSource, stand_in: Path | None) -> Table | None:
    if file := stand_in or (stage.local(source.local) if source.local else None):
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        repeats = stage.resource.spec.members.count or 1
        return tables.read(
            content, str(file), sheet=source.sheet, decimal=source.decimal, repeats=repeats
        )
    held = stage.mounted(source)
    return None if held is None else configmaps.table(source, held)


def _inputs(stage: LoadedStage, siblings: Sequence[Input]) -> Iterator[admission.Problem]:
    spec, at_hand = stage.resource.spec, dict[int, vetting.Held]()
    for index, given in enumerate(spec.inputs):
        try:
            if given.local:
                files = _tree(stage.local(given.local), given.to)
                sizes = {
                    name: file.stat().st_size for name, file in files.items() if file.is_file()
                }
                at_hand[index] = sizes, partial(_read, files)
            elif given.config_map and (held := stage.mounted(given)) is not None:
                sizes = {name: len(content) for name, content in held.items()}
                at_hand[index] = sizes, held.__getitem__
            else:
                continue
            yield from rendering.review(
                spec, index, sizes, at_hand[index][1], stage.design, siblings
            )
        except (OSError, ValueError) as error:
            at_hand.pop(index, None)
            yield _unreadable(("spec", "inputs", index), error)
    if any(given.render for given in spec.inputs):
        yield from vetting.unused(spec, at_hand)


def _tree(root: Path, to: str | None) -> dict[str, Path]:
    """A local input's files, by the names that `render` may use."""
    if root.is_dir():
        walked = (Path(top, name) for top, _, names in os.walk(root) for name in names)
        return {str(file.relative_to(root)): file for file in walked}
    root.stat()
    return {root.name: root, to or root.name: root}


def _read(files: dict[str, Path], name: str) -> bytes:
    if files[name].stat().st_size > templates.LARGEST_FILE:
        raise ValueError(
            f"{name} is over the limit of {templates.LARGEST_FILE >> 20} MiB for a file to render. "
            "Move what varies into a file of its own."
        )
    return files[name].read_bytes()


def _unreadable(path: tuple[str | int, ...], error: Exception) -> admission.Problem:
    message = str(error)
    if isinstance(error, OSError):
        file = Path(error.filename or "")
        message = f"Cannot read {file}: {error.strerror}."
        if isinstance(error, FileNotFoundError):
            beside = [each.name for each in file.parent.iterdir()] if file.parent.is_dir() else []
            message += (
                f" A local path starts at the manifest's directory. {hint(file.name, beside)}"
            )
    return admission.Problem(path, "BadInput", message.strip())
