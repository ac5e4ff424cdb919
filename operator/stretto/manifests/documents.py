"""YAML and JSON read as kubectl reads them, remembering the line of every value.

kubectl parses with go-yaml 2 and turns the result into JSON. Its scalars differ from PyYAML's:
`1e3` is a number, `y` is true, `1:30` and dates are strings, and `2.0` ends up an integer.
"""

import codecs
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from stretto.manifests import lengths

FieldPath = tuple[str | int, ...]

_WORDS: dict[str, bool | None] = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|[1-9][0-9]{0,19})")
_OCTAL = re.compile(r"[-+]?0[0-7]*")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_SURROGATE_PAIR = re.compile(r"(?<!\\)\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w")
_NO_BREAK_SPACE = re.compile(rb"^[ -]*([\w./-]+: *)?\xc2\xa0", re.MULTILINE)
_NOT_SPACE = re.compile(r"\S")
_PLAIN = "?"
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")} | {_PLAIN}


class Flaw(NamedTuple):
    line: int
    path: FieldPath
    message: str


class UnreadableError(Exception):
    def __init__(self, line: int, message: str, path: FieldPath = ()) -> None:
        self.flaw = Flaw(line, path, message)


class _Composer(yaml.CBaseLoader):
    def resolve(self, kind: type[Node], value: str | None, implicit: Any) -> str:
        return _PLAIN if kind is ScalarNode and implicit[0] else "!"


@dataclass(frozen=True)
class Tree:
    """One document, or one item of a List."""

    node: Node

    def find(self, path: FieldPath) -> tuple[int, Node | None]:
        """The line of a field and its value; if it is absent, the line of what should hold it."""
        node, line = self.node, _line(self.node)
        for step in path:
            if isinstance(node, SequenceNode) and isinstance(step, int):
                node = node.value[step]
                line = _line(node)
            elif isinstance(node, MappingNode) and (pair := _pairs(node).get(str(step))):
                line, node = _line(pair[0]), pair[1]
            else:
                return line, None
        return line, node

    def data(self, flaws: list[Flaw]) -> Any:
        """The value that the API server would validate: it drops fields that are null."""
        try:
            return _value(self.node, (), flaws, {})
        except RecursionError:
            message = "An alias refers to itself, or values are nested too deeply."
            raise UnreadableError(_line(self.node), message) from None


def trees(content: bytes) -> Iterator[Tree]:
    text = _decode(content)
    if excess := lengths.excess(text):
        raise UnreadableError(excess.line, excess.message, excess.path)
    text = _separate_json(text)
    try:
        yield from map(Tree, yaml.compose_all(text, _Composer))
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise UnreadableError(line, "This line holds a control character. Remove it.") from None


def disguised_spaces(content: bytes) -> list[Flaw]:
    """Text pasted from a web page looks right, and fails in ways that do not point at these."""
    found = _NO_BREAK_SPACE.search(content) if b"\xc2\xa0" in content else None
    message = "This line has a no-break space where YAML needs a plain one. Replace them all."
    return [Flaw(content[: found.end()].count(b"\n") + 1, (), message)] if found else []


def _decode(content: bytes) -> str:
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content[: error.start].count(b"\n") + 1
        raise UnreadableError(line, "This is not UTF-8 text. Save the file as UTF-8.") from None


def _separate_json(text: str) -> str:
    """Make a stream of JSON objects into YAML documents, on the same lines."""
    if not text.lstrip().startswith("{"):
        return text
    parts: list[str] = []
    position = 0
    while found := _NOT_SPACE.search(text, position):
        try:
            _, end = json.JSONDecoder().raw_decode(text, found.start())
        except (ValueError, RecursionError):
            return text
        breaks = text.count("\n", position, found.start())
        parts += ["\n" * (breaks or bool(parts)), "--- ", text[found.start() : end]]
        position = end
    # JSON escapes a character beyond 16 bits as two halves, which YAML does not take.
    return _SURROGATE_PAIR.sub(lambda pair: str(json.loads(f'"{pair[0]}"')), "".join(parts))


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> UnreadableError:
    lines = text.splitlines() or [""]
    index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    if re.match(r" *\t", lines[index]):
        return UnreadableError(index + 1, "YAML cannot be indented with tabs. Use spaces.")
    if lines[index].startswith("```"):
        return UnreadableError(index + 1, "This is Markdown, not YAML. Remove the lines of ```.")
    began = error.context_mark.line if error.context_mark else index
    context = f" {error.context} from line {began + 1}" if began < index else ""
    return UnreadableError(
        index + 1,
        f"This is not valid YAML: {error.problem}{context}. "
        "Check the indentation, quotes and brackets.",
    )


def _value(node: Node, path: FieldPath, flaws: list[Flaw], seen: dict[int, Any]) -> Any:
    if isinstance(node, ScalarNode):
        value = _scalar(node)
        if isinstance(value, float) and not math.isfinite(value):
            flaws.append(Flaw(_line(node), path, f"{node.value} is not finite. Give a number."))
        return value
    # An alias is converted once, however often it is used.
    if id(node) not in seen:
        if isinstance(node, MappingNode):
            flaws += _key_flaws(node, path)
            fields = {k: _value(v, (*path, k), flaws, seen) for k, (_, v) in _pairs(node).items()}
            seen[id(node)] = {key: value for key, value in fields.items() if value is not None}
        else:
            seen[id(node)] = [_value(v, (*path, i), flaws, seen) for i, v in enumerate(node.value)]
    return seen[id(node)]


def _scalar(node: ScalarNode) -> str | float | None:
    text: str = node.value
    if node.tag not in _TYPED:
        return text
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return float(text.replace(".", "")) if _NOT_FINITE.fullmatch(text) else text


def _key(node: Node) -> str | None:
    value = _scalar(node) if isinstance(node, ScalarNode) else None
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _is_merge(key: Node) -> bool:
    return key.tag == _PLAIN and key.value == "<<"


def _merged(value: Node) -> list[Node]:
    return value.value if isinstance(value, SequenceNode) else [value]


def _pairs(node: MappingNode) -> dict[str, tuple[Node, Node]]:
    pairs: dict[str, tuple[Node, Node]] = {}
    for key, value in node.value:
        if _is_merge(key):
            # Unlike YAML's rule, go-yaml 2 lets a merge replace the keys that stand above it.
            for source in reversed(_merged(value)):
                pairs |= _pairs(source) if isinstance(source, MappingNode) else {}
        elif (name := _key(key)) is not None:
            pairs[name] = key, value
    return pairs


def _key_flaws(node: MappingNode, path: FieldPath) -> Iterator[Flaw]:
    first: dict[str, Node] = {}
    for key, value in node.value:
        if _is_merge(key):
            if not all(isinstance(source, MappingNode) for source in _merged(value)):
                yield Flaw(_line(key), path, "<< must be given a mapping, or a list of them.")
        elif (name := _key(key)) is None:
            message = "A key here is not text. Quote a value that starts with { or {{."
            yield Flaw(_line(key), path, message)
        elif (earlier := first.setdefault(name, key)) is not key:
            way_out = "Put --- between objects." if name == "kind" and not path else "Keep one."
            message = f"This key is already on line {_line(earlier)}. {way_out}"
            yield Flaw(_line(key), (*path, name), message)


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1
