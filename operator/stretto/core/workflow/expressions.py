"""CEL, for `when` and `until`."""

import re
from collections.abc import Mapping
from typing import Final

from stretto.parameters import names

CYCLE: Final = "cycleIndex"

# The library has no limit on an evaluation's cost, so loops are limited before it starts.
_MOST_LOOPS: Final = 4
_STRING: Final = re.compile(
    r"""//[^\n]*|[rR](?:\"\"\".*?\"\"\"|'''.*?'''|"[^"]*"|'[^']*')"""
    r"""|\"\"\"(?:\\.|[^\\])*?\"\"\"|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"])*"|'(?:\\.|[^\\'])*'""",
    re.DOTALL,
)
_BRACKET: Final = re.compile(r"\.\s*(?:all|exists|exists_?[oO]ne|map|filter)\s*\(\s*(\w+)?|[()]")
_FUNCTIONS: Final = (
    *("size", "int", "uint", "double", "string", "bytes", "bool", "dyn", "type"),
    *("contains", "startsWith", "endsWith", "matches", "duration", "timestamp"),
)
_TYPES: Final = {"int", "uint", "double", "string", "bytes", "bool", "list", "map", "null_type"}


class ExpressionError(ValueError):
    pass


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
        self.variables = sorted(set(self._program.variables()) - self._bound() - _TYPES)
        for function in filter(str.isalnum, self._program.functions()):
            if function not in _FUNCTIONS and not function.startswith("get"):
                hint = names.hint(function, _FUNCTIONS)
                raise ExpressionError(f'CEL has no function "{function}". {hint}')

    def _bound(self) -> set[str]:
        """The variables of `all`, `exists`, `map` and `filter`."""
        bound: list[str] = []
        opened: list[bool] = []
        for bracket in _BRACKET.finditer(self.code):
            if bracket[0] == ")":
                del opened[-1:]
                continue
            if loop := bracket[0] != "(":
                bound.append(bracket[1])
            if loop and (any(opened) or len(bound) > _MOST_LOOPS):
                raise ExpressionError(
                    f"An expression may use all, exists, map and filter {_MOST_LOOPS} times, and "
                    "not inside each other. Let a step work it out, and read its summary."
                )
            opened.append(loop)
        return set(bound)

    def selections(self, variable: str) -> list[list[str]]:
        """The fields that follow each mention of a variable: `a.b.c` gives `b` and `c`."""
        mentions = re.findall(
            rf"(?<![\w.]){variable}((?:\s*\.\s*\w+\b(?!\s*\())*)(?!\w)", self.code
        )
        return [re.findall(r"\w+", mention) for mention in mentions]

    def holds(self, values: Mapping[str, object]) -> bool:
        """Raises ExpressionError."""
        try:
            result = self._program.execute(dict(values))
        except KeyError as error:
            raise ExpressionError(
                f"there is no field {error}. Write it in the step's summary, or ask with has()"
            ) from None
        except Exception as error:
            raise ExpressionError(str(error)[:300].rstrip(".")) from None
        if not isinstance(result, bool):
            raise ExpressionError(f"it gives {str(result)[:100]}, and must give true or false")
        return result
