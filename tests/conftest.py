import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from adahmm import core

DATA = Path(os.environ.get("ADAHMM_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def shared_data():
    """The folder of third-party corpora that docs/corpora.md describes. Tests skip without it."""
    if not DATA.is_dir():
        pytest.skip("the third-party corpora are absent")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The tests leave the user's cache of features alone."""
    os.environ["ADAHMM_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def browser():
    """For one module at a time, since Playwright's event loop would be in the way of Dask's."""
    if not shutil.which("chromium"):
        pytest.skip("Chromium is absent")
    pytest.importorskip("playwright")
    from page_driver import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture(params=core.available())
def each_build(request):
    """Run the test on every instruction set that this machine has."""
    before = core.instruction_set
    core.use(request.param)
    yield
    core.use(before)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
