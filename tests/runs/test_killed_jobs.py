"""Jobs that are killed or interrupted, in a Python of their own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from fake_program import FakeProgram, rates, tiny_site, wait_until
from numpy.testing import assert_array_equal

from gcsi_fast import FullRuns

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and process groups")

FAKE_JOB = """
program = FakeProgram(folder, {0: "fail", 3: "truncate", 6: "hang", 7: "hang"})
runs = FullRuns(tiny_site(), program, store=folder / "store", workers=2)
try:
    runs(rates(*range(10)))
except KeyboardInterrupt:
    (folder / "stopped").write_text(repr(time.time()))
"""
REAL_JOB = """
FullRuns(tiny_site(), "modflow6", store=folder / "store", workers=1)(rates(1, 2, 3))
"""


@pytest.fixture
def start(tmp_path):
    jobs = []

    def start(code):
        preamble = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.path.insert(0, {str(Path(__file__).parent)!r})
from fake_program import *
from gcsi_fast import FullRuns
folder = Path({str(tmp_path)!r})
"""
        jobs.append(subprocess.Popen([sys.executable, "-c", preamble + code]))
        return jobs[-1]

    yield start
    for job in jobs:
        job.kill()
        job.wait()


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT"])
def test_a_stopped_job_leaves_no_process_and_goes_on(start, tmp_path, ending):
    program, x = FakeProgram(tmp_path, {0: "fail", 3: "truncate"}), rates(*range(10))
    job = start(FAKE_JOB)
    wait_until(lambda: len(program.noted("hanging")) == 2)
    assert len(program.survivors()) == 4
    sent = time.time()
    job.send_signal(getattr(signal, ending))
    job.wait(20)
    if ending == "SIGINT":
        assert float((tmp_path / "stopped").read_text()) - sent < 1
    wait_until(lambda: not program.survivors(), 5)

    resumed = FullRuns(tiny_site(), program, store=tmp_path / "store")
    predicted = resumed(x)
    assert program.noted("started") == sorted([*range(10), 6, 7])
    assert resumed.counts == (4, 4, 2)
    assert not list(tmp_path.glob("store/*/running/*"))
    with FullRuns(tiny_site(), program) as uninterrupted:
        assert_array_equal(predicted, uninterrupted(x))


def test_a_killed_job_of_modflow_goes_on(start, tmp_path, mf6):
    job, x = start(REAL_JOB), rates(1, 2, 3)
    wait_until(lambda: list(tmp_path.glob("store/*/finished/*.npz")))
    job.kill()
    job.wait()
    finished = len(list(tmp_path.glob("store/*/finished/*.npz")))
    resumed = FullRuns(tiny_site(), "modflow6", store=tmp_path / "store")
    with FullRuns(tiny_site(), "modflow6") as uninterrupted:
        assert_array_equal(resumed(x), uninterrupted(x))
    assert resumed.counts == (3 - finished, finished, 0)
