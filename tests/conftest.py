"""Fixtures that every test module may use."""

import gc
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

# For this process and its children, and so before NumPy is imported. Open no window,
# and let no idle thread spin on a core that another test could use.
os.environ["MPLBACKEND"] = "agg"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would visit every test and module


@pytest.fixture(scope="session")
def data_dir():
    """The folder of reference data sets, which are not part of the repository."""
    folder = os.environ.get("FASTNB_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("FASTNB_DATA does not name the folder of reference data")
    return Path(folder)


@pytest.fixture
def rng():
    from numpy.random import default_rng

    return default_rng(0)


@pytest.fixture
def run_python(tmp_path):
    """Run code in a new interpreter and a temporary folder; return what it prints."""

    def run(code, **environment):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    return run
