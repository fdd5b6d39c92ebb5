"""The command on real birdsong and real mice, with no tuning."""

import shutil

from click.testing import CliRunner

from adahmm import metrics
from adahmm.cli import main
from adahmm.io import read_events


def run(folder, *options):
    line = ["run", str(folder), "--out", str(folder / "out"), "--no-evaluate", *options]
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return folder / "out" / "events.csv"


def test_four_labelled_songs_give_the_syllables_of_six_more(shared_data, tmp_path):
    songs = shared_data / "media" / "finch"
    for path in [*songs.glob("*.wav"), *songs.glob("song[0-3].txt")]:
        shutil.copy(path, tmp_path)
    table = run(tmp_path, "--background", "silence")
    truth = [read_events(songs / f"song{n}.txt", 1000) for n in range(4, 10)]
    found = [read_events(table, 1000, recording=f"song{n}") for n in range(4, 10)]
    assert metrics.action_error_rate(truth, found, complete=True) <= 0.01


def test_six_bouts_from_boris_give_the_rest_of_the_video(shared_data, tmp_path):
    mice = shared_data / "media" / "mice"
    shutil.copy(mice / "pair.dlc.csv", tmp_path)
    lines = (mice / "pair.boris.csv").read_text().splitlines(keepends=True)
    sixth_stop = [n for n, line in enumerate(lines) if "STOP" in line][5]
    (tmp_path / "pair.boris.csv").write_text("".join(lines[: sixth_stop + 1]))
    found = read_events(run(tmp_path, "--complete"), 30)
    bouts = read_events(mice / "pair.boris.csv", 30)
    scores = metrics.class_scores(bouts[6:], found, complete=[[(bouts[5].stop, 190 * 30)]])
    assert scores.loc["interact", "frame_f1"] >= 0.8
