"""The manual's code runs, its links lead somewhere, and its API reference is current."""

import re
import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner

from adahmm import io, metrics
from adahmm.cli import main
from adahmm.datasets import SONG_SAMPLE_RATE, make_songs

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
DOCS = ROOT / "docs"
PAGES = sorted(DOCS.glob("*.md"))
API_PAGES = sorted(DOCS.glob("api/*.md"))


def run_blocks(page):
    namespace = {"__name__": "docs"}
    for block in re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        exec(compile(block, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_blocks(page)


@pytest.mark.parametrize("page", [README, *PAGES, *API_PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", API_PAGES, ids=lambda page: page.name)
def test_links_within_an_api_page_lead_to_headings(page):
    text = page.read_text("utf-8")
    headings = re.findall(r"^## (.*)", text.lower(), re.M)
    assert set(re.findall(r"\]\(#(.*?)\)", text)) == set(headings)


def test_the_api_reference_is_current():
    built = runpy.run_path(str(DOCS / "build_api.py"))["build"]()
    kept = {page: page.read_text("utf-8") for page in [DOCS / "api.md", *API_PAGES]}
    assert {DOCS / path: text for path, text in built.items()} == kept, "run docs/build_api.py"
    assert "(*args" not in "".join(built.values()), "a class has lost its signature"


def test_the_readme_goes_from_the_example_folder_to_label_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example, run = re.findall(r"^\.venv/bin/adahmm ([^#\n]*)", README.read_text("utf-8"), re.M)
    assert f"adahmm {run}\n" in CliRunner().invoke(main, example).stdout
    assert CliRunner().invoke(main, run + " --no-evaluate").exit_code == 0
    run_blocks(README)
    truth = make_songs(random_state=0)[1][3:]
    found = [
        io.read_events(f"results/song{n}.predicted.txt", SONG_SAMPLE_RATE) for n in range(4, 9)
    ]
    assert metrics.event_f1(truth, found, complete=True) > 0.9
