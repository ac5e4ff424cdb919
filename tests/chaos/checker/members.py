"""Every member is published once and whole, or its failure is explained."""

from collections import defaultdict

FILES = {"out", "copy"}


def publications(seen):
    """For each member's directory, what it has held in turn since it was first published."""
    states = defaultdict(list)
    for read in seen["read"]:
        if [read.files] != (states[read.path][-1:] or [None]):
            states[read.path].append(read.files)
    return {path: held for path, held in states.items() if held}


def violations(seen):
    published, expected = publications(seen), set()
    statuses = {each.name: each.status for each in seen["status"]}
    finished = {each.nonce: each for each in seen["attempt"] if each.finished}
    nonces = {_nonce(held[0]) for held in published.values()}
    for path in sorted({each.path for each in seen["touched"]}):
        yield "twice", f"{path} was changed in place."
    for owner in seen["submitted"]:
        status = statuses.get(owner.name, {})
        yield from _ending(owner, status)
        for run, member in _members(owner):
            name = "/".join(filter(None, [owner.name, run, str(member)]))
            path = "/".join(filter(None, [status.get("storePath"), run, f"members/{member}"]))
            expected.add(path)
            if path in published:
                yield from _publication(name, published[path], finished, nonces)
            elif member not in owner.doomed:
                yield "lost", f"{name} was never published."
            elif not _explained(member, status):
                yield "lost", f"{name} failed, and the status does not say why."
    for path in sorted(published.keys() - expected):
        yield "stray", f"{path} is no member of anything that was submitted."


def _members(owner):
    return [(run, member) for run, count in owner.runs.items() for member in range(count)]


def _ending(owner, status):
    if status.get("phase") != owner.phase:
        yield "lost", f"{owner.name} is {status.get('phase')}, and should have {owner.phase}."
    elif counts := status.get("members"):
        due = len(_members(owner)) - len(owner.doomed), len(owner.doomed)
        if (counts["succeeded"], counts["failed"]) != due:
            yield "lost", f"{owner.name} reports {counts}, not {due[0]} succeeded, {due[1]} failed."


def _publication(name, held, finished, nonces):
    first = held[0]
    attempt = finished.get(_nonce(first))
    if first.keys() != FILES or None in first.values() or first["out"] != first["copy"]:
        yield "partial", f"{name} was seen half-written or mixed: {first}."
    elif attempt is None or attempt.member != name:
        yield "stray", f"{name} holds {_nonce(first)}, which none of its finished attempts wrote."
    elif not nonces.issuperset(attempt.inputs):
        yield "twice", f"{name} was computed from outputs that are not the published ones."
    elif attempt.resumed not in (None, name):
        yield "stray", f"{name} went on from a checkpoint of {attempt.resumed}."
    if held[-1] is None:
        yield "lost", f"{name} was published, and is gone."
    elif len(held) > 1:
        yield "twice", f"{name} was published as {' and then '.join(map(str, map(_nonce, held)))}."


def _explained(member, status):
    return any(
        (each["member"], each["reason"]) == (member, "ExitCode") and "doomed" in each["message"]
        for each in status.get("failures", [])
    )


def _nonce(files):
    return ((files or {}).get("out") or "").strip() or None
