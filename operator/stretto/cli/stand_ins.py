"""What on this machine stands for a stage's or a step's table and inputs, for `stretto try`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from stretto.agent.alone import Sources
from stretto.agent.filling import Filling
from stretto.api.members import TableSource
from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.cli import handed_on
from stretto.cli.handed_on import Trial
from stretto.core import vetting
from stretto.core.design import Design
from stretto.dispatch import protocol
from stretto.errors import StrettoError
from stretto.manifests import reading, stages, workflows
from stretto.manifests.reading import Document, Manifests
from stretto.manifests.stages import LoadedStage
from stretto.simulator.world import World
from stretto.store import trees
from stretto.store.interface import StoreError
from stretto.store.location import Volume


class Choice(NamedTuple):
    """The command's options."""

    name: str | None
    step: str | None
    cycle: str | None
    table: Path | None
    store: Path | None
    inputs: Sequence[str]


class Subject(NamedTuple):
    loaded: LoadedStage
    design: Design
    # None for a stage.
    trial: Trial | None = None


def subject(files: Sequence[Path], choice: Choice) -> Subject:
    name, store = choice.name, choice.store
    if store and not store.is_dir():
        raise StrettoError(f"--store takes a directory, and {store} is not one.")
    found = reading.read(files, [EnsembleStage, EnsembleWorkflow, WorkerPool, World])
    candidates: list[Document[Any]] = [*found.of(EnsembleStage), *found.of(EnsembleWorkflow)]
    if choice.step is not None or choice.cycle is not None:
        candidates = found.of(EnsembleWorkflow)
        if not candidates:
            raise StrettoError("--step and --cycle are for a workflow, and the files hold none.")
    names = [document.resource.metadata.name for document in candidates]
    if not names:
        raise StrettoError(
            f"There is no EnsembleStage in {', '.join(map(str, files))}, nor a workflow."
        )
    if name not in names and (name or len(names) > 1):
        raise StrettoError(f"Choose a stage with --stage: {', '.join(names)}.")
    chosen = candidates[names.index(name) if name else 0]
    found.documents = [
        each for each in found.documents if each is chosen or isinstance(each.resource, WorkerPool)
    ]
    if isinstance(chosen.resource, EnsembleWorkflow):
        return _step(found, choice)
    source = chosen.resource.spec.members.table
    [loaded] = stages.accepted(found, table=_table(source, choice, "The stage"))
    if loaded.design is None:
        way = "--store DIR" if source and source.path else "-f and its ConfigMap's manifest"
        raise StrettoError(
            f"The stage's table is not here. Give a copy with --table FILE, or {way}."
        )
    return Subject(loaded, loaded.design)


def _step(found: Manifests, choice: Choice) -> Subject:
    [workflow] = workflows.accepted(found)
    by_step = [option for option in choice.inputs if not _is_by_index(option)]
    trial = handed_on.trial(workflow.root, choice.step, choice.cycle, by_step)
    node, loaded = trial.node, workflow.steps[trial.node]
    table = choice.table or trial.table()
    if table := table if node.table else _table(node.spec.members.table, choice, node.path):
        loaded, problems = stages.with_design(loaded, table)
        flaws = vetting.problems(loaded.resource.spec, loaded.design)
        reading.heed([*problems, *(loaded.document.problem(f.path, f.message) for f in flaws)])
    if loaded.design is None:
        giver = node.table and trial.giver(node.table)
        way = f", or its step's outputs with --input {giver.path}=DIR" if giver else ""
        raise StrettoError(
            f"The table of {node.path} is not here. Give a copy with --table FILE{way}."
        )
    return Subject(loaded, loaded.design, trial)


def _table(source: TableSource | None, choice: Choice, owner: str) -> Path | None:
    if choice.table and not source:
        raise StrettoError(f"{owner} has no members.table for --table to stand for.")
    if source and source.path and choice.store and not choice.table:
        return choice.store / source.path
    return choice.table


def _is_by_index(option: str) -> bool:
    return option.partition("=")[0].isdecimal()


def inputs(
    subject: Subject,
    choice: Choice,
    ordered: Sequence[protocol.Input],
    member: int,
    scratch: Path,
) -> tuple[tuple[protocol.Input, ...], Sources]:
    """`ordered` is what a worker would be told. Whatever is here counts as mounted."""
    (loaded, design, trial), store, ordered = subject, choice.store, list(ordered)
    given = loaded.resource.spec.inputs
    options = [option for option in choice.inputs if trial is None or _is_by_index(option)]
    mounted = dict(_stand_in(option, len(given)) for option in options)
    if trial:
        tuning = loaded.resource.spec.tuning
        filling = Filling(
            member, design.parameters(member) | (tuning.first if tuning else {}), trial.cycle
        )
        for index in sorted(trial.node.inputs.keys() - mounted.keys()):
            if (path := trial.input(index, member, filling, scratch)) is None:
                # Nothing is placed, and the others keep their indexes.
                path = _written({}, scratch / f"absent-{index}")
                ordered[index] = replace(ordered[index], to=None, render=())
            mounted[index] = path
    for index, each in enumerate(given):
        if index in mounted or (each.path and store):
            continue
        if each.local:
            mounted[index] = loaded.local(each.local)
        elif (held := loaded.mounted(each)) is not None:
            mounted[index] = _written(held, scratch / f"mounted-{index}")
        else:
            way = ", or its manifest with -f"
            if each.path or each.s3:
                way = ", or a copy of the store with --store DIR" if each.path else ""
            raise StrettoError(
                f"The input {each.description} is not here. "
                f"Give a copy with --input {index}=PATH{way}."
            )
    for path in mounted.values():
        try:
            # What `stretto submit` would refuse to send must not work here either.
            trees.destination(path, "inputs")
        except StoreError as error:
            raise StrettoError(f"An input cannot be used: {error}") from None
    here = (
        replace(each, kind="mounted") if i in mounted else each for i, each in enumerate(ordered)
    )
    return tuple(here), Sources(Volume(store.resolve()) if store else None, mounted)


def _stand_in(option: str, count: int) -> tuple[int, Path]:
    index, _, path = option.partition("=")
    if not (index.isdecimal() and path):
        raise StrettoError(f"--input takes INDEX=PATH, like 0=./deck, not {option!r}.")
    if int(index) >= count:
        raise StrettoError(f"There is no input {index}: the stage has {count}, counted from 0.")
    return int(index), Path(path).expanduser()


def _written(files: Mapping[str, bytes], directory: Path) -> Path:
    directory.mkdir()
    for name, content in files.items():
        if "/" in name or "\0" in name or name.startswith("..") or name in ("", "."):
            raise StrettoError(f"{name!r} cannot be a key of a ConfigMap or Secret. Rename it.")
        (directory / name).write_bytes(content)
        # As a pod mounts it.
        (directory / name).chmod(0o755)
    return directory
