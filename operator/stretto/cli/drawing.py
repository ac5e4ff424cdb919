"""The look that Stretto's pictures share."""

from collections.abc import Iterable
from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from stretto.errors import StrettoError

INK = "#1f2933"
MUTED = "#66727f"
FAINT = "#e6e9ed"
ALARM = "#d1342f"
# No red among them: that is for failures and the deadline.
_POOL_COLOURS = ("#2f6fb2", "#e69f00", "#009e73", "#9467bd", "#56b4e9", "#8c6d31", "#cc79a7")


def pool_colours(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, cycle(_POOL_COLOURS)))


def short(name: str) -> str:
    return name if len(name) <= 28 else f"{name[:13]}…{name[-14:]}"


def figure(height: float, title: str, subtitle: str) -> Figure:
    """A figure with room for a heading. It belongs to no window, so it needs no display."""
    result = Figure(figsize=(11, height), dpi=130)
    result.set_layout_engine("constrained", rect=(0.005, 0.005, 0.985, 1 - 0.7 / height))
    for text, down, size, weight, colour in (
        (title, 0.32, 14, "bold", INK),
        (subtitle, 0.58, 10.5, "normal", MUTED),
    ):
        top = 1 - down / height
        result.text(0.012, top, text, size=size, weight=weight, color=colour, parse_math=False)
    return result


def tidy(axes: Axes, label: str = "") -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#b8c0c8")
    axes.tick_params(colors=MUTED, labelsize=9, length=3)
    axes.set_axisbelow(True)
    axes.grid(color=FAINT, linewidth=0.7)
    axes.set_ylabel(label, color=INK, size=10)


def save(picture: Figure, path: Path, endings: str = ".png, .svg or .pdf") -> None:
    """The name's ending chooses the format."""
    if path.suffix.lower().removeprefix(".") not in FigureCanvasBase.get_supported_filetypes():
        raise StrettoError(f"Cannot tell the format of {path}. End it in {endings}.")
    try:
        picture.savefig(path)
    except OSError as error:
        raise StrettoError(f"Cannot write {path}: {error.strerror}. Choose another.") from error
