"""Bugs that are put into a run's copy of the product, to show that the checker can fail."""

from typing import NamedTuple


class Breakage(NamedTuple):
    caught_as: str
    """The word of the violation that it must cause."""
    edits: list
    """Each a file, a text that is in it once, and what takes its place."""

    def apply(self, operator):
        for file, sound, broken in self.edits:
            path = operator / "stretto" / file
            text = path.read_text()
            if text.count(sound) != 1:
                raise SystemExit(f"{file} has changed. Fit the breakage in {__file__} to it.")
            path.write_text(text.replace(sound, broken))


BREAKAGES = {
    # A new operator forgets which members have ended, and the stores take the second result.
    "publish-twice": Breakage(
        "twice",
        [
            ("core/recovery.py", "results.count_attempt(stage, record)", "pass"),
            ("store/s3.py", "if marker not in there:", "if True:"),
            (
                "store/volume.py",
                "# A rename refuses to replace a directory, unless that is empty.",
                "staged.exists() and self._remove(published)",
            ),
        ],
    ),
    # On S3 the manifest comes before the files. At the end all looks well.
    "publish-early": Breakage(
        "partial",
        [
            (
                "store/s3.py",
                "self._revoke_earlier(origin)",
                "self._revoke_earlier(origin); self._files.write(marker, [manifest.encode()])",
            )
        ],
    ),
    "lose-member": Breakage(
        "lost",
        [
            (
                "agent/publisher.py",
                "found[origin] = store.publish(origin)",
                "found[origin] = origin.member == 7 or store.publish(origin)",
            )
        ],
    ),
    # The status never shows more than the budget, so only the checker's own bill can tell.
    "ignore-budget": Breakage(
        "budget",
        [
            ("core/stage.py", "max(self.spec.budget - self.committed, 0.0)", "self.spec.budget"),
            (
                "core/workflow/state.py",
                "max(self.spec.budget - self.committed, 0.0)",
                "self.spec.budget",
            ),
        ],
    ),
    "leak-pod": Breakage(
        "left",
        [
            (
                "controller/sweeper.py",
                "and not self._wanted(pod):",
                "and not self._wanted(pod) and '-1-' not in pod['metadata']['name']:",
            )
        ],
    ),
    # A new operator forgets what the workers that have ended cost.
    "lose-cost": Breakage(
        "cost",
        [("core/recovery.py", "stage.uses[record.pool].cost_of_ended += record.cost", "pass")],
    ),
}
