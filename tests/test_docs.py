"""The manual's code runs, its links lead somewhere, and its API page is current."""

import itertools
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from adahmm import io, metrics
from adahmm.datasets import make_meetings

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def run_blocks(page):
    namespace = {"__name__": "docs"}
    for block in re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        exec(compile(block, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_blocks(page)


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "build_api.py"))
    assert script["build"]() == script["PAGE"].read_text("utf-8"), "run python docs/build_api.py"


def test_the_readme_goes_from_feature_files_to_label_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("recordings").mkdir()
    X, y = make_meetings(8, random_state=0)
    for number, (frames, labels) in enumerate(zip(X, y, strict=True)):
        pd.DataFrame(frames).add_prefix("f").to_csv(f"recordings/{number}.csv", index=False)
        edges = np.flatnonzero(np.r_[True, labels[1:] != labels[:-1], True])
        lines = [f"{a / 5}\t{b / 5}\t{labels[a]}\n" for a, b in itertools.pairwise(edges)]
        if number < 6:
            Path(f"recordings/{number}.txt").write_text("".join(lines))
    run_blocks(README)
    predicted = [io.read_events(f"recordings/{number}.predicted.txt", 5) for number in (6, 7)]
    assert metrics.frame_accuracy(y[6:], predicted) > 0.75
