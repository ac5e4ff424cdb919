"""The text of a number that a sheet holds. Its format says what it is, never how to round it.

Importing openpyxl takes a fifth of a second, so it waits for a number that has a format.
"""

import datetime
import math
import re
from functools import cache, lru_cache
from typing import Final

_WHOLE: Final = re.compile(r"-?[0-9]+")
_EAST_ASIAN: Final = {str(number): "yyyy-mm-dd" for number in (*range(27, 37), *range(50, 59))}


def builtin(number: str) -> str:
    return "General" if number == "0" else _builtins().get(number, "General")


@cache
def _builtins() -> dict[str, str]:
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    return _EAST_ASIAN | {str(number): code for number, code in BUILTIN_FORMATS.items()}


def text(stored: str, code: str, *, from_1904: bool) -> str:
    """Raise ValueError or OverflowError if it is no number, or no date where it should be one."""
    value = float(stored)
    is_date, is_duration = _meaning(code)
    if is_duration:
        minutes, seconds = divmod(round(abs(value) * 86400, 3), 60)
        hours, minutes = divmod(int(minutes), 60)
        clock = f"{hours}:{minutes:02}:{seconds:06.3f}".removesuffix(".000")
        return f"-{clock}" if value < 0 else clock
    if is_date:
        from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

        moment = from_excel(value, MAC_EPOCH if from_1904 else WINDOWS_EPOCH)
        if isinstance(moment, datetime.datetime) and value.is_integer():
            return moment.date().isoformat()
        return str(moment.isoformat())
    plain = stored if _WHOLE.fullmatch(stored) else _shortest(value)
    return plain.zfill(len(code)) if set(code) == {"0"} and plain.isdigit() else plain


@lru_cache(maxsize=256)
def _meaning(code: str) -> tuple[bool, bool]:
    if code == "General":
        return False, False
    from openpyxl.styles.numbers import is_date_format, is_timedelta_format

    # An escaped letter, as in `0.0\ \m\D`, is a unit and no part of a date.
    code = re.sub(r"\\.", "", code)
    return is_date_format(code), is_timedelta_format(code)


def _shortest(value: float) -> str:
    if not math.isfinite(value):
        return repr(value)
    # Spreadsheets show 15 digits. If those end in a run of zeros, the rest is arithmetic's noise,
    # as in 0.30000000000000004. If not, as in a random sample, every digit is kept.
    if (short := float(f"{value:.15g}")) == float(f"{value:.12g}"):
        value = short
    return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
