"""The top of a page: was it in time, and what did it cost?"""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from stretto.api import units
from stretto.cli.page.markup import clipped, tag
from stretto.core.journal import Trace


def header(
    title: str,
    about: str,
    verdict: tuple[str, str],
    headline: str,
    troubles: Sequence[str],
    tiles: Sequence[Element],
) -> Element:
    """`verdict` has a tone (good, bad or neutral) and a few words."""
    tone, words = verdict
    return tag(
        "header",
        tag("p.note", about),
        tag("h1", title),
        tag(f"p.verdict.{tone}", tag("strong", words), " ", headline),
        *(tag("p.trouble", clipped(trouble, 1000)) for trouble in troubles),
        tag("div.tiles", *tiles),
    )


def judge(trace: Trace, phase: str | None, confidence: float, now: float) -> tuple[str, str]:
    if phase == "Failed":
        return "bad", "Failed"
    if trace.finished is not None:
        if trace.deadline is None:
            return "good", "Finished"
        return ("good", "In time") if trace.finished <= trace.deadline else ("bad", "Late")
    if phase in ("Suspended", "Stalled"):
        return "neutral" if phase == "Suspended" else "bad", phase
    if trace.deadline is not None and now > trace.deadline:
        return "bad", "Past its deadline"
    chance = trace.forecasts[-1].probability if trace.forecasts else None
    if chance is None:
        return "neutral", "Running" if trace.workers else "Not started"
    return ("good", "On track") if chance >= confidence else ("bad", "At risk")


def tile(label: str, figure: str, *remarks: str, share: float | None = None) -> Element:
    """`share` is how much of a limit is used up, or of the work is done."""
    meter = None
    if share is not None:
        used = tag("rect" + ".over" * (share > 1), width=f"{min(share, 1):.1%}", height=5)
        meter = tag("svg.meter", used, width="100%", height=5, aria_hidden="true")
    lines = (tag("small", remark) for remark in remarks if remark)
    return tag("div.tile", tag("span", label), tag("b", figure), meter, *lines)


def time(trace: Trace, now: float) -> Element:
    ended = trace.finished is not None
    taken = max((now if trace.finished is None else trace.finished) - trace.created, 0)
    due = None if trace.deadline is None else trace.deadline - trace.created
    limit = "no deadline" if due is None else "the deadline was past from the start"
    share = None
    if due is not None and due > 0:
        limit, share = f"of a deadline of {units.span(due)}", taken / due
    chance = trace.forecasts[-1].probability if trace.forecasts and not ended else None
    odds = "" if chance is None else f"chance of meeting it: {units.percent(chance)}"
    return tile("Time" if ended else "Time so far", units.span(taken), limit, odds, share=share)


def cost(trace: Trace, budget: float | None) -> Element:
    ended = trace.finished is not None
    limit = "no budget" if budget is None else f"of a budget of {units.money(budget)}"
    last = trace.forecasts[-1] if trace.forecasts and not ended else None
    return tile(
        "Cost" if ended else "Cost so far",
        units.money(trace.cost),
        limit,
        f"forecast: {units.money(last.cost)} in all" if last else "",
        share=round(trace.cost / budget, 6) if budget else None,
    )
