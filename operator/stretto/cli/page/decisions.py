"""Each decision with its reason, as a list and as marks on the charts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from stretto.cli.page import markup
from stretto.cli.page.chart import STEPS, WIDTH, Axis
from stretto.cli.page.markup import clipped, tag
from stretto.core.journal import Decision

_MOST_LISTED = 1000
_MOST_IN_A_MARK = 4


class Decisions:
    """Those that are too close to tell apart share a mark, and light up together."""

    def __init__(self, axis: Axis, decisions: Sequence[Decision]) -> None:
        self._axis, self._all = axis, decisions
        self._listed = _listed(decisions)
        self._moments: dict[str, list[Decision]] = defaultdict(list)
        for decision in self._listed:
            self._moments[self._key(decision)].append(decision)

    def guides(self) -> Element:
        """For any chart: a line at each decision, seen while that is pointed at."""
        places = {key: self._axis.percent(d[0].time) for key, d in self._moments.items()}
        lines = (tag("line.guide", x1=x, x2=x, y2="100%", data_key=k) for k, x in places.items())
        return tag("g", *lines)

    def marks(self) -> Element:
        """A strip to put above a chart."""
        marks = []
        for key, together in self._moments.items():
            lines = [
                f"{self._axis.since(d.time)}: {clipped(d.message, 240)}"
                for d in together[:_MOST_IN_A_MARK]
            ]
            if rest := together[_MOST_IN_A_MARK:]:
                lines.append(f"and {len(rest):,} more")
            # Warnings have a row of their own, so that many of them hide no other decision.
            x, kinds = self._axis.percent(together[0].time), {d.warning for d in together}
            dots = [
                tag("circle" + ".warning" * warning, cx=x, cy=5 if warning else 15, r=4)
                for warning in sorted(kinds)
            ]
            title = tag("title", "\n".join(lines))
            marks.append(tag("a.mark", title, *dots, href=f"#{key}", data_key=key, tabindex=-1))
        return tag("div.chart", tag("svg", *marks, width="100%", height=20, aria_hidden="true"))

    def legend(self) -> list[tuple[str, str]]:
        kinds = {decision.warning for decision in self._listed}
        entries = {False: ("dot", "decision"), True: ("dot.warning", "warning")}
        return [entries[kind] for kind in sorted(kinds)]

    def section(self) -> Element:
        if not self._all:
            return markup.section("Decisions", markup.note("None so far."))
        items, seen = [], set()
        for decision in self._listed:
            key = self._key(decision)
            items.append(
                tag(
                    "li" + ".warning" * decision.warning,
                    tag("a", self._axis.since(decision.time), href="#timeline"),
                    tag("b", clipped(decision.reason, 80)),
                    tag("p", clipped(decision.message, 1000)),
                    id=None if key in seen else key,
                    data_key=key,
                )
            )
            seen.add(key)
        said = f"{len(self._all):,} in all."
        if hidden := len(self._all) - len(self._listed):
            said += f" {hidden:,} of the commonest kinds are left out; -o json has them all."
        hint = tag("span.hint", " Point at one to see its moment in the charts.")
        return markup.section("Decisions", tag("p.note", said, hint), tag("ol.decisions", *items))

    def _key(self, decision: Decision) -> str:
        return f"at-{int(self._axis.x(decision.time) * STEPS / WIDTH)}"


def _listed(decisions: Sequence[Decision]) -> list[Decision]:
    """Of too many, the first and last of each kind, so that a flood hides no rare one."""
    totals, seen, depths = Counter(d.reason for d in decisions), Counter[str](), []
    for decision in decisions:
        before = seen[decision.reason]
        depths.append(min(before, totals[decision.reason] - 1 - before))
        seen[decision.reason] += 1
    kept = sorted(range(len(decisions)), key=depths.__getitem__)[:_MOST_LISTED]
    return [decisions[index] for index in sorted(kept)]
