"""What a stage's tuning has tried and chosen, as rows for the terminal and for the page."""

from collections.abc import Iterable

from stretto.api import units
from stretto.api.tuning import CandidateStatus, PoolTuning
from stretto.cli import summary, terminal

HEAD = "Candidate", "Trials", "Time", "Verdict"
NOTE = "A candidate's time is for one member, as a multiple of the chosen one's."


def headline(tuning: PoolTuning) -> str:
    if tuning.state == "Reused":
        return f"Tuning on {tuning.pool}, for {tuning.goal.lower()}: as measured before."
    tried = f"{tuning.tried} candidate{'s' * (tuning.tried != 1)} tried"
    return (
        f"Tuning on {tuning.pool}, for {tuning.goal.lower()}: {tried} in "
        f"{units.span(tuning.trial_seconds)} of worker time"
        f"{', and still searching' * (tuning.state == 'Searching')}."
    )


def row(candidate: CandidateStatus) -> tuple[str, str, str, str]:
    parts = [f"{name}={value}" for name, value in candidate.options.items()]
    parts.append(f"{candidate.cores} core{'s' * (candidate.cores > 1)}")
    label = ", ".join(parts) + f" on {candidate.workers} workers" * bool(candidate.workers)
    time = "" if candidate.relative_time is None else f"{candidate.relative_time:.2f}"
    # It was stopped, so this is an estimate.
    time = f"~{time}" if time and candidate.verdict == "Slow" else time
    verdict = candidate.verdict + (f": {candidate.message}" if candidate.message else "")
    return label, str(candidate.trials), time, verdict


def text(tunings: Iterable[PoolTuning]) -> str:
    sections = []
    for tuning in tunings:
        rows = [tuple(map(str.upper, HEAD)), *map(row, tuning.candidates)]
        rows = [tuple(map(terminal.harmless, cells)) for cells in rows]
        aligned = summary.table([cells[:-1] for cells in rows]).splitlines()
        lines = (f"{line}   {cells[-1]}" for line, cells in zip(aligned, rows, strict=True))
        sections.append("\n".join([headline(tuning), *lines]))
    return "\n\n".join(sections) + f"\n{NOTE}" * bool(sections)
