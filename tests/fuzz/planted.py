"""For each target, a bug that none of its seeds shows: a file, what it says, and the mistake."""

BUGS = {
    "frames": ("dispatch/wire.py", "if not math.isfinite(number):", "if math.isnan(number):"),
    "durations": ("api/units.py", "([a-z]+)", "([a-z])"),
    "ranges": ("parameters/ranges.py", "max(earlier.stop, stop)", "stop"),
    "templates": ("parameters/templates.py", '        _formatted("1", specification)\n', ""),
    "delimited": ("parameters/tables/delimited.py", "if SEPARATOR in line:", "if False:"),
    "cells": (
        "parameters/tables/delimited.py",
        "cells = list(map(str.strip, record))",
        "cells = [cell.strip().removeprefix('+') for cell in record]",
    ),
    "sheets": ("parameters/tables/sheet.py", "(ValueError, LookupError)", "ValueError"),
    "archives": ("parameters/tables/archive.py", "zlib.error, ", ""),
    "runs": ("parameters/tables/delimited.py", r"\s*+(?:<", r"\s*(?:<"),
    "summaries": ("agent/summaries.py", "if not math.isfinite(number):", "if False:"),
}
