"""Turns Flow's summary files into the responses.csv that `assimilate` reads.

    python3 responses.py CASE

A vector of a well or a group is named like WOPR:WEST, and one of the field like FOPT. Others are
left out. The last values of the field's become the member's summary.
"""

import csv
import json
import os
import sys
from datetime import datetime, timedelta
from pathlib import Path

import resfo


def vectors(case: str) -> dict[str, dict[datetime, float]]:
    header = {keyword.strip(): array for keyword, array in resfo.read(f"{case}.SMSPEC")}
    keywords = [each.decode().strip() for each in header["KEYWORDS"]]
    owners = [each.decode().strip() for each in header.get("WGNAMES", header.get("NAMES"))]
    day, month, year = header["STARTDAT"][:3]
    start, time = datetime(year, month, day), keywords.index("TIME")
    # Only the report steps, which SEQHDR begins: the steps between them differ between members.
    reports, number = {}, 0
    for keyword, values in resfo.read(f"{case}.UNSMRY"):
        number += keyword.strip() == "SEQHDR"
        if keyword.strip() == "PARAMS":
            reports[number] = values
    steps = {start + timedelta(days=float(values[time])): values for values in reports.values()}
    return {
        keyword if keyword[0] == "F" else f"{keyword}:{owner}": {
            date: float(values[column]) for date, values in steps.items()
        }
        for column, (keyword, owner) in enumerate(zip(keywords, owners, strict=True))
        if keyword[0] in "FGW"
    }


def main() -> None:
    found = vectors(sys.argv[1])
    with Path("responses.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["name", "time", "value"])
        for name, values in found.items():
            table.writerows([name, date.isoformat(), value] for date, value in values.items())
    if summary := os.environ.get("STRETTO_SUMMARY"):
        last = {name: values[max(values)] for name, values in found.items() if name[0] == "F"}
        Path(summary).write_text(json.dumps(last))


if __name__ == "__main__":
    main()
