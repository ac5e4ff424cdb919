"""Reads manifests into typed models, and finds every problem that the API server would."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from yaml import Node

from stretto.api.base import API_VERSION, GROUP, Resource
from stretto.errors import StrettoError
from stretto.manifests import documents, metadata, steps
from stretto.manifests.documents import FieldPath, Flaw, Tree
from stretto.manifests.explanations import dotted, explain, nearest

M = TypeVar("M", bound=BaseModel)

Source = Path | dict[str, Any]
"""A file, a directory of them, `-` for standard input, or an object itself."""

_SUFFIXES = (".yaml", ".yml", ".json")
_MOST_SHOWN = 50
_STDIN = Path("-")


class Problem(NamedTuple):
    file: str
    line: int | None
    path: FieldPath
    message: str
    warning: bool = False

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        parts = [place, "warning" if self.warning else "", dotted(self.path), self.message]
        return ": ".join(filter(None, parts))


@dataclass(frozen=True)
class Document(Generic[M]):
    resource: M
    file: str
    tree: Tree
    data: dict[str, Any]
    """The object as it is written."""
    within: FieldPath = ()
    """For a workflow's step that is taken as a stage: the path to it."""

    def find(self, path: FieldPath) -> tuple[int, Node | None]:
        return self.tree.find((*self.within, *path))

    def problem(self, path: FieldPath, message: str, *, warning: bool = False) -> Problem:
        return Problem(self.file, self.find(path)[0], (*self.within, *path), message, warning)

    def local(self, path: str) -> Path:
        """A `local` path is taken from the manifest's directory."""
        return Path(self.file).parent / Path(path).expanduser()


@dataclass
class Manifests:
    documents: list[Document[Any]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # The kind of each object that had a problem, and of each that is not among those asked for.
    refused: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    others: list[dict[str, Any]] = field(default_factory=list)
    """Every object that is neither a stage nor a workflow, as it is written."""

    def of(self, kind: type[M]) -> list[Document[M]]:
        return [document for document in self.documents if isinstance(document.resource, kind)]


def read(files: Sequence[Source], kinds: Sequence[type[BaseModel]]) -> Manifests:
    """Like `scan`, but any problem ends the command."""
    found = scan(files, kinds)
    if found.problems:
        raise StrettoError(listing(found.problems))
    return found


def scan(files: Sequence[Source], kinds: Sequence[type[BaseModel]]) -> Manifests:
    """A model's class is named after its kind."""
    found, models = Manifests(), {kind.__name__: kind for kind in kinds}
    for file in _expanded(files):
        name = (
            "<manifest>" if isinstance(file, dict) else "<stdin>" if file == _STDIN else str(file)
        )
        flaws: list[Flaw] = []
        try:
            content = _content(file)
            for tree in documents.trees(content):
                for item, data, its_flaws in _objects(tree):
                    _take(found, name, item, data, its_flaws, models)
                    flaws += its_flaws
        except OSError as error:
            found.problems.append(Problem(name, None, (), f"Cannot read it: {error.strerror}."))
        except documents.UnreadableError as error:
            flaws.append(error.flaw)
        if flaws:
            flaws = documents.disguised_spaces(content) + flaws
        found.problems += [Problem(name, *flaw) for flaw in sorted(flaws, key=lambda f: f.line)]
    return found


def listing(problems: Sequence[Problem]) -> str:
    more = len(problems) - _MOST_SHOWN
    return "\n".join([*map(str, problems[:_MOST_SHOWN]), *[f"And {more} more."] * (more > 0)])


def heed(problems: Sequence[Problem]) -> None:
    """An error ends the command, and warnings go to standard error."""
    if not all(problem.warning for problem in problems):
        raise StrettoError(listing(problems))
    if problems:
        print(listing(problems), file=sys.stderr)


def _content(file: Source) -> bytes:
    if isinstance(file, dict):
        return json.dumps(file, indent=1, default=_plain).encode()
    return sys.stdin.buffer.read() if file == _STDIN else file.read_bytes()


def _plain(value: Any) -> Any:
    """A notebook's grids are made of numpy's arrays and numbers, and its paths are Paths."""
    if isinstance(value, range):
        return list(value)
    if isinstance(value, Path) or hasattr(value, "tolist"):
        return str(value) if isinstance(value, Path) else value.tolist()
    raise StrettoError(f"A manifest cannot hold a {type(value).__name__}. Make it a string.")


def _expanded(files: Sequence[Source]) -> Iterator[Source]:
    for file in files:
        if isinstance(file, Path) and file != _STDIN and file.is_dir():
            yield from sorted(f for f in file.iterdir() if f.suffix in _SUFFIXES and f.is_file())
        else:
            yield file


def _objects(tree: Tree) -> Iterator[tuple[Tree, Any, list[Flaw]]]:
    flaws: list[Flaw] = []
    data = tree.data(flaws)
    if isinstance(data, dict) and str(data.get("kind")).endswith("List"):
        items = tree.find(("items",))[1]
        if items is not None and isinstance(data.get("items"), list):
            for node in items.value:
                yield from _objects(Tree(node))
            return
    if data is not None:
        yield tree, data, flaws


def _take(
    found: Manifests,
    file: str,
    tree: Tree,
    data: Any,
    flaws: list[Flaw],
    models: dict[str, type[BaseModel]],
) -> None:
    kind = str(data.get("kind")) if isinstance(data, dict) else ""
    wrong = dict(_header_flaws(data, models))
    ours = not wrong and kind in models and not _is_foreign(data)
    # With a key given twice, it is not known which value to judge.
    if ours and not flaws:
        model, named = models[kind], data
        if issubclass(model, Resource) and isinstance(data.get("metadata"), dict):
            named = data | {"metadata": _named(data["metadata"])}
            wrong |= metadata.flaws(named["metadata"])
        try:
            resource = model.model_validate(named, by_alias=True, by_name=False)
        except ValidationError as error:
            wrong = dict(explain(error, model, tree)) | wrong
        if kind == "EnsembleWorkflow":
            wrong = {path: text for path, text in wrong.items() if not steps.is_in_a_step(path)}
            wrong |= steps.flaws(data, tree)
        if not wrong:
            found.documents.append(Document(resource, file, tree, data))
    flaws += [Flaw(tree.find(path)[0], path, message) for path, message in wrong.items()]
    if flaws:
        found.refused.append(kind)
        return
    if not ours:
        found.passed_over.append(kind)
    if kind != "EnsembleStage" and not (ours and kind == "EnsembleWorkflow"):
        found.others.append(data)


def _named(given: dict[str, Any]) -> dict[str, Any]:
    """The API server ends a `generateName` with five random characters."""
    return {"name": f"{given['generateName']}xxxxx"} | given if "generateName" in given else given


def _is_foreign(data: dict[str, Any]) -> bool:
    """Whether the object names an API group that is not Stretto's, nor a misspelling of it."""
    group = str(data.get("apiVersion", "")).rpartition("/")[0]
    return bool(group) and "stretto" not in group and not nearest(group, [GROUP], cutoff=0.8)


def _header_flaws(data: Any, models: dict[str, type[BaseModel]]) -> Iterator[tuple[FieldPath, str]]:
    if not isinstance(data, dict):
        yield (), "This is not a Kubernetes object. Write a mapping with apiVersion and kind."
        return
    kind, version, choices = data.get("kind"), data.get("apiVersion"), ", ".join(models)
    if not isinstance(kind, str) or not kind:
        yield ("kind",), f"This field is required. Add it. This command takes {choices}."
    elif _is_foreign(data):
        return
    elif kind not in models:
        if guess := nearest(kind, models, cutoff=0.6 if "/" in str(version) else 0.8):
            yield ("kind",), f'There is no kind "{kind}". Did you mean "{guess}"?'
        elif "/" in str(version):
            yield ("kind",), f'This command takes no kind "{kind}". It takes {choices}.'
        elif version is None:
            yield ("apiVersion",), "This field is required. Add it."
    elif version is None and issubclass(models[kind], Resource):
        yield ("apiVersion",), f"This field is required. Add apiVersion: {API_VERSION}."
