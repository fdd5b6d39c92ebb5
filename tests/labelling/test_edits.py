"""Edits, as the server keeps them and as `run` reads them."""

import errno
import random
from pathlib import Path

import numpy as np
import pytest

from adahmm import Event, folders
from adahmm.datasets import make_example_folder
from adahmm.io import read_events, write_events
from adahmm.labelling import Server, trainer
from folders.logs import RATE, contents, make_folder, simulate
from page_driver import client_of, wait_for

pytestmark = pytest.mark.filterwarnings("ignore:the labels (overlap|are in several tiers)")
NAMES = ["1", "007", "NA", "=1+1", "a,b", 'say "x"', "<b>é", "'quoted", "3 Jan", "a: b", "鳥 1"]


@pytest.fixture
def folder(tmp_path):
    return make_folder(tmp_path / "logs")


@pytest.fixture
def client(folder):
    with client_of(folder, folder.parent / "out") as client:
        yield client


def settle(client):
    """While the server learns, it takes the whole process's warnings for its notes."""
    client.learnt("evaluatedAt")
    wait_for(lambda: not client.get("state").json["progress"]["doing"])


def in_seconds(events):
    return [(event.start / RATE, event.stop / RATE, event.label) for event in events or []]


def test_what_is_added_wins_and_the_users_own_files_stay_as_they_were(folder, client):
    before, (first, second, *rest) = contents(folder), client.marks("a")
    assert client.edit("a", [(1, 3, "jump")]).status_code == 200
    expected = [(0, 1, first[2]), (1, 3, "jump"), (3, 4, second[2]), *rest]
    assert client.marks("a") == in_seconds(folders.read_folder(folder).y[0]) == expected
    assert {path: contents(folder)[path] for path in before} == before
    assert set(contents(folder)) - set(before) == {folder / "a.adahmm.csv"}
    assert Event(10, 30, "jump") in read_events(folder / "a.adahmm.csv", RATE)


@pytest.mark.parametrize("overlap", [None, True])
def test_random_edits_agree_with_painting_frames_and_are_all_undone(folder, overlap):
    rng, names, before = random.Random(0), ["dig", "rest", "run"], contents(folder)

    def painted(rows):
        frames = np.zeros((240, 3), bool)
        for start, end, label in rows:
            frames[round(start * RATE) : round(end * RATE), names.index(label)] = True
        return frames

    with client_of(folder, folder.parent / "out", overlap=overlap) as client:
        frames, tickets = painted(client.marks("a")), []
        for _ in range(60):
            marks, start = client.marks("a"), rng.randrange(230)
            new = (start / RATE, (start + rng.randrange(2, 11)) / RATE, rng.choice(names))
            if rng.random() < 0.3:
                frames &= ~painted([gone := rng.choice(marks)])
                tickets.append(client.edit("a", remove=[gone]).json["ticket"])
            elif not (painted([new]) & frames).any():
                frames[painted([new]).any(axis=1) & (not overlap)] = False
                frames |= painted([new])
                tickets.append(client.edit("a", [new]).json["ticket"])
            assert (painted(client.marks("a")) == frames).all()
        assert (painted(in_seconds(folders.read_folder(folder).y[0])) == frames).all()
        for ticket in reversed(tickets):
            assert client.post("undo", ticket=ticket).status_code == 200
    assert {p: data for p, data in contents(folder).items() if p.name[0] != "."} == before


def test_names_come_back_as_typed(folder, client):
    marks = [(i, i + 1, name) for i, name in enumerate(NAMES)]
    assert client.edit("c", marks).status_code == 200
    assert in_seconds(folders.read_folder(folder).y[2]) == marks


@pytest.mark.parametrize(
    ("mark", "cause"),
    [
        ((1, 2, "Dig"), "differ only in letter case"),
        ((1, 2, "(deleted) x"), "cannot start with"),
        ((1, 2, "a\x00"), "unseen"),
        ((1, 2, " "), "needs a name"),
        ((1, 25, "dig"), "not within c"),
        ((2, 1, "dig"), "no proper label"),
        ((1, 2, "dig", "deleted"), "no proper label"),
        (("1", 2, "dig"), "no proper start"),
    ],
)
def test_a_bad_label_is_refused_by_its_cause(folder, client, mark, cause):
    answer = client.edit("c", [mark])
    assert answer.status_code == 400 and cause in answer.json["error"]
    assert not (folder / "c.adahmm.csv").exists()


def test_points_background_and_complete_stretches_reach_the_model(folder, client):
    client.edit("c", [(0.55, 0.55, "dig"), (2, 4, "", "background"), (10, 14, "", "complete")])
    client.edit("c", [(11, 12, "run"), (13, 16, "", "complete")])
    data = folders.read_folder(folder)
    assert data.y[2] == [Event(5, 6, "dig"), Event(20, 40, "other"), Event(110, 120, "run")]
    assert data.complete == [[], [], [(100, 160)]]
    assert client.learnt()["background"] == "other"
    assert [event for event in client.found("c") if 10 <= event[0] < 16] == [(11, 12, "run")]


def test_a_complete_stretch_with_no_gap_calls_for_no_background(folder, client):
    client.edit("a", [(0, 10, "", "complete")])
    assert client.learnt()["background"] is None


def test_renaming_changes_every_recording_and_may_merge(folder, client):
    ticket = client.post("rename", old="dig", new="run").json["ticket"]
    renamed = [
        [(a, b, n.replace("dig", "run")) for a, b, n in in_seconds(simulate(i)[1])] for i in (0, 1)
    ]
    assert [*map(in_seconds, folders.read_folder(folder).y[:2])] == renamed
    client.post("undo", ticket=ticket)
    assert folders.read_folder(folder).y[:2] == [simulate(i)[1] for i in (0, 1)]


def test_overlaps_and_absences_make_run_use_a_detector(folder, client):
    assert client.post("overlap", overlap=True).status_code == 200
    first = next(event for event in in_seconds(simulate(2)[1]) if event[2] == "dig")
    client.edit("a", [(1, 3, "call")])
    client.edit("c", [(*first, "not")])
    assert client.post("overlap", overlap=False).status_code == 400
    results = folders.run(folder, evaluate=False)
    assert {*simulate(0)[1], Event(10, 30, "call")} <= set(results.events["a"])
    digs = [event for event in in_seconds(results.events["c"]) if event[2] == "dig"]
    assert len(digs) >= 3 and not [e for e in digs if e[0] < first[1] and first[0] < e[1]]


def test_a_label_wins_within_its_own_tier(tmp_path):
    folder = make_folder(tmp_path / "logs", suffix=None)
    for tier in "AB":
        write_events(
            folder / "a.TextGrid", [Event(0, 20, "x"), Event(20, 40, "y")], RATE, tier=tier
        )
    with client_of(folder, tmp_path / "out") as client:
        client.edit("a", [(0, 2, "A: y")])
        assert [mark[2] for mark in client.marks("a")] == ["A: y", "B: x", "A: y", "B: y"]
    assert folders.read_folder(folder, tier="A").y[0] == [Event(0, 20, "y"), Event(20, 40, "y")]


def test_two_tabs_lose_nothing_and_a_second_server_is_refused(folder, client):
    mark = client.marks("a")[0]
    ticket = client.edit("a", [(0, 1, mark[2])], [mark]).json["ticket"]
    assert client.edit("a", [(0, 1.5, mark[2])], [mark]).status_code == 409
    client.edit("a", [(5, 6, "jump")])
    assert client.post("undo", ticket=ticket).status_code == 409
    assert {(0, 1, mark[2]), (5, 6, "jump")} <= set(client.marks("a"))
    with pytest.raises(ValueError, match="open in another"):
        Server(folder)


def test_a_full_disk_changes_no_file_and_says_so(folder, client, monkeypatch):
    client.edit("a", [(1, 3, "jump")])
    before, marks, write, left = contents(folder), client.marks("a"), Path.write_text, [1]

    def until_full(path, text, **options):
        write(path, text if left else text[:20], **options)
        if not (left and left.pop()):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", until_full)
    answer = client.post("rename", old="dig", new="burrow")
    assert (answer.status_code, answer.json["error"]) == (507, "No space left on device")
    assert (contents(folder), client.marks("a")) == (before, marks)


def test_a_file_that_was_changed_by_hand_is_kept(folder, client):
    path = folder / "c.adahmm.csv"
    path.write_text("start;end;label\n1,5;2;dig\n")
    client.edit("c", [(3, 4, "run")])
    assert client.marks("c") == [(1.5, 2, "dig"), (3, 4, "run")]
    path.write_text(damaged := "start,end,label\n1,oops,dig\n")
    assert "c.adahmm.csv" in client.edit("c", [(5, 6, "run")]).json["error"]
    assert path.read_text() == damaged
    settle(client)
    with pytest.warns(UserWarning, match="going on without a file"):
        assert "c.adahmm.csv" in folders.run(folder, evaluate=False).failures[0]


def test_edits_that_no_longer_fit_are_named(folder, client):
    client.edit("a", remove=client.marks("a")[:1])
    settle(client)
    write_events(folder / "a.txt", simulate(0)[1][1:], RATE)
    with pytest.warns(UserWarning, match="deletes .* at 0 s, but your own labels have none"):
        folders.read_folder(folder)
    (folder / "a.adahmm.csv").rename(folder / "z.adahmm.csv")
    with pytest.warns(UserWarning, match="z.adahmm.csv.*no recording"):
        folders.read_folder(folder)


def test_a_short_class_gets_finer_features_and_deletions_hold(tmp_path):
    folder = make_example_folder(tmp_path / "songs")
    with client_of(folder, tmp_path / "out", background="silence") as client:
        gone, *kept = client.marks("song1")
        client.edit("song1", remove=[gone])
        client.edit("song4", [(1, 1.01, "click")])
        wait_for(lambda: client.get("state").json["recording"]["rate"] > 100)
        assert [mark[2] for mark in client.marks("song1")] == [mark[2] for mark in kept]
        client.learnt()
        assert (1, 1.01, "click") in client.found("song4")


def test_the_button_writes_what_the_page_shows_and_run_agrees(folder, client):
    client.edit("c", [(0, 3, "jump")])
    client.learnt()
    shown, out = client.found("c"), folder.parent / "out"
    client.post("write")
    assert client.learnt("writtenAt")["written"].startswith("Wrote")
    assert in_seconds(read_events(out / "c.predicted.txt", RATE)) == shown
    assert in_seconds(folders.run(folder, out, evaluate=False).events["c"]) == shown
    with client.get("report") as report:
        assert "c.adahmm.csv" in report.text


def test_with_nothing_to_learn_from_it_says_so_and_recovers(tmp_path):
    with client_of(make_folder(tmp_path / "logs", suffix=None), tmp_path / "out") as client:
        assert len(client.learnt()["discovered"]) == 3
        client.edit("a", [(0, 2, "", "background")])
        assert "label an event" in wait_for(lambda: client.get("state").json["progress"]["problem"])
        client.edit("a", [(2, 4, "dig")])
        wait_for(lambda: client.found("b"))
        assert not client.learnt()["problem"]


@pytest.mark.parametrize(
    ("drawn", "left"),
    [
        ((3, 3.2), [(2, 6)]),
        ((1.8, 2.6), [(1.8, 2.6), (2.6, 6)]),
        ((2.5, 5.5), [(2.5, 5.5)]),
        ((0, 12), [(0, 12)]),
    ],
)
def test_a_label_is_replaced_only_by_one_that_mostly_coincides(client, drawn, left):
    client.edit("c", [(2, 6, "dig")])
    client.edit("c", [(*drawn, "dig")])
    assert [mark[:2] for mark in client.marks("c")] == left


def test_a_merge_keeps_all_the_time_of_both_classes(client):
    client.post("overlap", overlap=True)
    client.edit("c", [(0, 4, "x"), (1, 2, "y"), (6, 9, "x"), (6.5, 9.5, "y")])
    client.post("rename", old="y", new="x")
    assert client.marks("c") == [(0, 4, "x"), (6, 9.5, "x")]


def test_an_edit_that_would_come_back_under_another_name_is_refused(folder):
    with client_of(folder, folder.parent / "out", rename={"dig": "run", "run": "dig"}) as client:
        assert "--rename" in client.edit("c", [(1, 2, "dig")]).json["error"]
        gone = next(mark for mark in client.marks("a") if mark[2] == "dig")
        assert "--rename" in client.edit("a", remove=[gone]).json["error"]


def test_a_reload_takes_up_files_that_were_deleted_or_damaged(folder, client):
    def unread():
        client.get("project")
        return client.get("state").json["progress"]["unread"]

    path = folder / "c.adahmm.csv"
    client.edit("c", [(1, 2, "dig")])
    path.write_bytes("start,end,label\n1,2,café\n".encode("cp1252"))
    assert "save it again as CSV UTF-8" in unread()[0]
    path.write_text("start,end,label\n4.5,4.4,dig\n")
    assert "c.adahmm.csv" in unread()[0]
    path.write_text("start,end,label\n0,4,(Complete)\n1,2,dig\n1,2,dig\n5,6,( background )\n")
    assert not unread()
    assert client.marks("c") == [
        (0, 4, "", "complete"),
        (1, 2, "dig"),
        (5, 6, "other", "background"),
    ]
    path.unlink()
    assert not unread() and not client.marks("c")


def test_with_every_label_deleted_run_discovers_as_the_page_does(folder, client):
    for name in "ab":
        client.edit(name, remove=client.marks(name))
    settle(client)
    assert len(folders.run(folder, evaluate=False).recognizer.classes_) == 3


@pytest.mark.filterwarnings("ignore:going on without a file")
def test_a_recording_that_cannot_be_decoded_does_not_stop_the_others(client, monkeypatch):
    settle(client)
    find_events = trainer.find_events

    def without_c(model, x, *rest):
        if x.path.stem == "c":
            raise FileNotFoundError("it has gone")
        return find_events(model, x, *rest)

    monkeypatch.setattr(trainer, "find_events", without_c)
    client.edit("a", [(1, 3, "jump")])
    settle(client)
    assert any(note.endswith("c.csv: it has gone") for note in client.learnt()["notes"])
    assert not client.learnt()["problem"] and client.found("b") and not client.found("c")
