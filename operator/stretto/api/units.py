"""Durations, times and Kubernetes quantities, as people write them."""

import functools
import re
from datetime import UTC, datetime

_FRACTION = r"(\.[0-9]{1,9})?"
# The digits are limited so that no duration leads out of the calendar.
DURATION = (
    rf"([0-9]{{1,9}}{_FRACTION}(ms|s)|[0-9]{{1,6}}{_FRACTION}[mh]|[0-9]{{1,4}}{_FRACTION}d){{1,5}}"
)
TIME = (
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-][0-9]{2}:[0-9]{2})"
)
QUANTITY = r"[0-9]{1,18}(\.[0-9]{1,9})?(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?"

_FIRST = datetime(1, 1, 1, tzinfo=UTC).timestamp()
_LAST = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp()
_SECONDS = {"ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SCALE = (
    {"": 1.0, "m": 1e-3}
    | {unit: 1e3**power for power, unit in enumerate("kMGTP", start=1)}
    | {f"{unit}i": 1024.0**power for power, unit in enumerate("KMGTP", start=1)}
)


# The core asks for the same few durations and quantities several times at each event.
@functools.lru_cache(maxsize=1024)
def seconds(text: str) -> float:
    """The length of a duration such as `90s` or `1h30m`."""
    if not re.fullmatch(DURATION, text):
        raise ValueError(f"{text!r} is not a duration. Write one like 90s, 15m, 1h30m or 2d.")
    parts = re.findall(r"([0-9.]+)([a-z]+)", text)
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


@functools.lru_cache(maxsize=1024, typed=True)
def quantity(value: float | str) -> float:
    """The size of a quantity such as `500m` or `32Gi`."""
    text = str(value)
    if not re.fullmatch(QUANTITY, text):
        raise ValueError(f"{value!r} is not a quantity. Write one like 16, 500m or 32Gi.")
    number = text.rstrip("mkKMGTPi")
    return float(number) * _SCALE[text[len(number) :]]


def timestamp(text: str) -> float:
    """Seconds since the epoch of an RFC 3339 time."""
    return datetime.fromisoformat(text).timestamp()


def rfc3339(time: float) -> str:
    """An offset can lead a typed time out of the calendar, whose end then stands for it."""
    moment = datetime.fromtimestamp(int(min(max(time, _FIRST), _LAST)), UTC)
    return moment.isoformat().replace("+00:00", "Z")


def span(length: float) -> str:
    """A length of time for people to read: its two largest units."""
    if length < 10:
        return f"{round(length, 1):g}s"
    minutes, second = divmod(round(length), 60)
    hours, minute = divmod(minutes, 60)
    day, hour = divmod(hours, 24)
    parts = [(day, "d"), (hour, "h"), (minute, "m"), (second, "s")]
    first = next(i for i, (count, _) in enumerate(parts) if count)
    return "".join(f"{count}{unit}" for count, unit in parts[first : first + 2] if count)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def percent(chance: float) -> str:
    """Rounded down, so that a chance that falls short of 95% never reads as 95%."""
    return "over 99%" if chance > 0.995 else f"{int(chance * 100 + 1e-9)}%"


def money(amount: float) -> str:
    """An amount in the pools' currency, with enough digits that a small one is not 0.00."""
    return f"{amount:.2f}" if amount == 0 or amount >= 0.1 else f"{amount:.4f}"
