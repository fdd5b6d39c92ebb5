"""The labelling page in Chromium, worked by mouse and keys."""

import shutil

import numpy as np
import pytest

from adahmm import Event, folders
from adahmm.datasets import make_example_folder, make_songs
from adahmm.datasets.songs import SONG_SAMPLE_RATE
from adahmm.metrics import event_scores
from folders.logs import make_folder
from page_driver import Window, window_on

PIXEL = 0.04  # seconds, in the logs


@pytest.fixture
def open_page(browser, tmp_path, request):
    def opened(folder, *options):
        context = window_on(browser, folder, tmp_path / "out", *options)
        window = context.__enter__()
        request.addfinalizer(lambda: context.__exit__(None, None, None))
        windows.append(window)
        return window

    windows = []
    yield opened
    assert [window.errors for window in windows] == [[]] * len(windows)


@pytest.fixture
def window(open_page, tmp_path):
    """On the recording with no labels."""
    window = open_page(make_folder(tmp_path / "logs"))
    window.press("ArrowDown", "ArrowDown")
    window.learnt()
    return window


def assert_marks(window, *expected):
    marks = window.marks()
    assert [mark[2] or mark[3] for mark in marks] == [mark[2] for mark in expected]
    assert np.allclose([m[:2] for m in marks], [m[:2] for m in expected], atol=PIXEL)


def test_birdsong_goes_from_no_labels_to_trusted_ones_and_outlives_a_kill(open_page, tmp_path):
    folder = make_example_folder(tmp_path / "songs")
    for path in folder.glob("*.txt"):
        path.unlink()
    truth = {
        f"song{number}": [
            (e.start / SONG_SAMPLE_RATE, e.stop / SONG_SAMPLE_RATE, e.label) for e in own
        ]
        for number, own in enumerate(make_songs(8, random_state=0)[1], 1)
    }

    def heard(pick):
        """What a person would say that a stretch is: the syllable that fills most of it."""
        half = (pick["end"] - pick["start"]) / 2
        own = truth[pick["recording"]]
        return next(
            (n for a, b, n in own if min(b, pick["end"]) - max(a, pick["start"]) > half), ""
        )

    window = open_page(folder)
    window.learnt()
    for row in range(1, window("state.progress.discovered.length") + 1):
        window.click(f"#discovered .row:nth-child({row}) button >> nth=0")
        name = heard(window("state.selection"))
        window.tab.fill(f"#discovered .row:nth-child({row}) input", name)
        window.actions += 1
    window.click("text=Use these names")
    window.learnt()
    for name in sorted({n for _, _, n in truth["song1"]} - set(window("state.classes"))):
        window.click("#recordings >> text=song1")
        window.press("f", "/")
        window.type(name)
        for start, end, _ in [event for event in truth["song1"] if event[2] == name][:2]:
            window.drag(start, end)
        window.learnt()
    window.press("n")
    while window.actions < 29:
        pick, classes = window("state.selection"), ["", *window("state.classes")]
        window.press("Enter" if heard(pick) == pick["label"] else str(classes.index(heard(pick))))
        window.learnt()
    window.click("#write")
    window.until("state.progress.writtenAt >= 0")
    assert window.actions == 30

    table = np.genfromtxt(
        tmp_path / "out" / "events.csv", None, delimiter=",", names=True, encoding="utf-8"
    )
    found = [[(a, b, n) for name, a, b, n, _ in table if name == song] for song in truth]
    true, found = (
        [[Event(round(1000 * a), round(1000 * b), str(n)) for a, b, n in own] for own in each]
        for each in (truth.values(), found)
    )
    assert event_scores(true, found, background="silence", complete=True).f1 >= 0.95

    def all_marks(window):
        marks = []
        for _ in truth:
            window.press("ArrowUp")
        for _ in truth:
            marks.append(window.marks())
            window.press("ArrowDown")
        return marks

    confirmed = all_marks(window)
    window.server.kill()
    window.drag(1, 2)
    assert "Not saved" in window.tab.inner_text("#alerts")
    assert window.tab.inner_text("#saved") == "Not all saved"
    assert sum(map(len, confirmed)) >= 25
    assert all_marks(open_page(folder)) == confirmed
    assert [len(own or []) for own in folders.read_folder(folder).y] == list(map(len, confirmed))


def test_the_mouse_draws_moves_and_selects(window):
    window.drag(2, 5)
    window.press("3")
    window.drag(9, 7, lane=0)
    window.drag(12, 12, lane=0)
    assert_marks(window, (2, 5, "dig"), (7, 9, "run"), (12, 12, "run"))
    window.drag(5, 8, lane=0)
    window.drag(12, 14, lane=0)
    assert_marks(window, (2, 8, "dig"), (8, 9, "run"), (14, 14, "run"))
    window.drag(4, 4, lane=0)
    window.press("s")
    window.drag(6, 6, lane=0)
    window.press("2")
    window.drag(8.5, 8.5, lane=0)
    window.press("Delete")
    assert_marks(window, (2, 4, "dig"), (4, 8, "rest"), (14, 14, "run"))
    window.press(*["Control+z"] * 4, "Control+Shift+z")
    assert_marks(window, (2, 8, "dig"), (8, 9, "run"), (14, 14, "run"))


def test_keys_alone_do_the_same(window):
    step = 24 / 200
    window.press(*["ArrowRight"] * 5, "i", *["ArrowRight"] * 10, "o", "2")
    window.press(*["ArrowRight"] * 5, "p", "/")
    window.type("jump")
    assert_marks(window, (5 * step, 15 * step, "rest"), (20 * step, 20 * step, "rest"))
    window.learnt()
    window.press(*["ArrowLeft"] * 12, "[", "4", "]")
    assert window.marks()[0][2] == "jump"


def test_one_key_accepts_a_suggestion_and_goes_to_the_next(window):
    window.press("n")
    first = window("state.selection")
    window.press("Enter")
    second = window("state.selection")
    assert second["isSuggested"] and second["start"] != first["start"]
    window.press("0")
    accepted = [first["start"], first["end"], first["label"], "event"]
    assert sorted(window.marks()) == sorted(
        [accepted, [second["start"], second["end"], "other", "background"]]
    )
    window.learnt("evaluatedAt")
    assert window.tab.inner_text("#classes").count("%") == 3


def test_a_stretch_is_accepted_whole_or_cleared(window):
    found = window("state.found.map((e) => [e.start, e.end, e.label])")
    window.tab.keyboard.down("Shift")
    window.drag(1, 9)
    window.tab.keyboard.up("Shift")
    window.press("c")
    assert_marks(window, found[1], (2, 8, "complete"), *found[2:4])
    window.tab.keyboard.down("Shift")
    window.drag(5, 9)
    window.tab.keyboard.up("Shift")
    window.press("Delete")
    assert_marks(window, found[1], (2, 5, "complete"), found[2])


def test_classes_get_lanes_and_new_names_which_stay_text(window):
    name = "<img src=x onerror=alert(1)>"
    window.click("#overlap")
    window.drag(2, 6, lane=0)
    window.drag(4, 8, lane=4)
    window.tab.once("dialog", lambda dialog: dialog.accept(name))
    window.click("[aria-label='Rename dig']")
    assert_marks(window, (2, 6, name), (4, 8, "run"))
    assert window.tab.locator("#classes .name").first.inner_text() == name
    assert window.tab.locator("img").count() == 0


def test_a_second_tab_sees_the_first_ones_edits(window, browser):
    other = Window(browser, window.address + "#c")
    window.drag(2, 5)
    other.until("state.recording.marks.length === 1")
    other.drag(10, 12)
    window.until("state.recording.marks.length === 2")
    assert_marks(window, (2, 5, "dig"), (10, 12, "dig"))


def test_the_wheel_zooms_about_the_pointer_down_to_frames(window):
    x, y = window.place(6)
    window.tab.mouse.move(x, y)
    for _ in range(12):
        window.tab.mouse.wheel(0, -120)
    window.until("timeline.span < 1.3")
    assert window.place(6)[0] == pytest.approx(x, abs=15)


def test_sound_plays_the_selection_and_stops_at_its_end(open_page, tmp_path):
    window = open_page(make_example_folder(tmp_path / "songs"), "--background", "silence")
    window.press("]", "]", "Space")
    end = window("state.selection.end")
    window.until(f"timeline.cursor === {end} && play.textContent === 'Play'")


def test_a_video_plays_in_step(open_page, tmp_path):
    av, folder = pytest.importorskip("av"), make_folder(tmp_path / "logs")
    with av.open(folder / "a.webm", "w") as video:
        stream = video.add_stream("libvpx", 10, width=64, height=48)
        for shade in range(240):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), shade, np.uint8), "rgb24")
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    window = open_page(folder)
    window.drag(12, 12)
    window.until("Math.abs(video.currentTime - 12) < 0.05 && !video.seeking")
    window.press("Space")
    window.until("timeline.cursor > 13 && !video.paused")
    window.until("Math.abs(video.currentTime - timeline.cursor) < 0.2")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("piha", ["--background", "other"]),
        ("rears", ["--frame-rate", "25", "--complete-files"]),
        ("cows", []),
        ("dawn", []),
    ],
)
def test_real_folders_are_shown_and_corrected(open_page, shared_data, tmp_path, name, options):
    source = shared_data / "folders" / name
    folder = shutil.copytree(source, tmp_path / name, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    window = open_page(folder, *options)
    window.learnt()
    window.press(*(["]", "Delete"] if name == "dawn" else ["n", "Enter"]))
    window.learnt()
    window.click("#write")
    window.until("state.progress.writtenAt >= 0")
    assert len(list(folder.glob("*.adahmm.csv"))) == 1
    assert window("state.failures") == []
    if name == "rears":
        window.until("skeletons.getContext('2d').getImageData(0, 0, 150, 200).data.some(Boolean)")


def test_undo_shows_its_place_and_a_renamed_class_keeps_its_key(window):
    window.drag(1, 2)
    window.press("ArrowUp", "Control+z")
    assert window("state.recording.name") == "c" and not window.marks()
    classes = window("state.classes")
    window.tab.once("dialog", lambda dialog: dialog.accept("zzz"))
    window.click("#classes .rename >> nth=0")
    assert window("state.classes") == ["zzz", *classes[1:]]
    window.press("Control+z")
    assert (window("state.classes"), window("state.chosen")) == (classes, classes[0])
