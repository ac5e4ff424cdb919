"""A member's values in the stage's templates, where they are only ever text."""

from collections.abc import Iterable, Mapping
from typing import Final

from stretto.agent.failure import AttemptError
from stretto.parameters import templates

# Stand-ins of the same length, so that a format pads the value and not its escaped form.
_HIDE: Final = str.maketrans("*?[", "\ufdd0\ufdd1\ufdd2")
_ESCAPE: Final = str.maketrans({"\ufdd0": "[*]", "\ufdd1": "[?]", "\ufdd2": "[[]"})


class Filling:
    """Its methods raise AttemptError. `where` names the field, for the message."""

    def __init__(self, member: int, parameters: Mapping[str, str], cycle: int = 0) -> None:
        self.parameters = parameters
        self.values = templates.values(member, parameters, cycle)

    def text(self, template: str, where: str) -> str:
        try:
            return templates.fill(template, self.values)
        except templates.TemplateError as error:
            raise AttemptError("BadInput", f"in {where}, {error}") from None

    def words(self, command: Iterable[str], where: str) -> list[str]:
        return [self.text(word, where) for word in command]

    def path(self, template: str, where: str, inside: str = "the working directory") -> str:
        path = self.text(template, where)
        if path.startswith("/") or ".." in path.split("/"):
            fault = f"leaves {inside}"
        elif "\0" in path:
            fault = "holds a null character"
        elif _depth(path) < _depth(template):
            # Otherwise `grids/{{ name }}` would stand for every grid.
            fault = "lacks a name where a value is empty"
        else:
            return path
        origin = f", from {template!r}," if path != template else ""
        raise AttemptError("BadInput", f"in {where}, the path {path!r}{origin} {fault}")

    def pattern(self, template: str, where: str) -> str:
        """A pattern whose only wildcards are those of the template."""
        path = self.path(template, where)
        if path == template:
            return path
        hidden = {name: value.translate(_HIDE) for name, value in self.values.items()}
        return templates.fill(template, hidden).translate(_ESCAPE)


def _depth(path: str) -> int:
    return sum(part not in ("", ".") for part in path.split("/"))
