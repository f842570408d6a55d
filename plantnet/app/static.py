"""The page as a folder of static files, with the model and all that runs it."""

import json
from collections.abc import Sequence
from pathlib import Path

import msgspec

from plantnet.app import vendor
from plantnet.app.about import PAGE, describe, manifest
from plantnet.outputs import Outputs
from plantnet.runs.folder import RunFolder

SERVICE_WORKER = "service-worker.js"
OF_THE_MODEL = ["model.onnx", "model_card.md", "about.json", "manifest.json"]


class StaticApp:
    """Making one checks the folder and gets the libraries, before the slow work on the model."""

    def __init__(self, folder: Path, title: str | None = None) -> None:
        self.folder = folder
        self._title = title
        self._outputs = Outputs(folder, "app", "--app DIR")
        sources = [file for file in sorted(PAGE.rglob("[!.]*")) if file.is_file()]
        self._files = {file.relative_to(PAGE).as_posix(): file.read_bytes() for file in sources}
        self._outputs.check([*self._files, *vendor.NAMES, *OF_THE_MODEL])
        self._files |= vendor.vendor_files()

    def write(self, runs: Sequence[RunFolder], graph: bytes, card: str) -> int:
        """Returns the app's size in bytes."""
        about = describe(runs, on_phone=True, title=self._title)
        contents = [graph, card.encode(), msgspec.json.encode(about), manifest(about)]
        files = self._files | dict(zip(OF_THE_MODEL, contents, strict=True))
        worker = files.pop(SERVICE_WORKER)
        hashes = {name: vendor.integrity_of(content) for name, content in files.items()}
        # Last, so that a phone sees no new version before all of it is there.
        files[SERVICE_WORKER] = f"const FILES = {json.dumps(hashes, indent=1)};\n".encode() + worker
        for name, content in files.items():
            self._outputs.write(name, content)
        return sum(map(len, files.values()))
