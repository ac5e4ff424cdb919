"""Tables as files: JSON, CSV and Parquet."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, Final

from pydantic_core import to_json

from stretto.client.columns import Columns, text

_FORMULA: Final = re.compile(r"[\t\r\n]|\s*[-+=@]")
_NUMBER: Final = re.compile(r"[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][-+]?[0-9]+)?")
# Many spreadsheets are set to split at semicolons and tabs as well.
_NEEDS_QUOTES: Final = re.compile('[",;\t\r\n]')


def json_lines(objects: Iterable[object]) -> Iterator[str]:
    """One array, with an item on each line."""
    before = "[\n"
    for each in objects:
        try:
            line = to_json(each, ensure_ascii=True).decode()
        except ValueError:
            # Several times slower, but it takes half a character, and nesting of any depth.
            line = json.dumps(each, separators=(",", ":"))
        yield before + line
        before = ",\n"
    yield "[]\n" if before == "[\n" else "\n]\n"


def csv_lines(columns: Columns) -> Iterator[str]:
    # Before Python 3.13 the csv module leaves a lone \r unquoted, unless every line ends in one.
    table = columns.all()
    yield ",".join(map(_cell, table)) + "\n"
    for row in zip(*table.values(), strict=True):
        yield ",".join(map(_cell, row)) + "\n"


def parquet(columns: Columns) -> bytes:
    from arro3.core import Array, DataType, Table
    from arro3.io import write_parquet

    def array(values: list[Any]) -> Array:
        kinds = set(map(type, values)) - {type(None)}
        whole = [value for value in values if type(value) is int]
        if kinds == {bool}:
            return Array(values, DataType.bool())
        if kinds == {int} and all(-(2**63) <= value < 2**63 for value in whole):
            return Array(values, DataType.int64())
        if float in kinds and kinds <= {int, float} and all(abs(v) <= 2**53 for v in whole):
            return Array(values, DataType.float64())
        # Among other kinds a string keeps its quotes, so that "1" and 1 stay apart.
        spell = str if kinds <= {str} else json.JSONEncoder(ensure_ascii=False).encode
        return Array([None if v is None else spell(v) for v in values], DataType.string())

    arrays: dict[str, Any] = {name: array(values) for name, values in columns.typed().all().items()}
    if "member" in columns.before:
        arrays["member"] = Array(columns.before["member"], DataType.int64())
    file = io.BytesIO()
    write_parquet(Table.from_pydict(arrays), file, compression="snappy")
    return file.getvalue()


def _cell(value: object) -> str:
    cell = text(value)
    if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        cell = f"'{cell}"
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
