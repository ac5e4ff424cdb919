"""Checks dashboards against Grafana's JSON schema, which is not part of Stretto."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jsonschema import Draft7Validator
from jsonschema.exceptions import best_match

from monitoring.generate import DIRECTORY


def faults(schema: dict[str, Any], dashboard: object) -> Iterator[str]:
    for error in Draft7Validator(schema).iter_errors(dashboard):
        cause = best_match([error]) or error
        yield f"{cause.json_path}: {cause.message[:300]}"


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("python -m monitoring.validate", description=__doc__)
    parser.add_argument("schema", type=Path, help="grafana-foundation-sdk's dashboard schema")
    parser.add_argument("dashboards", type=Path, nargs="*", help="by default, the chart's")
    given = parser.parse_args(arguments)
    schema = _read(given.schema)
    # Any JSON object is a schema, and most let everything through.
    if not isinstance(schema, dict) or not any(faults(schema, {"panels": 0})):
        sys.exit(f"{given.schema} is not the schema of a dashboard: it accepts what is none.")
    invalid = False
    for path in given.dashboards or sorted(DIRECTORY.glob("*.json")):
        found = list(faults(schema, _read(path)))
        invalid |= bool(found)
        print(f"{path.name}: {'invalid' if found else 'valid'}", *found, sep="\n  ")
    return int(invalid)


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot read {path} as JSON: {error}")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
