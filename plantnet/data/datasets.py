"""A LightningDataModule for each data set."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from filelock import FileLock
from torchvision import datasets
from torchvision.datasets.utils import check_integrity

from plantnet.console import say
from plantnet.csvfile import read_csv
from plantnet.data.datamodule import PhotoDataModule
from plantnet.data.downloads import FAILURES, download_from_any, download_zip
from plantnet.errors import InputError, require_whole
from plantnet.files import data_dir
from plantnet.photos.demo import LESIONS, draw_leaf
from plantnet.photos.folders import find_photos
from plantnet.photos.sources import Listing, list_arrays, list_folder
from plantnet.photos.twins.marking import ID_LENGTH


@dataclass(eq=False, repr=False)
class Folder(PhotoDataModule):
    """The user's own photos: class folders, or any folder with a table of labels."""

    name = "folder"
    labels: str | None = None
    columns: dict[str, str | None] | None = None
    class_folders: str | None = None

    def list_photos(self) -> Listing:
        roots = self.locations()
        if not roots:
            raise InputError("data=folder needs a folder of photos; add data.root=PHOTOS.")
        labels = Path(self.labels).expanduser() if self.labels else None
        return list_folder(roots, labels, self.columns, self.class_folders)


@dataclass(eq=False, repr=False)
class Demo(PhotoDataModule):
    name = "synthetic-demo"
    per_class: int = 100

    def list_photos(self) -> Listing:
        require_whole("data.per_class", self.per_class, 1)
        drawn = [(label, seed) for label in LESIONS for seed in range(self.per_class)]
        images = np.stack([draw_leaf(*leaf) for leaf in drawn])
        return list_arrays(self.name, images, [label for label, _ in drawn], [""] * len(drawn))


class NamedSet(PhotoDataModule):
    """A public set, kept under `$PLANTNET_DATA` unless `root` says otherwise."""

    page: ClassVar[str]

    def locations(self) -> list[Path]:
        return super().locations() or [data_dir() / self.name]

    def location(self) -> Path:
        root, *others = self.locations()
        if others:
            raise InputError(f"data={self.name} takes one data.root; for several, use data=folder.")
        return root

    def by_hand(self) -> str:
        return f"get it from {self.page} and unpack it into {self.location()}"

    def _not_downloaded(self, error: Exception) -> InputError:
        cause = " ".join(str(error).split())[:150]
        return InputError(
            f"Could not download {self.name} ({cause}); {self.by_hand()}, "
            "or set data.root to your copy."
        )


@dataclass(eq=False, repr=False)
class ZippedSet(NamedSet):
    url: str = ""

    def list_photos(self) -> Listing:
        root = self.location()
        if _absent(root):
            root.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(root.with_name(f".{root.name}.lock")):
                if _absent(root):
                    self._download(root)
        return list_folder(root)

    def flaw(self, photos: pd.DataFrame) -> str | None:
        """How these photos differ from the published set, if they do."""
        raise NotImplementedError

    def _download(self, root: Path) -> None:
        say(f"Downloading {self.name} into {root}")
        try:
            download_zip(self.url, root, self._require_published)
        except FAILURES as error:
            raise self._not_downloaded(error) from None

    def _require_published(self, folder: Path) -> None:
        if flaw := self.flaw(list_folder(folder).photos):
            raise InputError(flaw)


class Sugarcane(ZippedSet):
    """Daphal and Koli (2022), doi 10.17632/9424skmnrk.1, CC BY 4.0."""

    name = "sugarcane"
    page = "https://data.mendeley.com/datasets/9424skmnrk/1"

    def list_photos(self) -> Listing:
        listing = super().list_photos()
        if flaw := self.flaw(listing.photos):
            say(f"{listing.name} is not the published set ({flaw}), so its folds differ too.")
        return listing

    def flaw(self, photos: pd.DataFrame) -> str | None:
        published = _sugarcane_manifest()
        expected = set(zip(published["id"], published["label"], strict=True))
        found = set(zip(photos["sha256"].str[:ID_LENGTH], photos["label"], strict=True))
        if found == expected:
            return None
        return f"{len(expected - found)} photos are missing and {len(found - expected)} are unknown"

    def known_twins(self) -> dict[str, str]:
        """Shipped, as rounding could otherwise give another machine other folds."""
        published = _sugarcane_manifest()
        return {i: twin or i for i, twin in zip(published["id"], published["twin"], strict=True)}


class Flower299(ZippedSet):
    name = "flower299"
    page = "https://www.kaggle.com/datasets/bogdancretu/flower299"

    def flaw(self, photos: pd.DataFrame) -> str | None:
        count = photos["label"].nunique()
        return None if count == 299 else f"it has {count} classes, not 299"


class Archive(NamedTuple):
    urls: list[str]
    file: Path
    md5: str


class TorchvisionSet(NamedSet):
    """Read by torchvision, unless the folder holds image files."""

    loader: ClassVar[Any]

    def list_photos(self) -> Listing:
        root = self.location()
        if root.is_file() or (root.is_dir() and find_photos(root)):
            return list_folder(root)
        try:
            train, test = (self.loader(root, part) for part in (True, False))
        except RuntimeError:
            train, test = self._download(root)
        labels = [s.classes[i] for s in (train, test) for i in np.asarray(s.targets).tolist()]
        images = np.concatenate([np.asarray(train.data), np.asarray(test.data)])
        return list_arrays(str(root), images, labels, ["train"] * len(train) + ["test"] * len(test))

    def archives(self, root: Path) -> list[Archive]:
        raise NotImplementedError

    def _download(self, root: Path) -> list[Any]:
        """torchvision's own download has no timeout, so it is left only the unpacking."""
        say(f"Downloading {self.name} into {root}")
        root.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(root / ".lock"):
                for urls, file, md5 in self.archives(root):
                    if not check_integrity(file, md5):
                        download_from_any(urls, file, md5)
                return [self.loader(root, part, download=True) for part in (True, False)]
        except (*FAILURES, RuntimeError) as error:
            raise self._not_downloaded(error) from None


class Mnist(TorchvisionSet):
    name = "mnist"
    page = "https://ossci-datasets.s3.amazonaws.com/mnist/"
    loader = datasets.MNIST

    def archives(self, root: Path) -> list[Archive]:
        return [
            Archive([url + name for url in self.loader.mirrors], root / "MNIST/raw" / name, md5)
            for name, md5 in self.loader.resources
        ]

    def by_hand(self) -> str:
        names = ", ".join(name for name, _ in self.loader.resources)
        return f"get {names} from {self.page} and put them in {self.location() / 'MNIST/raw'}"


class Cifar10(TorchvisionSet):
    name = "cifar10"
    page = "https://www.cs.toronto.edu/~kriz/cifar.html"
    loader = datasets.CIFAR10

    def archives(self, root: Path) -> list[Archive]:
        return [Archive([self.loader.url], root / self.loader.filename, self.loader.tgz_md5)]


def _absent(root: Path) -> bool:
    return not root.exists() or (root.is_dir() and not any(root.iterdir()))


@cache
def _sugarcane_manifest() -> pd.DataFrame:
    return read_csv(Path(__file__).with_name("sugarcane.csv"))
