"""Two ways to work the labelling page, for tests and benchmarks: by requests, or in a browser."""

import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

from adahmm.labelling import Server

PATIENCE = 120  # seconds
LAPTOP = {"width": 1366, "height": 700}
_INSPECT = """async () => {
  globalThis.state = (await import("./static/session.js")).state;
  globalThis.timeline = (await import("./static/view.js")).timeline;
}"""


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the page did not get there")
        time.sleep(0.01)
    return found


class Client:
    """Sends what the page would, with no socket."""

    def __init__(self, server):
        self.http, self.root = server.app.test_client(), f"/{server.address.split('/')[3]}/"

    def get(self, path, **fields):
        return self.http.get(self.root + path, query_string=fields)

    def post(self, path, **fields):
        return self.http.post(self.root + path, json=fields)

    def edit(self, recording, add=(), remove=()):
        """Labels are (start, end, label), with the kind fourth if it is not an event."""

        def marks(rows):
            keys = ("start", "end", "label", "kind")
            return [dict(zip(keys, (*row, "event"), strict=False)) for row in rows]

        return self.post("edit", recording=recording, add=marks(add), remove=marks(remove))

    def marks(self, recording):
        marks = self.get("state", recording=recording).json["recording"]["marks"]
        rows = [(m["start"], m["end"], m["label"], m["kind"]) for m in marks]
        return [row[:3] if row[3] == "event" else row for row in rows]

    def found(self, recording):
        packed, first, events = self.get("state", recording=recording).json["recording"], 0, []
        rate, labels, numbers = (packed["found"][key] for key in ("rate", "labels", "numbers"))
        for i in range(0, len(numbers), 4):
            first += numbers[i]
            events.append((first / rate, (first + numbers[i + 1]) / rate, labels[numbers[i + 2]]))
        return events

    def learnt(self, stage="suggestedAt"):
        """The progress, once the last edit has reached this `stage`."""

        def progress():
            now = self.get("state").json["progress"]
            is_stuck = now["problem"] and not now["doing"]
            return (now[stage] == now["edition"] or is_stuck) and now

        return wait_for(progress)


@contextmanager
def client_of(folder, out, **options):
    with Server(folder, out, verbose=False, **options) as server:
        yield Client(server)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


class Window:
    """A browser's tab on a running command. `actions` counts what a user did in it."""

    def __init__(self, browser, address, server=None):
        self.address, self.server, self.actions, self.errors = address, server, 0, []
        self.tab = browser.new_page(viewport=LAPTOP)
        self.tab.on("pageerror", lambda error: self.errors.append(error))
        self.tab.goto(address)
        self.tab.evaluate(_INSPECT)
        self.until("state.recording")

    def __call__(self, expression):
        return self.tab.evaluate(expression)

    def until(self, expression):
        self(f"""async () => {{
          for (const deadline = Date.now() + {1000 * PATIENCE}; !({expression});) {{
            if (Date.now() > deadline) throw new Error("the page did not get there");
            await new Promise((done) => setTimeout(done, 5));
          }}
        }}""")

    def saved(self):
        self("async () => (await import('./static/session.js')).inTurn(() => {})")

    def learnt(self, stage="suggestedAt"):
        self.saved()
        self.until(f"state.progress.{stage} === state.progress.edition")

    def marks(self):
        return self("state.recording.marks.map((m) => [m.start, m.end, m.label, m.kind])")

    def press(self, *keys):
        for key in keys:
            self.actions += 1
            self.tab.keyboard.press(key)
        self.saved()

    def type(self, text):
        """A word and Enter."""
        self.tab.keyboard.type(text)
        self.press("Enter")

    def click(self, selector):
        self.actions += 1
        self.tab.click(selector)
        self.saved()

    def place(self, seconds, lane=None):
        """The pixel of a time in the lane of this number, or else on the signal."""
        y = "signalTop + 60" if lane is None else f"topOf(timeline.lanes[{lane}]) + 8"
        box = self.tab.locator("#timeline").bounding_box()
        return box["x"] + self(f"timeline.xOf({seconds})"), box["y"] + self(f"timeline.{y}")

    def drag(self, start, end, lane=None):
        """From one time to another. To the same time it is a click."""
        self.actions += 1
        mouse = self.tab.mouse
        mouse.move(*self.place(start, lane))
        mouse.down()
        mouse.move(*self.place(end, lane), steps=3)
        mouse.up()
        self.saved()


@contextmanager
def window_on(browser, folder, out, *options):
    command = [sys.executable, "-m", "adahmm", "label", folder, "--out", out, "--no-browser", "-q"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as server:
        try:
            window = Window(browser, server.stdout.readline().strip(), server)
            yield window
            window.tab.close()
        finally:
            server.kill()
