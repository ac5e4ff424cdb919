"""Finds the selectors in a query that Prometheus has accepted.

It knows PromQL's tokens and not its grammar, so it also reads dialects and newer functions.
"""

import re
from dataclasses import dataclass
from typing import Final

_STRING: Final = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`"""
_COMMENT: Final = r"\#[^\r\n]*"
_TOKEN: Final = re.compile(
    rf"""{_STRING}
    | \{{ (?: {_STRING} | [^}}"'`] )*+ \}}
    | \[ [^\]]* \]
    | \.?[0-9] [\w.]*
    | [A-Za-z_:] [\w:]*
    | \S""",
    re.VERBOSE,
)
_BEFORE_LABELS: Final = {"by", "without", "on", "ignoring", "group_left", "group_right"}
_KEYWORDS: Final = _BEFORE_LABELS | {"and", "or", "unless", "atan2", "bool", "offset", "inf", "nan"}
_SECONDS: Final = {"ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800, "y": 31536000}


@dataclass
class Selector:
    text: str
    window: float = 0.0
    """How many seconds back its ranges and subqueries reach."""
    shifted: bool = False
    """An `offset` or `@` asks for samples that are old."""


def selectors(query: str) -> list[Selector]:
    bare = re.sub(rf"({_STRING})|{_COMMENT}", lambda match: match[1] or " ", query)
    tokens: list[str] = _TOKEN.findall(bare)
    found: list[Selector] = []
    opened: list[int] = []
    # Where the selectors of the latest operand begin: a range or an offset applies to those.
    operand, in_labels = 0, False
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if in_labels or (token == "(" and before.lower() in _BEFORE_LABELS):
            in_labels = token != ")"
        elif token == "(":
            opened.append(len(found))
        elif token == ")" and opened:
            operand = opened.pop()
        elif token.startswith("["):
            for selector in found[operand:]:
                selector.window += _seconds(token.partition(":")[0])
        elif token.lower() in ("offset", "@"):
            for selector in found[operand:]:
                selector.shifted = True
        elif token.startswith("{") and _is_name(before):
            found[-1].text += token
        elif token.startswith("{") or (
            _is_name(token) and after.lower() not in ("(", "by", "without")
        ):
            operand = len(found)
            found.append(Selector(token))
    return found


def _is_name(token: str) -> bool:
    return bool(re.match(r"[A-Za-z_:]", token)) and token.lower() not in _KEYWORDS


def _seconds(duration: str) -> float:
    parts = re.findall(r"([0-9]+(?:\.[0-9]+)?)(ms|[smhdwy]?)", duration)
    return sum(float(number) * _SECONDS[unit or "s"] for number, unit in parts)
