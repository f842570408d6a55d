"""How many test photos have a copy in training, in sets made of edited copies of real photos."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

from plantnet.commands.process import prepare_process
from plantnet.data.splits import SplitRule, split_photos
from plantnet.photos.catalog import build_catalog
from plantnet.photos.decode import open_upright
from plantnet.photos.sources import list_folder
from plantnet.runs.seen import SeenPhotos

FOLDS = 10


def edited(photo: Image.Image, random: np.random.Generator, watermark: bool) -> Image.Image:
    """Turned up to 20 degrees, cropped to 80% a side, mirrored half of the time, and relit."""
    photo = photo.rotate(random.uniform(-20, 20), Image.Resampling.BILINEAR)
    kept = np.array(photo.size) * random.uniform(0.8, 1, 2)
    corner = random.uniform(0, photo.size - kept)
    photo = photo.crop((*corner, *(corner + kept)))
    if random.random() < 0.5:
        photo = photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    for quality in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        photo = quality(photo).enhance(random.uniform(0.75, 1.25))
    if watermark:
        font = ImageFont.load_default(photo.width / 8)
        middle = (photo.width / 2, photo.height / 2)
        ImageDraw.Draw(photo).text(middle, "Leaf stock", "white", font, "mm")
    return photo


def leaked_share(photos: pd.DataFrame) -> float:
    """Over all folds."""
    leaked = []
    for fold in range(FOLDS):
        split = split_photos(photos, SplitRule(fold=fold, folds=FOLDS))[0]
        test, train = (split.loc[split["split"] == part, "original"] for part in ("test", "train"))
        leaked.append(test.isin(train))
    return pd.concat(leaked).mean()


def recognised_shares(photos: pd.DataFrame) -> tuple[float, float]:
    """Of a run on one copy of half of the originals: the other copies, and the other photos."""
    half = photos["original"] % 2 == 0
    trained = half & ~photos.duplicated("original")
    seen = SeenPhotos.of(list(photos.loc[trained, "sha256"]), near_copies=True)
    recognised = seen.recognises(list(photos["sha256"]))
    return recognised[half & ~trained].mean(), recognised[~half].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--photos", type=int, default=200)
    parser.add_argument("--copies", type=int, default=3)
    parser.add_argument("--watermark", action="store_true")
    arguments = parser.parse_args()
    prepare_process()
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as work:
        os.environ["PLANTNET_CACHE"] = f"{work}/cache"
        listing = list_folder(arguments.folder)
        paths = listing.photos.drop_duplicates("sha256").sort_values("sha256")["path"]
        folder = Path(work, "photos", "all")
        folder.mkdir(parents=True)
        for number, path in enumerate(paths[: arguments.photos]):
            original = open_upright(listing.locate(path))
            for copy in range(arguments.copies):
                file = folder / f"{number}-{copy}.jpg"
                edited(original, random, arguments.watermark).save(file, quality=80)
        photos = build_catalog(list_folder(folder.parent), []).photos
        photos["original"] = photos["path"].str.extract(r"(\d+)-")[0].astype(int)
        joined = (photos.groupby("twin")["original"].nunique() - 1).sum()
        print(f"Test photos with a copy in training: {leaked_share(photos):.1%} of {len(photos)}")
        print(f"Originals grouped with another: {joined} of {photos['original'].nunique()}")
        copies, others = recognised_shares(photos)
        print(f"A run recognises {copies:.1%} of its photos' copies, and {others:.1%} of others")


if __name__ == "__main__":
    main()
