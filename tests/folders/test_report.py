"""The report, as a browser shows it."""

import re

import pytest

from adahmm import folders
from adahmm.plot.colours import label_colours
from folders.logs import RATE, make_folder, simulate

LABELS = ("</script><script>document.title=1</script>", "<img src=x>", "\"{{ 1 }}' &amp; é")
NAME = "<b>c&amp;"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = make_folder(tmp_path_factory.mktemp("logs"), ["a", "b", NAME], labels=LABELS)
    (folder / "<i>.mp4").touch()
    with pytest.warns(UserWarning, match="not using"):
        folders.run(folder, folder / "out")
    return folder / "out" / "report.html"


def test_the_report_refers_to_nothing_outside_itself(report):
    page = report.read_text("utf-8")
    assert re.findall(r'(?:src|href)="(?!#|data:)|url\(|@import|https?:', page) == []
    assert "not using [&#39;&lt;i&gt;.mp4&#39;]" in page


def test_names_stay_text_and_a_suggestion_zooms_to_its_stretch(report, browser):
    tab, errors = browser.new_page(), []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.goto(report.as_uri())
    link = tab.locator("a[data-start]").first
    link.click()
    assert (tab.title(), tab.locator("img").count()) == ("adahmm report", 0)
    assert tab.locator("#classes .chip").all_text_contents() == sorted(LABELS)
    assert tab.locator("figcaption b").all_text_contents() == [NAME, "a", "b"]
    assert tab.locator("h2").all_text_contents() == [
        "Estimated accuracy", "By class", "What to label next", "Timelines", "Time budgets",
        "Confusions", "What was assumed",
    ]  # fmt: skip
    figure = tab.locator(link.get_attribute("href"))
    start, end = figure.evaluate("({timeline}) => [timeline.start, timeline.end]")
    assert start <= float(link.get_attribute("data-start")) < end
    assert float(link.get_attribute("data-end")) <= end < start + 24 / 1.1
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert errors == []


def test_events_are_drawn_in_their_colours_at_their_times(report, browser):
    tab = browser.new_page()
    tab.goto(report.as_uri())
    figure, events = tab.locator("#recording-1"), simulate(0, LABELS)[1]
    figure.scroll_into_view_if_needed()
    figure.locator("canvas").wait_for()
    pixels = figure.evaluate(
        "({timeline}, times) => times"
        ".map((t) => timeline.pen.getImageData(timeline.xOf(t), 2, 1, 1))"
        ".map(({data}) => [...data].slice(0, 3))",
        [(event.start + 3) / RATE for event in events],
    )
    colours = label_colours(LABELS, None)
    assert [f"#{bytes(pixel).hex()}" for pixel in pixels] == [colours[e.label] for e in events]
