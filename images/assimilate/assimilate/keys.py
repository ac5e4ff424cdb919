"""What pairs an observation with a response: a name, and perhaps a time."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

Time = float | datetime

# Not 01/02/2030, which is another day in another country.
_DATES = ("%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y")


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
    text = text.strip()
    if text.upper() in ("", "NA", "N/A"):
        return None
    with suppress(ValueError):
        if math.isfinite(value := number(text)):
            # So that 0.1 + 0.2 is 0.3.
            return float(f"{value:.12g}")
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    for form in _DATES:
        with suppress(ValueError):
            return datetime.strptime(text, form)
    if re.match(r"\d\d?[/-]\d\d?[/-]\d", text):
        raise ValueError(f'"{text}" may have the day or the month first, unlike 2030-01-31')
    raise ValueError(f'"{text}" is neither a number nor a date such as 2030-01-31')
