"""The manual's commands do what it says, when they are typed as written and in order."""

import shutil

import pytest

from tests.docs import pages, typist
from tests.docs.walks import WALKS, Walk

SECONDS = 600


@pytest.mark.timeout(2 * SECONDS)
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.long] * walk.long) for name, walk in WALKS.items()],
)
def test_a_reader_can_follow(name, tmp_path_factory):
    directory = tmp_path_factory.mktemp("walk")
    assert typist.follow(WALKS[name], directory, SECONDS) == []
    shutil.rmtree(directory)


def test_a_failure_a_false_claim_and_other_output_are_each_noticed(tmp_path):
    text = "```sh\nfalse | cat\nx=1\n```\n```console\n$ echo $x apple\n1 pear\n```"

    class Wrong(Walk):
        def blocks(self):
            return pages.read("new.md", text).blocks

    assert typist.follow(Wrong([], after={"x=": "test $x = 2\ntrue"}), tmp_path, 60) == [
        "new.md:1: false | cat: it exited with 1",
        "after new.md:1: test $x = 2\ntrue: it exited with 1",
        "new.md:5: echo $x apple: the page shows other output",
    ]
