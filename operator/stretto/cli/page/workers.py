"""The timeline: members on workers, one by one if they can be told apart, and else in sums."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from xml.etree.ElementTree import Element

from stretto.api import units
from stretto.cli import layout
from stretto.cli.page import markup, pools, sampling
from stretto.cli.page.chart import STEPS, Axis, Chart, stairs, ticks
from stretto.cli.page.decisions import Decisions
from stretto.cli.page.markup import clipped, tag
from stretto.cli.summary import PoolTotals
from stretto.core.journal import AttemptRecord, Trace, WorkerRecord

_MOST_BARS = 5000
_MOST_ROWS = 300
_KINDS = {
    "succeeded": "member",
    "running": "running",
    "benchmark": "benchmark",
    "failed": "failed",
    "lost": "lost",
    "cancelled": "cancelled",
    "starting": "worker starting",
    "idle": "worker idle",
    "ready": "worker ready",
    "cross": "worker lost",
}

# Each worker's attempts, with the kind that each is drawn as.
Work = dict[str, list[tuple[AttemptRecord, str]]]


def section(
    axis: Axis,
    decisions: Decisions,
    trace: Trace,
    running: Sequence[AttemptRecord],
    totals: Sequence[PoolTotals],
) -> Element:
    if not trace.workers:
        return markup.section("Timeline", markup.note("No worker has been requested."))
    work: Work = defaultdict(list)
    for attempt in trace.attempts:
        trial = attempt.benchmark and attempt.outcome == "succeeded"
        for name in (attempt.worker, *attempt.mates):
            work[name].append((attempt, "benchmark" if trial else attempt.outcome))
    for attempt in running:
        for name in (attempt.worker, *attempt.mates):
            work[name].append((attempt, "running"))
    lanes = layout.arrange(trace)
    # A workflow's trace does not say what a ready worker did.
    between = "ready" if trace.steps else "idle"
    rows = sum(_rows(lane, work) for its_lanes in lanes.values() for lane in its_lanes)
    bars = len(trace.attempts) + len(running) + len(trace.workers)
    singly = rows <= _MOST_ROWS and bars <= _MOST_BARS
    groups, panels, kinds = pools.groups(pool.name for pool in totals), [], set[str]()
    for group in groups:
        its_totals = [pool for pool in totals if pool.name in group.pools]
        its_lanes = [lane for pool in its_totals for lane in lanes.get(pool.name, ())]
        workers = [worker for lane in its_lanes for worker in lane]
        label = f"Members on the workers of {group.label}"
        if singly:
            # A small pool among large ones gets taller lanes, or it would hardly be seen.
            its_rows = max(sum(_rows(lane, work) for lane in its_lanes), 1)
            row = min(max(380 // rows, 14 // its_rows, 3), 22)
            chart = _lanes(axis, label, its_lanes, work, row, between, kinds)
        else:
            chart = _sums(axis, label, workers, work, between, kinds)
        cost, members = sum(p.cost for p in its_totals), sum(p.members for p in its_totals)
        facts = f"{units.counted(members, 'member')} on {units.counted(len(workers), 'worker')}, "
        facts += f"cost {units.money(cost)}" if cost else "at no cost"
        heading = tag("h3", tag("i.swatch"), group.label, " ", tag("small", facts))
        drawn = chart.draw(decisions.guides(), times=group is groups[-1] or not singly)
        panels.append(tag(f"div.panel.{group.look}", heading, drawn))
    entries = [(kind, label) for kind, label in _KINDS.items() if kind in kinds]
    said = "A lane for each worker" + ("." if trace.steps else ", and a bar for each attempt.")
    if not singly:
        said = "The number of workers in each pool, by what they did: too many to show singly."
        entries[:0] = [] if trace.steps else [("pool0", "worker busy")]
    entries += [("line.limit", "deadline")] * (axis.window.deadline is not None)
    return markup.section(
        "Timeline",
        markup.note(f"{said} Times count from the start."),
        markup.legend([*entries, *decisions.legend()]),
        decisions.marks(),
        *panels,
    )


def _rows(lane: list[WorkerRecord], work: Work) -> int:
    return max(max(min(worker.slots, len(work[worker.name])), 1) for worker in lane)


def _lanes(
    axis: Axis,
    label: str,
    lanes: list[list[WorkerRecord]],
    work: Work,
    row: int,
    between: str,
    kinds: set[str],
) -> Chart:
    gap = 2 if row > 7 else 1 if row > 4 else 0.5
    chart = Chart(axis, label, max(row * sum(_rows(lane, work) for lane in lanes), row))
    top = 0.0
    for lane in lanes:
        rows = _rows(lane, work)
        for worker in lane:
            end = layout.end(worker, axis.window.now)
            ready = end if worker.ready is None else worker.ready
            about = _about(axis, worker)
            chart.box("starting", (worker.requested, ready), top, rows * row - gap, about)
            chart.box(between, (ready, end), top, rows * row - gap, about)
            kinds.update(("starting", between))
            its_work = sorted(work[worker.name], key=lambda each: each[0].start)
            places = layout.rows([attempt for attempt, _ in its_work], rows)
            for (attempt, kind), place in zip(its_work, places, strict=True):
                details = _details(axis, attempt, kind)
                times = (attempt.start, attempt.end)
                look = f"{kind}.bar" if axis.x(attempt.end) - axis.x(attempt.start) > 5 else kind
                chart.box(look, times, top + place * row, row - gap, *details)
                kinds.add(kind)
            if worker.lost:
                chart.sign("cross", "×", end, top + (rows * row - gap) / 2, about)
                kinds.add("cross")
        top += rows * row
    return chart


def _about(axis: Axis, worker: WorkerRecord) -> str:
    times = {
        "Requested": worker.requested,
        "ready": worker.ready,
        "lost" if worker.lost else "released": worker.ended,
    }
    life = ", ".join(f"{what} at {axis.since(t)}" for what, t in times.items() if t is not None)
    return f"Worker {clipped(worker.name, 80)}\n{life}\nCost: {units.money(worker.cost)}"


def _details(axis: Axis, attempt: AttemptRecord, kind: str) -> list[str]:
    what = "Benchmark of member" if attempt.benchmark else "Member"
    again = f", attempt {attempt.attempt}" if attempt.attempt else ""
    again += f", with {clipped(str(attempt.choice), 120)}" if attempt.choice else ""
    length = units.span(max(attempt.end - attempt.start, 0))
    failure = attempt.failure
    return [
        f"{what} {attempt.member}{again}: {kind if kind == 'running' else attempt.outcome}",
        f"{length} from {axis.since(attempt.start)}, on {clipped(attempt.worker, 80)}",
        clipped(f"{failure.reason}: {failure.message}", 160) if failure else "",
    ]


def _sums(
    axis: Axis, label: str, workers: list[WorkerRecord], work: Work, between: str, kinds: set[str]
) -> Chart:
    edges, (start, _, now, _) = axis.steps(), axis.window
    attempts = [(attempt, kind, w.slots) for w in workers for attempt, kind in work[w.name]]
    held = sampling.means([(w.requested, layout.end(w, now), 1) for w in workers], edges)
    lives = [(w.ready, layout.end(w, now), 1.0) for w in workers if w.ready is not None]
    ready = sampling.means(lives, edges)
    busy = sampling.means([(a.start, a.end, a.slots / max(n, 1)) for a, _, n in attempts], edges)
    high = 1.25 * max(*held, 1)
    chart = Chart(axis, label, 110, 0, high)
    chart.scale((tick for tick in ticks(0, high, 4) if tick == int(tick)), "{:,.0f}".format)
    for look, values in (("starting", held), (between, ready), ("solid", busy)):
        chart.area(look, stairs(list(zip(edges, values, strict=False)), now))
    kinds.update(("starting", between))
    ended = Counter(
        (min(max(int(STEPS * (attempt.end - start) / (now - start)), 0), STEPS - 1), kind)
        for attempt, kind, _ in attempts
    )
    for step, times in enumerate(pairwise(edges)):
        for top, kind in ((0, "failed"), (7, "lost")):
            if ended[step, kind]:
                chart.box(kind, times, top, 6)
                kinds.add(kind)
        outcomes = [kind for kind in ("succeeded", "failed", "lost") if ended[step, kind]]
        chart.probe(
            times,
            f"From {axis.since(times[0])} to {axis.since(times[1])}",
            f"Workers: {held[step]:,.0f}; ready: {ready[step]:,.0f}"
            + f"; busy: {busy[step]:,.0f}" * (between == "idle"),
            *(f"{units.counted(ended[step, kind], 'attempt')} {kind}" for kind in outcomes),
        )
    return chart
