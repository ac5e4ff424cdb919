"""Which run of a workflow's step `stretto try` is to be, and what stands for the steps before."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from stretto.agent.failure import AttemptError
from stretto.agent.filling import Filling
from stretto.core.workflow.nodes import Node, Source
from stretto.errors import StrettoError
from stretto.manifests import workflows


@dataclass(frozen=True)
class Trial:
    node: Node
    cycles: tuple[int, ...]
    outputs: Mapping[Node, Path]
    """What stands for other steps' outputs."""

    @property
    def cycle(self) -> int:
        return self.cycles[-1] if self.cycles else 0

    def giver(self, source: Source) -> Node | None:
        """None in a first cycle that goes without."""
        first = source.loop and not self.cycles[self.node.loops().index(source.loop)]
        return source.first if first else source.node

    def table(self) -> Path | None:
        source = self.node.table
        if (
            source is None
            or (directory := self.outputs.get(self.giver(source) or self.node)) is None
        ):
            return None
        return _own(directory, 0) / str(source.path)

    def input(self, index: int, member: int, filling: Filling, scratch: Path) -> Path | None:
        source = self.node.inputs[index]
        if (giver := self.giver(source)) is None:
            return None
        if (directory := self.outputs.get(giver)) is None:
            raise StrettoError(self._not_here(giver))
        if source.everyone:
            if _members(directory):
                return directory
            shutil.copytree(directory, scratch / f"all-{index}" / "0")
            return scratch / f"all-{index}"
        try:
            path = _own(directory, member) / filling.path(source.path or ".", "the input's path")
        except AttemptError as error:
            raise StrettoError(f"Input {index} cannot be used: {error}") from None
        if not path.exists():
            raise StrettoError(
                f"{self.node.path} takes {path} from {giver.path}, and it is not there."
            )
        return path

    def _not_here(self, giver: Node) -> str:
        return (
            f"{self.node.path} takes the outputs of {giver.path}, which are not here. Give them "
            f"with --input {giver.path}=DIR. To make such a directory:\n"
            f"  stretto try -f FILE --step {giver.path} --dir DIR\n"
            f"  stretto results NAME --step {giver.path} --files DIR    (from a run in the cluster)"
        )


def trial(root: Node, step: str | None, cycle: str | None, inputs: Sequence[str]) -> Trial:
    """`inputs` are `STEP=DIR`."""
    leaves = root.leaves()
    if step is None and len(leaves) > 1:
        raise StrettoError(f"Choose a step with --step: {', '.join(n.path for n in leaves)}.")
    node = workflows.named(root, step, "--step") if step is not None else leaves[0]
    outputs = {}
    for option in inputs:
        name, _, path = option.partition("=")
        if not path:
            raise StrettoError(f"--input takes STEP=DIR or INDEX=PATH, not {option!r}.")
        directory = outputs[workflows.named(root, name, "--input")] = Path(path).expanduser()
        if not directory.is_dir():
            raise StrettoError(f"--input {name}= takes a directory, and {directory} is not one.")
    return Trial(node, _cycles(node, cycle), outputs)


def _cycles(node: Node, given: str | None) -> tuple[int, ...]:
    loops = node.loops()
    if given is None:
        return (0,) * len(loops)
    if not loops:
        raise StrettoError(f"{node.path} is in no loop. Leave out --cycle.")
    parts = given.split(".")
    if len(parts) != len(loops) or not all(p.isdecimal() and len(p) < 10 for p in parts):
        raise StrettoError(
            f"--cycle takes a number for each loop around {node.path}, like "
            f"{'.'.join('1' * len(loops))}, not {given!r}."
        )
    for loop, part in zip(loops, parts, strict=True):
        if loop.repeat and loop.repeat.times and int(part) >= loop.repeat.times:
            last = loop.repeat.times - 1
            raise StrettoError(f"{loop.path} has no cycle {part}. Choose from 0 to {last}.")
    return tuple(map(int, parts))


def _members(directory: Path) -> dict[int, Path]:
    """Empty if it has one member's files, and not a directory for each."""
    entries = [
        each for each in directory.iterdir() if each.name[0] != "." and each.name != "failed"
    ]
    numbered = all(each.name.isdecimal() and each.is_dir() for each in entries)
    return {int(each.name): each for each in entries} if numbered else {}


def _own(directory: Path, member: int) -> Path:
    members = _members(directory)
    if not members or members.keys() == {0}:
        return members.get(0, directory)
    if member not in members:
        raise StrettoError(
            f"{directory} has nothing of member {member}. Try one that it has, such as "
            f"--member {min(members)}."
        )
    return members[member]
