"""What pairs an observation with a response: a name, and perhaps a time."""

import math
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

Time = float | datetime


class Key(NamedTuple):
    name: str
    time: Time | None

    def __str__(self) -> str:
        if self.time is None:
            return f'"{self.name}"'
        time = self.time.isoformat() if isinstance(self.time, datetime) else f"{self.time:.12g}"
        return f'"{self.name}" at {time.removesuffix("T00:00:00")}'


def number(text: str) -> float:
    # Fortran writes 1.5D+03.
    return float(text.lower().replace("d", "e"))


@lru_cache(maxsize=4096)
def read_time(text: str) -> Time | None:
    """The same for `30` and `30.0`, and for a date and its midnight. Raises ValueError."""
    if text.strip().upper() in ("", "NA", "N/A"):
        return None
    try:
        value = number(text)
    except ValueError:
        try:
            moment = datetime.fromisoformat(text.strip())
        except ValueError:
            value = math.nan
        else:
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    if not math.isfinite(value):
        raise ValueError(f'"{text}" is neither a number nor a date such as 2030-01-31')
    # So that 0.1 + 0.2 is 0.3.
    return float(f"{value:.12g}")
