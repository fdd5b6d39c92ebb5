import pytest

from adahmm.io import read_events


@pytest.fixture
def read(tmp_path):
    def read(name, text, frame_rate=10, saved_as="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(saved_as))
        return read_events(tmp_path / name, frame_rate, **options)

    return read


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="a.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return saved
