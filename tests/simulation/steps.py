"""Random steps, and the runs that they should come to, worked out without the core."""

from tests.unit.core.workflow import flows

_NOT_IN_CYCLE_ONE = "cycleIndex != 1"
# True, unless a restart loses a summary.
_ALL_SUMMED_UP = "{0}.phase == 'Skipped' || size({0}.summaries) == {0}.members.succeeded"


def draw_small(draw, *, large):
    """A few runs will mostly do, and each costs as much time as a whole stage."""
    most = 10 if large else 3
    while True:
        found = _steps(draw)
        if 2 <= len(list(runs(found))) <= most:
            return found


def _steps(draw, level=0):
    found = []
    for index in range(draw.randint(1, 2 + (level == 0))):
        name, before = f"s{level}{index}", draw.choice([None, *found, *found])
        fields = {"after": [before["name"]]} if before else {}
        if draw.random() < 0.15:
            fields["when"] = _NOT_IN_CYCLE_ONE
        if draw.random() < 0.5 - 0.2 * level and level < 2:
            repeat = draw.choice([{"times": 2}, {"times": 3, "until": "cycleIndex >= 1"}])
            inner = _steps(draw, level + 1)
            if draw.random() < 0.3:
                repeat["endAfter"] = inner[0]["name"]
            found.append(flows.group(name, *inner, repeat=repeat, **fields))
            continue
        members = {"count": draw.choice([1, 1, 2, 3])}
        if before and "spec" in before and draw.random() < 0.5:
            members = before["spec"]["members"]
            fields["afterEach"] = fields.pop("after")[0]
        elif before and "spec" in before:
            fields.setdefault("when", _ALL_SUMMED_UP.format(before["name"]))
        elif draw.random() < 0.2:
            members = {"table": {"path": "design.csv"}}
        quorum, image = draw.choice([None, 1]), draw.choice(["a", "a", "b"])
        fields |= draw.choice([{}, {}, {}, {"speculate": True}, {"maxRunning": 1}])
        found.append(flows.step(name, members, image, quorum=quorum, retries=1, **fields))
    return found


def runs(given, prefix="", cycles=()):
    """Each as its step's path and its cycles."""
    skipped = set()
    for step in given:
        path, repeat = prefix + step["name"], step.get("repeat")
        unwanted = step.get("when") == _NOT_IN_CYCLE_ONE and cycles[-1:] == (1,)
        if unwanted or step.get("afterEach") in skipped:
            skipped.add(step["name"])
        elif repeat is None:
            yield path, cycles
        else:
            short = "endAfter" in repeat
            count = 2 + (short and "until" in repeat)
            for cycle in range(count):
                inner = step["steps"][:1] if short and cycle == count - 1 else step["steps"]
                yield from runs(inner, f"{path}.", (*cycles, cycle))
