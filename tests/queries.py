"""Asking a real Prometheus, and giving it a past."""

import json
import subprocess
import urllib.parse
import urllib.request

from tests import debian

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def values(url, query):
    """The values of the series that a query gives now."""
    form = urllib.parse.urlencode({"query": query}).encode()
    with _DIRECT.open(f"{url}/api/v1/query", form, timeout=30) as answer:
        return [float(each["value"][1]) for each in json.load(answer)["data"]["result"]]


def backfill(prometheus, series):
    """Before it starts. `series` gives each series' times and values, oldest first."""
    file = prometheus.data.with_name("past.txt")
    lines = [f"{name} {v} {t:.3f}\n" for name, points in series.items() for t, v in points]
    file.write_text("".join(lines) + "# EOF\n")
    command = [debian.promtool(), "tsdb", "create-blocks-from", "openmetrics"]
    subprocess.run([*command, file, prometheus.data], check=True, stdout=subprocess.DEVNULL)
