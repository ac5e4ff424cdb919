"""What looks like a slip in an input's `render`, beside what the operator would refuse."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Final

from stretto.api.files import Input
from stretto.api.stage import EnsembleStageSpec
from stretto.core import vetting
from stretto.core.admission import Problem
from stretto.core.design import Design
from stretto.parameters import templates

DOUBT: Final = "Doubt"
"""The reason of a problem that is only a warning."""

# A deck's grids may take gigabytes, and what varies is in its small files.
_SEARCHED: Final = 64 * 2**20


def review(
    spec: EnsembleStageSpec,
    index: int,
    sizes: Mapping[str, int],
    read: Callable[[str], bytes],
    design: Design | None,
    siblings: Sequence[Input] = (),
) -> Iterator[Problem]:
    """`siblings` are the inputs of a workflow's other steps."""
    given, refusals = spec.inputs[index], list(vetting.rendered(spec, index, (sizes, read), design))
    yield from refusals
    if refusals or design is None:
        return
    path, rendered = ("spec", "inputs", index), list(templates.selected(given.render, sizes))
    if rendered and not any(templates.varies(templates.text_of(read(file))) for file in rendered):
        message = "No file to render holds a {{ name }}, so every member would get the same."
        yield Problem((*path, "render"), DOUBT, message)
    # A single file that is renamed is known by both names.
    if rendered and given.to in sizes:
        return
    # Steps that share a directory may each render only the files that they use.
    for other in siblings if rendered else ():
        if (other.local, other.config_map) == (given.local, given.config_map):
            with contextlib.suppress(ValueError):  # that step is told
                rendered += templates.selected(other.render, sizes)
    others = sorted(sizes.keys() - set(rendered), key=lambda file: (sizes[file], file))
    for file, so_far in zip(others, accumulate(sizes[file] for file in others), strict=True):
        if so_far > _SEARCHED:
            return
        content = read(file)
        text = content.decode(errors="replace") if b"{{" in content else ""
        if found := templates.first_named(text, {*vetting.parameters(spec, design), "member"}):
            yield Problem(
                path, DOUBT, f"{file} holds {found}, and is not rendered. Add it to render."
            )
            return
