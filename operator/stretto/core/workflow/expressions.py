"""CEL, for `when` and `until`."""

import difflib
import math
import re
from collections.abc import Mapping
from typing import Final, NamedTuple

from stretto.parameters import names

CYCLE: Final = "cycleIndex"

# The library has no limit on an evaluation's cost, so loops are limited before it starts.
_MOST_LOOPS: Final = 4
# Each `map` can multiply the size of what the one before has made.
_MOST_GROWTH: Final = 64
# Some loops copy a whole list at every turn, and the operator waits. This many take some seconds.
_MOST_COPIES: Final = 20_000_000
_WAY_OUT: Final = "Let a step work it out, and read its summary"
_STRING: Final = re.compile(
    r"""//[^\n]*|[rR](?:\"\"\".*?\"\"\"|'''.*?'''|"[^"]*"|'[^']*')"""
    r"""|\"\"\"(?:\\.|[^\\])*?\"\"\"|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"])*"|'(?:\\.|[^\\'])*'""",
    re.DOTALL,
)
_BRACKET: Final = re.compile(r"\.\s*(all|exists|exists_?[oO]ne|map|filter)\s*\(\s*(\w*)|[()]")
_FUNCTIONS: Final = (
    *("size", "int", "uint", "double", "string", "bytes", "bool", "dyn", "type"),
    *("contains", "startsWith", "endsWith", "matches", "duration", "timestamp"),
)
_TYPES: Final = {"int", "uint", "double", "string", "bytes", "bool", "list", "map", "null_type"}


class ExpressionError(ValueError):
    pass


class _Loop(NamedTuple):
    kind: str
    variable: str
    body: str

    @property
    def growth(self) -> int:
        mentions = re.findall(r"(?<![\w.])\w+", self.body).count(self.variable)
        return max(mentions, 1) if self.kind == "map" else 1

    @property
    def copies(self) -> bool:
        return self.kind in ("map", "filter") or "summaries" in self.body


def identifier(name: str) -> str:
    return name.replace("-", "_")


class Expression:
    def __init__(self, text: str) -> None:
        """Raises ExpressionError."""
        import cel  # it brings a command line along, which only workflows with CEL should pay for

        self.text, self.code = text, _STRING.sub('""', text)
        try:
            self._program = cel.compile(text)
        except ValueError as error:
            found = re.search(
                r"<input>:\d+:(\d+): (?:Syntax error: )?(.*?)( expecting|$)", str(error), re.M
            )
            cause = f"{found[2][:200]}, at character {found[1]}" if found else str(error)[-200:]
            way_out = " Give that step another name." * ("reserved identifier" in cause)
            raise ExpressionError(f"This is not valid CEL: {cause}.{way_out}") from None
        self._loops = _loops(self.code)
        bound = {loop.variable for loop in self._loops}
        self.variables = sorted(set(self._program.variables()) - bound - _TYPES)
        for function in filter(str.isalnum, self._program.functions()):
            if function not in _FUNCTIONS and not function.startswith("get"):
                hint = names.hint(function, _FUNCTIONS)
                raise ExpressionError(f'CEL has no function "{function}". {hint}')

    def selections(self, variable: str) -> list[list[str]]:
        """The fields that follow each mention of a variable: `a.b.c` gives `b` and `c`."""
        mentions = re.findall(
            rf"(?<![\w.]){variable}((?:\s*\.\s*\w+\b(?!\s*\())*)(?!\w)", self.code
        )
        return [re.findall(r"\w+", mention) for mention in mentions]

    def holds(self, values: Mapping[str, object]) -> bool:
        """Raises ExpressionError."""
        if copying := sum(loop.copies for loop in self._loops):
            longest, count = _measure(dict(values))
            if copying * longest * count > _MOST_COPIES:
                raise ExpressionError(
                    f"it would take too long over a list of {longest:,}: for each loop with map, "
                    "filter or summaries inside, that length times the values read "
                    f"({count:,}) counts against a limit of {_MOST_COPIES:,}. {_WAY_OUT}"
                )
        try:
            result = self._program.execute(dict(values))
        except KeyError as error:
            near = difflib.get_close_matches(str(error.args[0]), _keys(dict(values)), n=1)
            hint = f" (but there is '{near[0]}')" if near else ""
            raise ExpressionError(
                f"there is no field {error}{hint}. Write it in the step's summary, or ask with "
                "has()"
            ) from None
        except Exception as error:
            raise ExpressionError(str(error)[:300].rstrip(".")) from None
        if not isinstance(result, bool):
            raise ExpressionError(f"it gives {str(result)[:100]}, and must give true or false")
        return result


def _loops(code: str) -> list[_Loop]:
    """Raises ExpressionError."""
    found: list[_Loop] = []
    opened: list[re.Match[str]] = []
    nested = False
    for bracket in _BRACKET.finditer(code):
        if bracket[0] != ")":
            nested |= bool(bracket[1]) and any(each[1] for each in opened)
            opened.append(bracket)
        elif opened and (start := opened.pop())[1]:
            found.append(_Loop(start[1], start[2], code[start.end() : bracket.start()]))
    if nested or len(found) > _MOST_LOOPS:
        raise ExpressionError(
            f"An expression may use all, exists, map and filter {_MOST_LOOPS} times, and not "
            f"inside each other. {_WAY_OUT}."
        )
    if (growth := math.prod(loop.growth for loop in found)) > _MOST_GROWTH:
        raise ExpressionError(
            f"Its uses of map could make a value {growth:,} times as large, and the limit is "
            f"{_MOST_GROWTH}. {_WAY_OUT}."
        )
    return found


def _keys(value: object, depth: int = 8) -> set[str]:
    """A list's first item stands for all."""
    if depth and isinstance(value, list):
        return _keys(value[:1] and value[0], depth - 1)
    if depth and isinstance(value, dict):
        return set(value).union(*(_keys(each, depth - 1) for each in value.values()))
    return set()


def _measure(value: object) -> tuple[int, int]:
    """The length of its longest list, and how many values it holds."""
    longest, count, rest = 0, 0, [value]
    while rest:
        count += 1
        if isinstance(each := rest.pop(), dict):
            rest += each.values()
        elif isinstance(each, list):
            longest = max(longest, len(each))
            rest += each
    return longest, count
