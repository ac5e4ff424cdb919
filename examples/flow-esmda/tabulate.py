"""Gathers ensemble/<index>/parameters.json into members.csv, a row for each member."""

import csv
import json
from pathlib import Path

files = sorted(Path("ensemble").glob("*/parameters.json"), key=lambda file: int(file.parent.name))
rows = [json.loads(file.read_text()) for file in files]
with Path("members.csv").open("w", newline="") as file:
    table = csv.DictWriter(file, rows[0])
    table.writeheader()
    table.writerows(rows)
