"""Options, fixtures and closing tables for the benchmarks."""

import os
from importlib import metadata
from pathlib import Path

import pytest

from adahmm import core
from adahmm._support.resources import thread_count
from speed_tables import make_tables
from timing import Stopwatch
from workloads import WORKLOADS

RECORDS = pytest.StashKey[list]()
PACKAGES = {"numpy", "scikit-learn", "hmmlearn", "pomegranate", "dynamax", "gmmx", "statsmodels"}


def pytest_addoption(parser):
    group = parser.getgroup("adahmm speed")
    group.addoption("--nearby", type=int, metavar="SEED", help="perturb every workload's shape")
    group.addoption("--max-frames", type=int, metavar="N", help="shrink the data, for a quick run")
    group.addoption("--all-peers", action="store_true", help="time the far slower peers too")
    parser.getgroup("adahmm accuracy").addoption(
        "--data", default=os.environ.get("ADAHMM_DATA"), help="the folder of docs/corpora.md"
    )


@pytest.fixture(scope="session")
def data(request):
    """The folder of third-party corpora."""
    if request.config.option.data is None:
        pytest.skip("the accuracy benchmarks need --data=FOLDER: see docs/corpora.md")
    return Path(request.config.option.data)


@pytest.fixture
def workload(request):
    """The workload that the test names, as the options have changed it."""
    chosen, options = WORKLOADS[request.param], request.config.option
    if options.nearby is not None:
        chosen = chosen.nearby(options.nearby)
    return chosen.limited(options.max_frames) if options.max_frames else chosen


@pytest.fixture
def stopwatch(benchmark, request):
    watch = Stopwatch(benchmark)
    if "workload" in request.fixturenames:
        timed = request.getfixturevalue("workload")
        watch.record.update(workload=timed.name, shape=timed.describe(), frames=timed.frames)
    request.config.stash.setdefault(RECORDS, []).append(watch.record)
    return watch


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (watch := item.funcargs.get("stopwatch")):
        watch.record.pop("seconds", None)
        watch.record["failed"] = item.name
    return report


@pytest.hookimpl(optionalhook=True)
def pytest_benchmark_update_json(config, output_json):
    # The plugin's own list leaves out the cases that failed.
    output_json["records"] = config.stash.get(RECORDS, [])


@pytest.hookimpl(optionalhook=True)
def pytest_benchmark_update_machine_info(config, machine_info):
    installed = {package.name: package.version for package in metadata.distributions()}
    machine_info["adahmm"] = {
        "threads": thread_count(None),
        "instruction_set": core.instruction_set,
        "versions": {name: installed[name] for name in sorted(PACKAGES & set(installed))},
    }


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    for name, table in make_tables(config.stash.get(RECORDS, [])).items():
        terminalreporter.section(name)
        terminalreporter.write_line(table)
    # A peer that is missing leaves no column, so say which.
    for reason in sorted(
        {report.longrepr[2] for report in terminalreporter.stats.get("skipped", [])}
    ):
        terminalreporter.write_line(reason)
