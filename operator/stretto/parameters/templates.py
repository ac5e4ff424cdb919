"""`{{ name }}` in a command, a variable, a path or a file.

Only a member's parameters go in, once: there are no expressions, and what is filled in is never
read again. Double braces before anything but a letter, as in `{{1, 2}, {3, 4}}`, are plain text.
"""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Final, NamedTuple

from stretto.parameters import names

ESCAPE: Final = '{{ "{{" }}'
LARGEST_FILE: Final = 64 * 2**20

_PLACEHOLDER: Final = re.compile(
    r"""\{\{[ \t\xa0\udca0]*(?:(?:"\{\{"|'\{\{')[ \t]*|([^\W\d][^{}\n]{0,300}))\}\}"""
)
# Python's format specification, with no width that could fill the memory.
_FORMAT: Final = re.compile(r"(.?[<>=^])?[-+ ]?#?0?[0-9]{0,3}[,_]?(\.[0-9]{1,3})?([sdeEfFgGxXob])?")
_NUMBER: Final = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]{1,3})?")


class TemplateError(ValueError):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class _Placeholder(NamedTuple):
    name: str
    format: str


def values(member: int, parameters: Mapping[str, str], cycle: int = 0) -> dict[str, str]:
    """All that a member's templates may name."""
    return {**parameters, "member": str(member), "cycle": str(cycle)}


def varies(text: str) -> bool:
    """Whether it may come out differently for different members."""
    return any(match[1] for match in _PLACEHOLDER.finditer(text))


def first_named(text: str, parameters: Collection[str]) -> str | None:
    """The first placeholder that names one of these."""
    named = (m[0] for m in _PLACEHOLDER.finditer(text) if m[1] and _split(m)[0] in parameters)
    return next(named, None)


def check(text: str, parameters: Collection[str]) -> None:
    """Raise TemplateError unless every placeholder is well formed, and names one of these."""
    known = {*parameters, *names.RESERVED}
    for match in _PLACEHOLDER.finditer(text):
        if match[1]:
            _parse(match, known)


def fill(text: str, known: Mapping[str, str]) -> str:
    """Raises TemplateError, also for a value that its format does not suit."""

    def replacement(match: re.Match[str]) -> str:
        if not match[1]:
            return "{{"
        name, specification = _parse(match, known)
        try:
            return _formatted(known[name], specification)
        except ValueError as error:
            value = known[name][:60]
            raise _error(match, f'{name} is "{value}", {error}. Change it or the format.') from None

    return _PLACEHOLDER.sub(replacement, text)


def text_of(content: bytes) -> str:
    """A file as a template. Whatever its encoding, `content_of` gives the same bytes back."""
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise TemplateError("It is UTF-16, which cannot be rendered. Save it as UTF-8.", 1)
    return content.decode(errors="surrogateescape")


def content_of(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def selected(patterns: Collection[str], files: Collection[str]) -> Iterator[str]:
    """The files that an input's `render` names. Raises ValueError for an entry that names none."""
    seen: set[str] = set()
    for pattern in patterns:
        wanted = pattern.removeprefix("./")
        found = [file for file in files if file == wanted or fnmatchcase(file, wanted)]
        if not found:
            hint = names.hint(wanted, files) or "It holds no files."
            raise ValueError(f'It has no file "{pattern}" to render. {hint}')
        yield from (file for file in found if file not in seen)
        seen.update(found)


def _split(match: re.Match[str]) -> _Placeholder:
    name, _, specification = match[1].replace("\udca0", " ").strip().partition(":")
    return _Placeholder(name.strip(), specification)


def _parse(match: re.Match[str], known: Collection[str]) -> _Placeholder:
    name, specification = _split(match)
    if name not in known:
        advice = f"{names.unknown(name, sorted(known))} For the braces themselves, write {ESCAPE}."
        raise _error(match, advice)
    try:
        if not _FORMAT.fullmatch(specification):
            raise ValueError
        _formatted("1", specification)
    except ValueError:
        raise _error(match, f'"{specification}" is not a format, like 03d, .2f or >8.') from None
    return _Placeholder(name, specification)


def _formatted(value: str, specification: str) -> str:
    kind = specification[-1:]
    if not kind.isalpha() or kind == "s":
        # A zero pads a number on the left, and text on the right, which would change its value.
        if re.match(r"(.?[<>=^])?0[0-9]", specification) or "." in specification:
            raise ValueError("which needs a type in its format, such as d or f")
        return format(value, specification)
    if not _NUMBER.fullmatch(value) or not math.isfinite(float(value)):
        raise ValueError("which is not a number")
    if kind in "eEgG":
        return format(float(value), specification)
    # These show every digit, and a float would make some up.
    number = Decimal(value)
    if kind in "fF":
        return format(number, specification)
    if number != int(number):
        raise ValueError("which is not a whole number")
    return format(int(number), specification)


def _error(match: re.Match[str], advice: str) -> TemplateError:
    message = f"{match[0]}: {advice}".encode(errors="replace").decode()
    return TemplateError(message, match.string.count("\n", 0, match.start()) + 1)
