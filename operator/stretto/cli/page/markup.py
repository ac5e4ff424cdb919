"""Builds a page as a tree, so that whatever is given as a string stays text."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from stretto.cli import terminal

Child = Element | str | None


def tag(name: str, /, *children: Child, **attributes: str | float | None) -> Element:
    """`tag("p.note.wide", ...)` has two classes. `data_key` is the attribute `data-key`."""
    name, *classes = name.split(".")
    node = Element(name, {"class": " ".join(classes)} if classes else {})
    for key, value in attributes.items():
        if value is not None:
            node.set(
                key.replace("_", "-"), _text(value) if isinstance(value, str) else f"{value:g}"
            )
    for child in children:
        if isinstance(child, Element):
            node.append(child)
        elif child and len(node):
            node[-1].tail = (node[-1].tail or "") + _text(child)
        elif child:
            node.text = (node.text or "") + _text(child)
    return node


def _text(text: str) -> str:
    return terminal.harmless(text, keep="\n\t")


def clipped(text: str, most: int) -> str:
    """The end of a message tends to say the most."""
    return text if len(text) <= most else f"{text[: most // 3]} […] {text[most // 3 - most :]}"


def section(heading: str, *children: Child) -> Element:
    return tag("section", tag("h2", heading), *children, id=heading.lower().replace(" ", "-"))


def note(text: str) -> Element:
    return tag("p.note", text)


def legend(entries: Iterable[tuple[str, str]]) -> Element:
    """Each entry has the classes of its swatch, and its label."""
    items = (tag("li", tag(f"i.swatch.{look}"), clipped(label, 60)) for look, label in entries)
    return tag("ul.legend", *items)


def table(head: Sequence[str], rows: Iterable[Sequence[Child]]) -> Element:
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    heads = tag("thead", tag("tr", *(tag("th", cell, scope="col") for cell in head)))
    return tag("div.table", tag("table", heads, tag("tbody", *body)))
