"""What a wheel may bring with it, and where it is built."""

import importlib.util
import re
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from adahmm import core

ROOT = Path(__file__).resolve().parents[2]
RETIRED_RUNNERS = r"macos-1[0-4]|ubuntu-2[02]\.04|windows-2019"


def test_only_linux_gets_an_openmp_runtime_of_ours():
    assert sys.platform == "linux" or not core.native.has_openmp()
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["cibuildwheel"]
    assert "libomp" not in str(settings)


def test_a_build_for_a_newer_processor_says_why_it_cannot_run(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, _: name == "._x86_64_v4")
    monkeypatch.setitem(sys.modules, "adahmm.core._detect", SimpleNamespace(best_level=2))
    assert core.available() == ["x86_64_v4"]
    monkeypatch.setitem(sys.modules, "adahmm.core._detect", SimpleNamespace(best_level=1))
    with pytest.raises(ImportError, match=r"built for x86_64_v4.*only run x86_64_v3.*LEVELS=all"):
        core.available()


@pytest.mark.skipif(not (ROOT / ".github").is_dir(), reason="an sdist has no workflows")
@pytest.mark.parametrize("name", ["tests.yml", "wheels.yml"])
def test_the_workflows_name_no_retired_runner(name):
    assert not re.findall(RETIRED_RUNNERS, (ROOT / ".github/workflows" / name).read_text())
