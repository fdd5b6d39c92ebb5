"""Who gets in, and what is served."""

import io
import socket
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
import soundfile
from scipy.io import wavfile

from adahmm.io.recordings.sound import open_sound, read_stretch
from adahmm.labelling import Server, media
from folders.logs import make_folder
from page_driver import Client, client_of


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = make_folder(tmp_path_factory.mktemp("logs"))
    (folder / "a.mp4").write_bytes(bytes(range(256)))
    with Server(folder, tmp_path_factory.mktemp("out")) as server:
        yield server


def test_every_route_needs_the_key(server):
    client = Client(server)
    for rule in server.app.url_map.iter_rules():
        path = rule.rule.replace(client.root, "/")
        for wrong in (path, f"/wrong{path}", f"/é{path}", client.root[:-2] + path):
            answer = client.http.open(wrong, method="POST" if "POST" in rule.methods else "GET")
            assert answer.status_code == 403 and client.root not in answer.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # through a tunnel
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://localhost:9001"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_the_host_and_the_origin_are_checked(server, headers, status):
    client = Client(server)
    assert client.http.get(client.root + "state", headers=headers).status_code == status


def test_an_invitation_works_once(server):
    client, path = Client(server), urlsplit(server.invitation).path
    assert client.http.get(path).location == client.root
    assert client.http.get(path).status_code == client.http.get("/").status_code == 403


def test_only_the_projects_files_are_served(server):
    client = Client(server)
    for path, fields in [("static/../server.py", {}), ("video", {"recording": "../a"})]:
        assert client.get(path, **fields).status_code == 404
    assert client.get("video", recording="b").status_code == client.get("report").status_code == 404
    with client.http.get(f"{client.root}video?recording=a", headers={"Range": "bytes=4-6"}) as part:
        assert (part.status_code, part.data) == (206, bytes([4, 5, 6]))
    assert client.http.post(client.root + "edit", data="{}").status_code == 415
    assert client.get("picture", recording="a", start="nan", end=1, width=9).status_code == 400


def test_the_command_listens_on_loopback_and_limits_a_request(tmp_path):
    command = [sys.executable, "-m", "adahmm", "label", make_folder(tmp_path), "--no-browser", "-q"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = urlsplit(process.stdout.readline().strip())
            sockets = psutil.Process(process.pid).net_connections()
            assert [each.laddr for each in sockets] == [("127.0.0.1", address.port)]
            connection = HTTPConnection(address.netloc, timeout=30)
            connection.request("POST", address.path + "edit", headers={"Content-Length": "9000000"})
            assert connection.getresponse().status == 413
            connection.close()
        finally:
            process.kill()


def test_a_port_that_is_taken_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(OSError, match=f"port {port}"):
            Server(make_folder(tmp_path), port=port)


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3", ".ogg"])
def test_a_stretch_is_that_part_of_the_whole_sound(tmp_path, suffix):
    time, path = np.arange(40 * 16_000) / 16_000, tmp_path / f"a{suffix}"
    with soundfile.SoundFile(path, "w", 16_000, 1) as file:
        for block in np.split(0.3 * np.sin(2 * np.pi * (200 + 20 * time) * time), 40):
            file.write(block)
    with open_sound(path) as (blocks, _):
        whole = np.concatenate(list(blocks))
    part, rate = read_stretch(path, 2.5, 37)
    assert len(part) == 34.5 * rate
    assert np.abs(part - whole[40_000:592_000]).max() < 1e-3


@pytest.mark.parametrize(("rate", "heard"), [(250_000, 25_000), (44_100, 44_100), (500, 5000)])
def test_any_sound_can_be_heard(tmp_path, rate, heard):
    wavfile.write(tmp_path / "a.wav", rate, np.float32(0.1 * np.sin(np.arange(rate))))
    stated, samples = wavfile.read(io.BytesIO(media.clip(tmp_path / "a.wav", 0.5, 2)))
    assert (stated, len(samples)) == (heard, rate // 2)
    assert samples.max() == pytest.approx(0.7 * 2**15, rel=0.01)


def test_a_picture_comes_for_any_stretch(tmp_path):
    rng = np.random.default_rng(0)
    wavfile.write(tmp_path / "a.wav", 8000, np.float32(rng.normal(0, 0.1, 8000 * 600)))
    with client_of(tmp_path, tmp_path / "out") as client:
        for start, end in [(0, 600), (10, 10.05), (599.95, 600), (0, 400)]:
            picture = client.get("picture", recording="a", start=start, end=end, width=900).json
            assert (picture["start"], picture["end"]) == pytest.approx((start, end), abs=0.011)
            assert picture["image"].startswith("data:image/jpeg")
