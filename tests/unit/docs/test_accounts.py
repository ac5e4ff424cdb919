"""Nothing in the manual escapes the tests."""

import json

from tests.docs import exceptions, pages, typist
from tests.docs.walks import WALKS


def unaccounted(blocks):
    """YAML is left to the tests of manifests, which take every such block."""
    walked = {block for walk in WALKS.values() for block in walk.blocks()}

    def known(block):
        if block.language in ("sh", "console"):
            return block in walked or all(map(exceptions.excuse, pages.commands(block)))
        if block.language == "python":
            return block in walked
        return block.language == "yaml" or exceptions.illustration(block)

    return [str(block) for block in blocks if not known(block)]


def test_every_block_is_run_or_checked_or_has_a_reason():
    assert not unaccounted(pages.blocks()), "See tests/docs/walks.py and exceptions.py."


def test_a_new_block_is_noticed_however_it_is_written():
    text = "```sh\nls\n```\n\n~~~\nls\n~~~\n\n    ls\n\n- ```python\n  pass\n  ```\n"
    found = unaccounted(pages.read("new.md", text).blocks)
    assert found == ["new.md:1", "new.md:5", "new.md:9", "new.md:11"]


def test_every_exception_is_in_use():
    commands = [each for block in pages.blocks("sh", "console") for each in pages.commands(block)]
    assert set(map(exceptions.excuse, commands)) - {None} == exceptions.NOT_RUN.keys()
    illustrated = set(map(exceptions.illustration, pages.blocks())) - {None}
    assert illustrated == exceptions.ILLUSTRATIONS.keys()


def test_every_walk_has_commands_and_says_nothing_of_any_that_is_gone():
    for name, walk in WALKS.items():
        assert any(step.written for step in typist.steps(walk)), name


def test_what_is_shown_as_json_is_json():
    assert all([json.loads(block.text) for block in pages.blocks("json")] or [False])


def test_shown_output_may_differ_in_its_figures_but_not_in_its_words():
    shown = "POOL  TIME\nc1-a  1m9s\nc1-a  -\nDone: ...\n"
    assert typist.resembles("POOL TIME\nc1-a 9.7s\nDone: all\nof it", shown)
    assert not typist.resembles("POOL COST\nc1-a 9.7s\nDone: all", shown)
    assert not typist.resembles("POOL TIME\nc2-a 9.7s\nDone: all", shown)
