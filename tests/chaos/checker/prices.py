"""Sees the prices that Prometheus gives the operator, since those are the ones that are billed."""

import gzip
import json
from urllib.parse import parse_qs

from tests.chaos.checker.tap import tap


def watch_prices(url, pools, record):
    """Returns the URL that the operator is to use."""
    pool_of = {spec.get("signals", {}).get("price", ""): name for name, spec in pools.items()}

    def observe(method, path, body, answer):
        [query] = parse_qs(body.decode()).get("query", [None])
        if answer and path.endswith("/query") and query in pool_of:
            text = gzip.decompress(answer) if answer.startswith(b"\x1f\x8b") else answer
            for series in (
                json.loads(text).get("data", {}).get("result", []) if b"{" in text else ()
            ):
                record.note("price", pool=pool_of[query], value=float(series["value"][1]))

    return tap(url, observe, record)
