"""PromQL over the series that only the leader exports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Series:
    """The metrics that start with `prefix`, of whatever `selector` picks.

    Around a takeover two operators may export the same series, so each is reduced to one by `max`
    before anything is added up.
    """

    prefix: str
    selector: str
    identity: tuple[str, ...]
    """The labels that tell one stage, workflow or pool from another."""

    def raw(self, name: str, where: str = "") -> str:
        return f"{self.prefix}{name}{{{', '.join(filter(None, [self.selector, where]))}}}"

    def each(self, name: str, *labels: str, where: str = "") -> str:
        return f"max by ({', '.join([*self.identity, *labels])}) ({self.raw(name, where)})"

    def total(self, name: str, *labels: str, where: str = "") -> str:
        """Of each stage, workflow or pool, over these labels."""
        return f"sum by ({', '.join(self.identity)}) ({self.each(name, *labels, where=where)})"

    def last(self, name: str, *labels: str) -> str:
        """A counter's last value in the dashboard's time range, even if it has gone since."""
        by = ", ".join([*self.identity, *labels])
        return f"max by ({by}) (last_over_time({self.raw(name)}[$__range]))"

    def final(self, name: str, *labels: str) -> str:
        """Like `last`, but nothing of an earlier stage or workflow that had the same name."""
        raw, identity = self.raw(name), ", ".join(self.identity)
        seen = f"max_over_time(timestamp({raw})[$__range:1m])"
        ours = f"{seen} >= on ({identity}) group_left () {self.each('start_timestamp_seconds')}"
        gone = f"last_over_time({raw}[$__range]) and {ours}"
        return f"max by ({', '.join([identity, *labels])}) ({raw} or ({gone}))"


def of(noun: str, selector: str) -> Series:
    """`noun` is `stage` or `workflow`."""
    return Series(f"stretto_{noun}_", selector, ("namespace", noun))


def members_left(stages: Series) -> str:
    return stages.total("members", "state", where='state=~"waiting|running"')


def chance(owners: Series) -> str:
    """Of meeting the deadline. For one that has finished, it is 1 or 0."""
    met = owners.each("condition", where='condition="DeadlineMet"')
    ended = owners.each("completion_timestamp_seconds")
    missed = f"(0 * {ended} and {owners.each('deadline_timestamp_seconds')})"
    return f"{met} or {missed} or {owners.each('forecast_deadline_probability')}"
