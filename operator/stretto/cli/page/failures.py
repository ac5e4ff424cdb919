"""What went wrong, by cause, with a few of the members' own words."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from stretto.api import units
from stretto.api.status import MemberFailure
from stretto.cli.page import markup
from stretto.cli.page.markup import clipped, tag
from stretto.core.journal import AttemptRecord

_MOST_CAUSES = 20
_MOST_MESSAGES = 3
_MOST_MEMBERS = 20


class _Case(NamedTuple):
    member: int
    final: bool
    where: str
    message: str


def section(attempts: Sequence[AttemptRecord], reported: Sequence[MemberFailure]) -> Element:
    """`reported` are the status's. They include members that failed after their attempt ended."""
    causes: dict[str, list[_Case]] = defaultdict(list)
    for attempt in attempts:
        if failure := attempt.failure:
            cause = (
                _cause(failure.reason, failure.exit_code) + " in a benchmark" * attempt.benchmark
            )
            final = attempt.final and not attempt.benchmark
            where = f" on {attempt.worker}"
            causes[cause].append(_Case(attempt.member, final, where, failure.message))
    for each in reported:
        cases = causes[_cause(each.reason, each.exit_code)]
        if all(case.member != each.member for case in cases):
            cases.append(_Case(each.member, True, "", each.message))
    ranked = sorted(causes.items(), key=lambda item: -len(item[1]))
    parts = [_cases(*item) for item in ranked[:_MOST_CAUSES]] or [markup.note("No attempt failed.")]
    if rest := ranked[_MOST_CAUSES:]:
        parts.append(
            markup.note(f"And {units.counted(len(rest), 'rarer cause')}: see stretto members.")
        )
    if lost := sum(attempt.outcome == "lost" for attempt in attempts):
        said = f"Lost with a worker, which costs no retry: {units.counted(lost, 'attempt')}."
        parts.append(markup.note(said))
    return markup.section("Failures", *parts)


def _cause(reason: str, code: int | None) -> str:
    return clipped(reason, 80) + (f" {code}" if reason == "ExitCode" and code else "")


def _cases(cause: str, cases: list[_Case]) -> Element:
    members = sorted({case.member for case in cases})
    facts = f"{units.counted(len(cases), 'attempt')} of {units.counted(len(members), 'member')}"
    if final := len({case.member for case in cases if case.final}):
        facts += f", of which {final:,} had no retry left"
    listed = ", ".join(map(str, members[:_MOST_MEMBERS]))
    if len(members) > _MOST_MEMBERS:
        listed += f" and {len(members) - _MOST_MEMBERS:,} more"
    examples: dict[str, _Case] = {}
    for case in cases:
        if case.message.strip() and len(examples) < _MOST_MESSAGES:
            examples.setdefault(case.message, case)
    quotes = (
        tag(
            "figure",
            tag("figcaption", f"Member {case.member}{case.where}"),
            tag("pre", clipped(case.message.strip(), 2000)),
        )
        for case in examples.values()
    )
    heading = tag("h3", cause, " ", tag("small", facts))
    which = markup.note(f"Member{'s' * (len(members) > 1)} {listed}")
    return tag("div.cause", heading, which, *quotes)
