import shutil
import subprocess
import sys
from argparse import Namespace

import pytest

from plantnet import files
from plantnet.commands import cache
from plantnet.errors import InputError
from tests.helpers import snapshot, write_photos

JOB = """
import sys
from pathlib import Path
from plantnet.photos.pixels import store_pixels
from plantnet.photos.sources import list_folder
listing = list_folder(Path(sys.argv[1]))
store_pixels(dict(listing.photos[["sha256", "path"]].values), listing.locate, [32])
print("ready", flush=True)
sys.stdin.read()
"""


def test_clearing_waits_for_jobs_and_takes_only_what_is_ours(tmp_path, monkeypatch, capsys):
    root = tmp_path / "documents"
    monkeypatch.setenv("PLANTNET_CACHE", str(root))
    for name in ("thesis.txt", "stores/shop/list.json", "zips/old/a.jpg", "groups/2024.json"):
        files.write_text(root / name, "mine")
    files.write_text(root / "npm/my-tool-1.0.0.tgz", "mine")
    theirs = snapshot(root)
    files.write_text(root / "npm/exifreader-4.0.0.tgz", "ours")
    archive = shutil.make_archive(tmp_path / "set", "zip", write_photos(tmp_path / "p", count=2))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", JOB, archive], **pipes) as job:
        assert job.stdout.readline().strip() == b"ready"
        in_use = snapshot(root)
        cache.main(Namespace(clear=False))
        shown = capsys.readouterr().out
        assert "unpacked zip files" in shown and "-32" in shown and "shop" not in shown
        with pytest.raises(InputError, match="running job"):
            cache.main(Namespace(clear=True))
        assert snapshot(root) == in_use
        job.kill()
    cache.main(Namespace(clear=True))
    left = {path: content for path, content in snapshot(root).items() if path.name != "gate"}
    assert left == theirs


def test_looking_at_no_cache_makes_none(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTNET_CACHE", str(tmp_path / "absent"))
    cache.main(Namespace(clear=True))
    assert not list(tmp_path.iterdir())
