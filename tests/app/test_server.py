import json
import signal
import socket
import subprocess
import sys
import tempfile

import httpx
import pytest
from starlette.testclient import TestClient

from plantnet import Predictor
from plantnet.app.server import build_server
from tests.helpers import ROOT, leaf


def client_of(run, host="127.0.0.1"):
    return TestClient(build_server(Predictor(run), host), base_url="http://127.0.0.1:7860")


def test_posted_photos_get_what_predict_prints_and_are_not_kept(
    plantnet, trained, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    leaf(7, 1).resize((1300, 700)).save("a.jpg")
    (tmp_path / "b.jpg").write_bytes(bytes(2_000_000))
    files = [("photo", (name, (tmp_path / name).read_bytes())) for name in ("a.jpg", "b.jpg")]
    client = client_of(trained)
    printed = plantnet("predict", trained, "a.jpg", "b.jpg", "--json", code=1).out
    assert client.post("/predict", files=files).json() == json.loads(printed)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.jpg", "b.jpg"]
    bare = client.post("/predict", content=files[0][1][1])
    assert bare.status_code == 400 and "curl -F" in bare.text


def test_an_upload_may_have_50_megabytes(trained_dual):
    client = client_of(trained_dual)
    assert client.post("/predict", files={"photo": bytes(50 * 2**20)}).status_code == 200
    for path in ("/predict", "/answer"):
        assert client.post(path, files={"photo": bytes(51 * 2**20)}).status_code == 413


@pytest.mark.parametrize(
    ("started_for", "allowed", "others"),
    [
        ("127.0.0.1", ["localhost:7860", "127.0.0.1", "[::1]:80"], ["farm.test", "192.0.2.7", "["]),
        ("0.0.0.0", ["192.0.2.7:7860", "localhost", socket.gethostname()], ["farm.test", ""]),
        ("Farm.test", ["farm.test:7860"], ["localhost", "farm.test.example"]),
    ],
)
def test_it_answers_only_for_its_own_names(trained_dual, started_for, allowed, others):
    client = client_of(trained_dual, started_for)
    codes = [client.get("/", headers={"Host": host}).status_code for host in allowed + others]
    assert codes == [200] * len(allowed) + [400] * len(others)
    from_another_site = {"Host": allowed[0], "Origin": "https://elsewhere.test"}
    assert client.post("/answer", headers=from_another_site).status_code == 400


@pytest.mark.parametrize("folder", ["format1", "format1-timm/sweep"])
def test_sweeps_of_format_1_are_served_with_heat_maps(folder, tmp_path):
    client = client_of(ROOT / "tests/runs" / folder)
    leaf(0).save(tmp_path / "a.jpg")
    answer = client.post("/answer", content=(tmp_path / "a.jpg").read_bytes()).json()["answer"]
    about = client.get("/about.json").json()
    assert len(answer["probabilities"]) == len(about["classes"]) and answer["heat"]
    assert "rightly" in about["score"]


def test_the_command_serves_until_ctrl_c(refused, trained):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert "Cannot listen" in refused("serve", trained, "--port", port)
    command = [sys.executable, "-m", "plantnet", "serve", trained, "--port", port]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if "Open" in line).split()[1]
            assert "Take photo" in httpx.get(address, trust_env=False, timeout=60).text
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130 and process.stderr.read() == ""
        finally:
            process.kill()


def test_a_title_names_the_page(trained):
    server = build_server(Predictor(trained), "127.0.0.1", "Potato leaves")
    about = TestClient(server, base_url="http://127.0.0.1:7860").get("/about.json").json()
    assert about["subject"] == "Potato leaves"
