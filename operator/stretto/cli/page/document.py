"""The file around the sections: its style, its script, and a policy that allows nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from stretto.cli.page.markup import Child, tag
from stretto.client import saving
from stretto.errors import StrettoError


def page(title: str, top: Element, sections: Sequence[Child], aside: Element) -> str:
    """On a wide screen `aside` stays in view beside the sections."""
    style, script = _asset("style", "page.css"), _asset("script", "page.js")
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title} · Stretto"),
        # Without an icon, a browser asks the page's server for one.
        tag("link", rel="icon", href="data:,"),
        style,
    )
    body = tag("body", top, tag("main", tag("div", *sections), tag("aside", aside)), script)
    return "<!doctype html>\n" + tostring(tag("html", head, body, lang="en"), "unicode", "html")


def save(text: str, path: Path) -> None:
    try:
        with saving.whole(path) as file:
            file.write(text.encode())
    except OSError as error:
        raise StrettoError(f"Cannot write {path}: {error.strerror}. Choose another.") from error


def _asset(name: str, file: str) -> Element:
    node = Element(name)
    node.text = resources.files(__package__).joinpath(file).read_text("utf-8")
    return node


def _digest(asset: Element) -> str:
    digest = hashlib.sha256((asset.text or "").encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
