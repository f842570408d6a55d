import gzip
import hashlib
import os
import re
import shutil
import socket
import struct
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from torchvision.datasets import MNIST

from plantnet.data import datasets, downloads
from plantnet.errors import InputError
from plantnet.photos.sources import list_folder
from tests.helpers import leaf, write_photos


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves tmp_path/www on loopback."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PLANTNET_DATA", str(tmp_path / "data"))
    (tmp_path / "www").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "www")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}/"
        httpd.shutdown()


def test_sugarcane_downloads_and_keeps_only_the_right_photos(tmp_path, server, monkeypatch):
    source = write_photos(tmp_path / "source", count=3)
    shutil.make_archive(tmp_path / "www/set", "zip", source)
    for url, cause in (("set.zip", "2311 photos are missing"), ("gone.zip", "404")):
        with pytest.raises(InputError, match=f"{cause}.*mendeley.*unpack it into .*sugarcane"):
            datasets.Sugarcane(url=server + url).check()
        assert not (tmp_path / "data/sugarcane").exists()

    photos = list_folder(source).photos
    manifest = photos.assign(id=photos["sha256"].str[:16], twin="")
    monkeypatch.setattr(datasets, "_sugarcane_manifest", lambda: manifest)
    data = datasets.Sugarcane(url=server + "set.zip", folds=3, size=32)
    data.setup()
    assert len(data.photos) == len(list((tmp_path / "data/sugarcane").glob("*/*.jpg"))) == 9


def test_flower299_downloads_its_twice_nested_folders(tmp_path, server):
    picture = leaf(0).resize((8, 8))
    for number in range(299):
        folder = tmp_path / f"source/Flowers299/Flowers299/Lady\u2019s Slipper {number}"
        folder.mkdir(parents=True)
        picture.save(folder / "a.jpg")
    shutil.make_archive(tmp_path / "www/set", "zip", tmp_path / "source")
    labels = set(datasets.Flower299(url=server + "set.zip").listing.photos["label"])
    assert len(labels) == 299 and "Lady\u2019s Slipper 7" in labels


def publish_mnist(folder, monkeypatch):
    random, resources = np.random.default_rng(0), []
    for part, count in (("train", 40), ("t10k", 10)):
        images = struct.pack(">4I", 2051, count, 28, 28) + random.bytes(count * 784)
        labels = struct.pack(">2I", 2049, count) + bytes(i % 2 for i in range(count))
        for kind, content in (("images-idx3", images), ("labels-idx1", labels)):
            file = folder / f"{part}-{kind}-ubyte.gz"
            file.write_bytes(gzip.compress(content))
            resources.append((file.name, hashlib.md5(file.read_bytes()).hexdigest()))
    monkeypatch.setattr(MNIST, "resources", resources)


def test_mnist_downloads_from_the_first_mirror_that_has_it(tmp_path, server, monkeypatch):
    publish_mnist(tmp_path / "www", monkeypatch)
    monkeypatch.setattr(MNIST, "mirrors", [server + "gone/", server])
    data = datasets.Mnist(size=32, grouping="identical")
    data.setup()
    assert (data.partition.kind, len(data.partition.part("test")), len(data.photos)) == (
        "given",
        10,
        50,
    )


def test_cifar10_reads_class_folders(tmp_path):
    write_photos(tmp_path / "train", count=4)
    write_photos(tmp_path / "test", count=1, first=9)
    assert datasets.Cifar10(root=tmp_path).listing.photos["split"].value_counts()["test"] == 3


def test_mnists_remedy_works_when_followed(tmp_path, server, monkeypatch):
    publish_mnist(tmp_path / "www", monkeypatch)
    monkeypatch.setattr(MNIST, "mirrors", [server + "gone/"])
    with pytest.raises(InputError, match="Could not download mnist") as refusal:
        datasets.Mnist().check()
    folder = re.search(r"put them in (.*), or set", str(refusal.value))[1]
    shutil.copytree(tmp_path / "www", folder, dirs_exist_ok=True)
    assert len(datasets.Mnist().listing.photos) == 50


def test_a_download_replaces_an_empty_folder_as_windows_allows(tmp_path, server, monkeypatch):
    shutil.make_archive(tmp_path / "www/set", "zip", write_photos(tmp_path / "source", count=1))
    root = tmp_path / "empty"
    root.mkdir()
    rename = os.rename

    def as_on_windows(source, target):
        if os.path.isdir(target):
            raise PermissionError(target)
        rename(source, target)

    monkeypatch.setattr(os, "rename", as_on_windows)
    monkeypatch.setattr(os, "replace", as_on_windows)
    downloads.download_zip(server + "set.zip", root, lambda folder: None)
    assert len(list(root.glob("*/*.jpg"))) == 3


def test_a_silent_server_is_given_up_on(server, monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUT", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/set.zip"
        with pytest.raises(InputError, match="timed out"):
            datasets.Sugarcane(url=url).check()


def test_a_cut_off_or_altered_download_is_not_kept(tmp_path, server, monkeypatch):
    (tmp_path / "www/a").write_bytes(bytes(100))
    with pytest.raises(InputError, match="not the published file"):
        downloads.download(server + "a", tmp_path / "data/a", md5="0" * 32)
    monkeypatch.setattr(SimpleHTTPRequestHandler, "copyfile", lambda _, a, b: b.write(a.read(50)))
    with pytest.raises(InputError, match="broke off"):
        downloads.download(server + "a", tmp_path / "data/a")
    assert not list((tmp_path / "data").iterdir())
