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
