"""Asks a real Prometheus what Grafana would ask it for the chart's dashboards."""

import json
import math
import re
import time
import urllib.parse
import urllib.request
from string import Template

from monitoring.generate import DIRECTORY

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Dashboard:
    def __init__(self, uid, url, since, **chosen):
        self.board = json.loads((DIRECTORY / f"{uid}.json").read_text())
        self._url, self._since = url, since
        self._values = {v["name"]: v.get("allValue") for v in self.variables} | chosen

    @property
    def variables(self):
        return [each for each in self.board["templating"]["list"] if each["type"] == "query"]

    def choices(self, variable):
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        return {each[label] for each in self._get("series", {"match[]": self._filled(series)})}

    def blank(self):
        """The queries that give no number."""
        return [
            (panel["title"], target["expr"])
            for panel in self.board["panels"]
            for target in panel.get("targets", [])
            if not any(math.isfinite(v) for _, values in self._run(target) for v in values)
        ]

    def shown(self, title):
        """The last value of each series in a panel, by its legend."""
        (panel,) = (each for each in self.board["panels"] if each["title"] == title)
        return {
            Template(re.sub(r"{{(\w+)}}", r"${\1}", legend)).substitute(labels): values[-1]
            for target in panel["targets"]
            for legend in [target.get("legendFormat", title)]
            for labels, values in self._run(target)
        }

    def _run(self, target):
        form = {"query": self._filled(target["expr"])}
        if target.get("instant"):
            found = self._get("query", form)["result"]
            return [(each["metric"], [float(each["value"][1])]) for each in found]
        now = time.time()
        span = {"start": now - math.ceil(now - self._since), "end": now, "step": 0.25}
        found = self._get("query_range", form | span)["result"]
        return [(each["metric"], [float(value) for _, value in each["values"]]) for each in found]

    def _filled(self, query):
        spans = {"__range": f"{math.ceil(time.time() - self._since)}s", "__rate_interval": "15s"}
        return Template(query).substitute(self._values | spans)

    def _get(self, path, form):
        url = f"{self._url}/api/v1/{path}?{urllib.parse.urlencode(form)}"
        with _DIRECT.open(url, timeout=30) as answer:
            return json.load(answer)["data"]
