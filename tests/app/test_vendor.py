import shutil
import subprocess
import tarfile
from dataclasses import replace

import pytest

from plantnet import InputError
from plantnet.app import vendor


@pytest.fixture
def fetched(monkeypatch, tmp_path, empty_cache):
    """The commands given to an npm that always delivers one small package."""
    (tmp_path / "a.js").write_text("script")
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(tmp_path / "a.js", "package/dist/exif-reader.js")
    integrity = vendor.integrity_of((tmp_path / "a.tgz").read_bytes())
    commands = []

    def npm(command, cwd, **_):
        commands.append(command[1:3])
        shutil.copy(tmp_path / "a.tgz", cwd)

    monkeypatch.setattr(vendor, "PACKAGES", [replace(vendor.EXIF_READER, integrity=integrity)])
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(subprocess, "run", npm)
    return commands


def test_a_package_is_fetched_once_and_again_if_its_copy_is_damaged(fetched, empty_cache):
    for _ in range(2):
        assert vendor.vendor_files()["vendor/exifreader.js"] == b"script"
    assert fetched == [["pack", f"exifreader@{vendor.EXIF_READER.version}"]]
    next(empty_cache.rglob("*.tgz")).write_bytes(b"cut")
    assert vendor.vendor_files()["vendor/exifreader.js"] == b"script"
    assert len(fetched) == 2


def test_a_package_with_other_content_is_refused(fetched, monkeypatch, empty_cache):
    monkeypatch.setattr(vendor, "PACKAGES", [vendor.EXIF_READER])
    with pytest.raises(InputError, match="not the published exifreader"):
        vendor.vendor_files()
    assert not list(empty_cache.rglob("*.tgz"))


def test_without_npm_it_says_how_to_get_it(
    refused, trained_dual, monkeypatch, empty_cache, tmp_path
):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    assert "install Node.js" in refused("export", trained_dual, "--app", tmp_path / "app")
    assert not (tmp_path / "app").exists()
