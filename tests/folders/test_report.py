"""The report, as a browser shows it."""

import html
import json
import re
import shutil
import subprocess

import pytest

from adahmm import folders
from folders.logs import make_folder

LABELS = ("</script><script>document.title=1</script>", "<img src=x>", "\"{{ 1 }}' &amp; é")
NAME = "<b>c&amp;"
PROBE = """<pre id="probe"></pre><script>
document.querySelector("a[data-start]").click();
const texts = (query) => [...document.querySelectorAll(query)].map((node) => node.textContent);
const figure = document.querySelector("#recording-0"), view = figure.querySelector(".window");
const [mark, frame] = [figure.querySelector(".mark"), view].map((e) => e.getBoundingClientRect());
document.getElementById("probe").textContent = JSON.stringify({
  title: document.title,
  headings: texts("h2"),
  classes: texts("#classes .chip"),
  names: texts("figcaption b"),
  ticks: texts("#recording-0 .tick"),
  zoom: view.scrollWidth / view.clientWidth,
  isMarkInView: mark.width > 0 && mark.left >= frame.left - 1 && mark.right <= frame.right + 1,
  injected: document.querySelectorAll("img[src=x]").length,
  overflow: document.documentElement.scrollWidth - innerWidth,
});
</script>"""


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


def test_names_stay_text_and_a_suggestion_zooms_to_its_stretch(report, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("Chromium is absent")
    probed = tmp_path / "probed.html"
    probed.write_text(report.read_text("utf-8").replace("</body>", PROBE + "</body>"), "utf-8")
    options = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command = [browser, *options, f"--user-data-dir={tmp_path}/profile", probed.as_uri()]
    page = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    seen = json.loads(html.unescape(re.search(r'<pre id="probe">(.*?)</pre>', page, re.S)[1]))
    assert (seen["title"], seen["injected"]) == ("adahmm report", 0)
    assert (seen["classes"], seen["names"]) == (sorted(LABELS), [NAME, "a", "b"])
    assert seen["headings"] == [
        "Estimated accuracy", "By class", "What to label next", "Timelines", "Time budgets",
        "Confusions", "What was assumed",
    ]  # fmt: skip
    assert seen["zoom"] > 1.1 and seen["isMarkInView"] and seen["overflow"] <= 0
    assert "10 s" in seen["ticks"]
