"""Reads the manual as a Markdown renderer does: its blocks, commands, inline code and links."""

import functools
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    section: str
    language: str
    text: str
    file: str | None
    """The name to save it under, if the sentence before it ends as in: write `values.yaml`:"""

    def __str__(self):
        return f"{self.page}:{self.line}"


@dataclass(frozen=True)
class Command:
    block: Block
    text: str
    shown: str | None = None
    """In a `console` block, the output under it."""


@dataclass(frozen=True)
class Page:
    name: str
    blocks: list[Block]
    anchors: list[str]
    spans: list[str]
    links: list[str]


@functools.cache
def pages():
    paths = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
    names = [str(path.relative_to(ROOT)) for path in paths]
    return {name: read(name, (ROOT / name).read_text()) for name in names}


def blocks(*languages):
    every = (block for page in pages().values() for block in page.blocks)
    return [block for block in every if not languages or block.language in languages]


def read(name, text):
    page, section, before = Page(name, [], [], [], []), "", ""
    tokens = MarkdownIt().enable("table").parse(text)
    for previous, token in zip([None, *tokens], tokens, strict=False):
        if token.type in ("fence", "code_block"):
            file = re.search(r"`([\w.-]+\.yaml)`:$", before)
            place = name, token.map[0] + 1, section
            page.blocks.append(Block(*place, token.info, token.content, file and file[1]))
            before = ""
        elif token.type == "inline":
            before = token.content
            page.spans.extend(each.content for each in token.children if each.type == "code_inline")
            targets = (each.attrGet("href") or each.attrGet("src") for each in token.children)
            page.links.extend(filter(None, targets))
            if previous.type == "heading_open":
                section = re.sub(r"[^\w -]", "", token.content.lower()).replace(" ", "-")
                page.anchors.append(section)
    return page


@functools.cache
def commands(block):
    """Those of an `sh` or a `console` block. One may have several lines."""
    if block.language == "console":
        stray, *parts = re.split(r"^\$ ((?:.*\\\n)*.*)\n", block.text, flags=re.MULTILINE)
        assert not stray, f"{block} does not start with `$ `."
        return [Command(block, *pair) for pair in zip(parts[::2], parts[1::2], strict=True)]
    found, text = [], ""
    for line in block.text.splitlines():
        if text or (line.strip() and not line.startswith("#")):
            text += f"{line}\n"
            if not line.endswith("\\") and _is_whole(text):
                found.append(Command(block, text.strip()))
                text = ""
    assert not text, f"{block}: the shell cannot read {text}"
    return found


def _is_whole(text):
    done = subprocess.run(["bash", "-n"], input=text, text=True, capture_output=True)
    # An open here-document gets only a warning.
    return not (done.returncode or done.stderr)
