import platform
import subprocess
import sys

import pytest

# By default, freeing one large block has glibc keep the later ones.
KEPT = """
import psutil
from stretto.controller import interpreter

interpreter.tune()
bytearray(30 * 2**20)
before = psutil.Process().memory_info().rss
bytearray(20 * 2**20)
print(psutil.Process().memory_info().rss - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is glibc that is tuned")
def test_the_memory_of_a_large_plan_goes_back_to_the_system():
    assert int(subprocess.check_output([sys.executable, "-c", KEPT])) < 2**20


COLLECTED = """
import gc
from stretto.controller import interpreter

def full_collections():
    before = gc.get_stats()[2]["collections"]
    kept.append([[] for _ in range(500_000)])
    return gc.get_stats()[2]["collections"] - before

kept, seconds = [], 3600
interpreter.space_collections(lambda: seconds)
print(full_collections())
seconds = 0
print(full_collections())
"""


def test_full_collections_wait_until_they_are_due():
    early, due = map(int, subprocess.check_output([sys.executable, "-c", COLLECTED]).split())
    assert early == 0
    assert due > 0
