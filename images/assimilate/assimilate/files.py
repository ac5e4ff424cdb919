"""A member's directory: its fields, its parameters and its responses."""

import csv
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assimilate.errors import BadMemberError
from assimilate.keys import Key, number, read_time

STATE = "state.npz"
PARAMETERS = "parameters.json"
Stored = NDArray[Any]
"""An array as a file has it, in whatever precision."""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise BadMemberError(f"it has no {path.name}") from None
    except (
        OSError, ValueError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error, TokenError,
    ) as error:  # fmt: skip
        raise BadMemberError(f"its {path.name} cannot be read: {error}") from None


def read_fields(directory: Path, names: Sequence[str]) -> dict[str, Stored]:
    """The named fields, and whatever else shares an archive with one of them."""
    fields = {}
    if archived := [name for name in names if not (directory / f"{name}.npy").exists()]:
        if (path := directory / STATE).exists():
            with _reading(path), np.lib.npyio.NpzFile(path.open("rb"), own_fid=True) as archive:
                fields = dict(archive)
        for name in archived:
            if name not in fields:
                raise BadMemberError(f'it has no {name}.npy, and no "{name}" in a {STATE}')
    for name in names:
        if name not in archived:
            with _reading(path := directory / f"{name}.npy"), path.open("rb") as file:
                fields[name] = np.lib.format.read_array(file)
        if fields[name].dtype.kind not in "fiu":
            raise BadMemberError(f'its field "{name}" holds {fields[name].dtype}, not real numbers')
    return fields


def write_fields(source: Path, target: Path, fields: Mapping[str, Stored]) -> None:
    """In the form that `source` has them, with the rest of its archive as it was."""
    archived = {}
    for name, values in fields.items():
        if (source / f"{name}.npy").exists():
            np.save(target / f"{name}.npy", values)
        else:
            archived[name] = values
    if not archived:
        return
    with zipfile.ZipFile(source / STATE) as old, zipfile.ZipFile(target / STATE, "w") as new:
        for entry in old.namelist():
            with new.open(entry, "w", force_zip64=True) as file:
                if (name := entry.removesuffix(".npy")) in archived:
                    np.save(file, archived[name])
                else:
                    file.write(old.read(entry))


def read_parameters(directory: Path) -> dict[str, Any]:
    with _reading(path := directory / PARAMETERS):
        return _object(path)


def read_responses(directory: Path) -> dict[Key, float]:
    path = directory / "responses.json"
    if not path.exists():
        path = directory / "responses.csv"
    responses: dict[Key, float] = {}
    with _reading(path):
        for name, time, value in _json_rows(path) if path.suffix == ".json" else _csv_rows(path):
            key, response = Key(name.strip(), read_time(time)), to_number(value)
            if key in responses:
                raise ValueError(f"it has {key} twice")
            responses[key] = response
    return responses


def to_number(value: object) -> float:
    """Text counts, since a member gets its parameters as text. Raises ValueError."""
    if value is None or value == "":
        return math.nan
    try:
        return number(str(value))
    except ValueError:
        raise ValueError(f"{str(value)[:40]!r} is not a number") from None


def _object(path: Path) -> dict[str, Any]:
    content = json.loads(path.read_bytes())
    if not isinstance(content, dict):
        raise ValueError("it is not a JSON object")
    return content


def _json_rows(path: Path) -> Iterator[tuple[str, str, object]]:
    for name, content in _object(path).items():
        for time, value in content.items() if isinstance(content, dict) else [("", content)]:
            yield name, time, value


def _csv_rows(path: Path) -> Iterator[tuple[str, str, object]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = csv.DictReader(file, restval="", skipinitialspace=True)
        if not {"name", "value"} <= set(rows.fieldnames or ()):
            raise ValueError("its first line must be name,value or name,time,value")
        for row in rows:
            if None in row:
                raise ValueError(f"line {rows.line_num} has more cells than the first")
            yield row["name"], row.get("time", ""), row["value"]
