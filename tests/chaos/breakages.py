"""Bugs that are put into a run's copy of the product, to show that the checker can fail."""

from typing import NamedTuple


class Breakage(NamedTuple):
    caught_as: str
    """The word of the violation that it must cause."""
    file: str
    sound: str
    broken: str

    def apply(self, operator):
        path = operator / "stretto" / self.file
        text = path.read_text()
        if text.count(self.sound) != 1:
            raise SystemExit(f"{self.file} has changed. Fit the breakage in {__file__} to it.")
        path.write_text(text.replace(self.sound, self.broken))


BREAKAGES = {}
