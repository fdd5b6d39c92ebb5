import re

import numpy as np
import pytest

from adahmm import demo
from adahmm.datasets import MEETING_EVENTS, MEETING_FEATURES, load_recordings, make_meetings


def test_meetings_have_the_papers_shape_and_follow_the_seed():
    X, y = make_meetings(random_state=0)
    assert np.shape(X) == (59, 1500, len(MEETING_FEATURES))
    assert set(np.unique(y)) == set(MEETING_EVENTS)
    np.testing.assert_array_equal(make_meetings(1, random_state=0)[0][0], X[0])
    frames, labels = np.concatenate(X), np.concatenate(y)
    seats = [MEETING_FEATURES.index(f"energy{seat}") for seat in (1, 2, 3, 4)]
    assert frames[labels == "monologue3"][:, seats].mean(axis=0).argmax() == 2


def test_corpus_files_are_cut_by_split(tmp_path):
    path = tmp_path / "corpus.npz"
    np.savez(path, X=np.arange(6)[:, None], y=np.arange(6), lengths=[1, 2, 3], split=list("aba"))
    assert [labels.tolist() for labels in load_recordings(path, "a")[1]] == [[0], [3, 4, 5]]
    with pytest.raises(ValueError, match="split must be one of"):
        load_recordings(path, "test")


def test_adaptation_helps_with_one_event_and_the_default_leads_with_two(capsys):
    demo.main()
    rows = re.findall(r"^\w+ +([\d.]+)% .* ([\d.]+)%", capsys.readouterr().out, re.MULTILINE)
    errors, right = np.array(rows, float).T.reshape(2, 2, 3)
    supervised, adapted, auto = range(3)
    assert errors[0, adapted] < errors[0, supervised] - 8
    assert right[0, adapted] > right[0, supervised] + 8
    assert errors[1].argmin() == right[1].argmax() == auto
