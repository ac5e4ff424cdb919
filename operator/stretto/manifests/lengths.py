"""Finds a list that is past its limit, without building it.

As YAML's nodes a million rows take seconds and a gigabyte, only to be refused.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final, NamedTuple

import yaml

from stretto.api.members import MAX_LISTED, MAX_MEMBERS
from stretto.api.stage import MAX_POOLS
from stretto.api.workflow import MAX_STEPS

# A smaller document is built at once, and then all its problems are told.
_LARGE: Final = 2**18
_DOCUMENT: Final = re.compile(r"\n(?=---\s)")
_OURS: Final = re.compile(r"""kind["']?: *["']?Ensemble(Stage|Workflow)\b""")
# An entry between brackets that is a scalar or a flat mapping, with its comma.
_QUOTED: Final = r""""(?:[^"\\]++|\\.)*+"|'[^']*+'"""
_ENTRY: Final = rf"""\s*+(?:\{{(?:[^{{}}"'#]++|{_QUOTED})*+\}}|{_QUOTED}|[^][{{}},"'#]++)\s*+,"""

Place = tuple[str | int, ...]


class Excess(NamedTuple):
    line: int
    path: Place
    message: str


class _Limit(NamedTuple):
    entries: int
    way_out: str


@dataclass
class _Open:
    """A mapping or a list whose end has yet to come. A mapping's keys count as entries too."""

    path: Place
    line: int
    is_list: bool
    limit: _Limit | None
    entries: int = 0
    key: str = ""


def excess(text: str) -> Excess | None:
    """The first one in a large stage or workflow. What is not YAML is left for others to tell."""
    before = 0
    for document in _DOCUMENT.split(text) if len(text) > _LARGE else ():
        if len(document) > _LARGE and _OURS.search(document):
            try:
                if found := next(_excesses(document), None):
                    return found._replace(line=before + found.line)
            except yaml.YAMLError:
                return None
        before += document.count("\n") + 1
    return None


def _limit(path: Place) -> _Limit | None:
    if path[:1] != ("spec",):
        return None
    match [step for step in path[1:] if isinstance(step, str) and step not in ("steps", "spec")]:
        case [] if path[-1] == "steps":
            return _Limit(MAX_STEPS, "Use repeat, or split the workflow.")
        case ["pools"] if path[-1] == "pools":
            return _Limit(MAX_POOLS, "Name fewer.")
        case ["members", "list"] if path[-1] == "list":
            return _Limit(MAX_LISTED, f"A table or a grid may give up to {MAX_MEMBERS:,} members.")
        case ["members", "grid", _]:
            return _Limit(MAX_MEMBERS, "Split it over several stages.")
    return None


def _excesses(text: str) -> Iterator[Excess]:
    stack = [_Open((), 0, is_list=True, limit=None)]
    for event in yaml.parse(text, yaml.CBaseLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            stack.pop()
        elif isinstance(event, yaml.NodeEvent):
            outer = stack[-1]
            outer.entries += 1
            if outer.limit and outer.entries > outer.limit.entries:
                yield _told(outer, outer.limit)
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append(inner := _opened(outer, event, top=len(stack) == 1))
                if inner.limit and _is_plainly_longer(text, event, inner.limit.entries):
                    yield _told(inner, inner.limit)
            elif isinstance(event, yaml.ScalarEvent) and not outer.is_list and outer.entries % 2:
                outer.key = event.value


def _opened(outer: _Open, event: yaml.CollectionStartEvent, *, top: bool) -> _Open:
    assert event.start_mark
    path = () if top else (*outer.path, outer.entries - 1 if outer.is_list else outer.key)
    is_list = isinstance(event, yaml.SequenceStartEvent)
    return _Open(path, event.start_mark.line + 1, is_list, _limit(path) if is_list else None)


def _is_plainly_longer(text: str, start: yaml.CollectionStartEvent, entries: int) -> bool:
    """Even YAML's events are too slow for a long list, but its usual forms show in the text."""
    assert start.start_mark
    line, column = start.start_mark.line, start.start_mark.column
    if entries < MAX_LISTED:
        return False
    if start.flow_style:
        pattern = rf".{{{column}}}\[(?:{_ENTRY}){{{entries}}}+\s*+[^]#]"
    else:
        dash, rest = rf" {{{column}}}-(?=\s)", rf".*+\n(?: {{{column}}} .*+\n|\r?\n)*+"
        pattern = rf"(?:{dash}{rest}){{{entries}}}+{dash}"
    return re.match(rf"(?:.*+\n){{{line}}}+{pattern}", text) is not None


def _told(found: _Open, limit: _Limit) -> Excess:
    message = f"Must have at most {limit.entries} entries. {limit.way_out}"
    return Excess(found.line, found.path, message)
