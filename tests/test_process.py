"""The package as a guest in a process: memory, Ctrl-C and threads."""

import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import dens_opt as do

ROOT = Path(__file__).parents[1]
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and signals")

OVERSIZED = """
import os, resource
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
import dens_opt as do
unit, data = do.Support(0, 1), do.LogLikelihood([0.1, 0.5])
powers = [lambda x, k=k: x**k for k in range(1, 501)]
moments = [do.Expectation(g) == 1 / (k + 2) for k, g in enumerate(powers)]
for call in [
    "do.Spline(cells=10**9)",
    "do.LogSpline(cells=10**9)",
    "do.Fourier(terms=10**9)",
    "do.Wavelet(level=30)",
    "do.Problem(do.Kernel(bandwidth=1e-9), data, [unit]).solve()",
    "do.Support(0, 10**9, step=1)",
    "do.Moment(500)",
    "do.LogLinear(powers)",
    "do.Problem(do.Spline(), data, [unit, *moments]).solve()",
    "do.maxent(unit, *moments)",
    "do.bounds(do.Mean(), unit, *moments)",
    "do.Problem(do.Spline(), data, [unit, do.SampleMoments([0.1, 0.5], powers)]).solve()",
    "do.maxent(unit, do.SampleMoments([0.1, 0.5], powers))",
    "do.bounds(do.Mean(), unit, do.SampleMoments([0.1, 0.5], powers))",
]:
    try:
        eval(call)
    except ValueError:
        continue
    print("not refused:", call)
"""

# With no iteration ever good enough, only the interrupt can end this call of Clarabel.
ENDLESS = """
import clarabel, signal, numpy as np, dens_opt as do
signal.signal(signal.SIGINT, signal.default_int_handler)

class Endless:
    def __init__(self, *problem):
        self.stopped = lambda info: False
    def set_termination_callback(self, callback):
        self.stopped = callback
    def solve(self):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        print("solving", flush=True)
        while not self.stopped(None):
            pass

clarabel.DefaultSolver = Endless
do.Problem(do.Spline(cells=1000), do.LogLikelihood([0.1, 0.5]), [do.Support(0, 1)]).solve()
"""


@posix
def test_sizes_past_the_limits_are_refused_in_two_gigabytes():
    done = subprocess.run(
        [sys.executable, "-c", OVERSIZED], cwd=ROOT, capture_output=True, text=True, timeout=120
    )
    assert (done.stdout, done.stderr) == ("", "")


@posix
def test_ctrl_c_stops_a_solver_that_does_not_return_to_python():
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", ENDLESS], cwd=ROOT, text=True, **pipes) as child:
        try:
            assert child.stdout.readline() == "solving\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=120)[1].endswith("KeyboardInterrupt\n")
        finally:
            child.kill()


def test_threads_get_the_same_answers_and_leave_the_warning_filters_alone():
    data = do.LogLikelihood(np.random.default_rng(0).gamma(3, size=100))
    known = [do.Support(0, 15), do.Unimodal(2), do.Mean() <= 2.8]
    jobs = [
        lambda: do.Problem(do.Spline(), data, known).solve().value,
        lambda: do.Problem(do.Spline(), data, known).solve("CLARABEL").value,
        lambda: do.Problem(do.LogSpline(), data, known).solve().value,
        lambda: do.Problem(do.Fourier(), data, known).solve("CLARABEL").value,
        lambda: do.maxent(*known[::2]).value,
        lambda: do.bounds(do.Probability(5, 15), *known).upper,
    ]
    alone = [job() for job in jobs]
    filters = list(warnings.filters)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda job: job(), jobs * 4)) == approx(alone * 4, abs=1e-9)
    assert warnings.filters == filters
