"""What the manual names exists: commands, options, targets, files and sections."""

import os
import re

import pytest

from tests.docs import invocations, pages
from tests.docs.pages import ROOT

each_page = pytest.mark.parametrize("page", pages.pages().values(), ids=lambda page: page.name)


@each_page
def test_its_commands_options_and_targets_exist(page):
    shell = [block for block in page.blocks if block.language in ("sh", "console")]
    texts = [command.text for block in shell for command in pages.commands(block)]
    texts += [span for span in page.spans if re.search(r"\b(stretto|make|python|pytest) ", span)]
    assert not {text: found for text in texts if (found := invocations.faults(text))}


@pytest.mark.parametrize(
    "text",
    [
        "stretto wach sleep",
        "stretto -n team cluster up --s4",
        "true && stretto results sweep --into a.csv",
        "sudo make imagez",
        "make demo ARGS=--quick",
        "make test-simulation ARGS='--seeds 7'",
        "python -m benchmarks.nothing",
        ".venv/bin/pytest tests/unit/nothing",
    ],
)
def test_a_command_that_names_what_does_not_exist_is_noticed(text):
    assert invocations.faults(text)


@each_page
def test_its_links_lead_to_a_file_and_a_section(page):
    def leads(link):
        path, _, anchor = link.partition("#")
        name = os.path.normpath(f"{page.name}/../{path}") if path else page.name
        return (ROOT / name).exists() and (not anchor or anchor in pages.pages()[name].anchors)

    assert [link for link in page.links if "://" not in link and not leads(link)] == []


def test_the_readme_leads_to_every_page():
    readme = pages.pages()["README.md"]
    assert pages.pages().keys() - {link.partition("#")[0] for link in readme.links} == {readme.name}


def test_the_paths_in_contributing_exist():
    spans = pages.pages()["CONTRIBUTING.md"].spans
    paths = [span for span in spans if re.fullmatch(r"[\w.-]*(/[\w.-]*)+|\w+\.py", span)]
    assert len(paths) > 30
    roots = ROOT, ROOT / "operator/stretto"
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []
