"""Cataloguing, grouping and paging on generated photos in 299 unequal classes."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from photos import generate

from plantnet.commands.process import prepare_process
from plantnet.data.splits import SplitRule, split_photos
from plantnet.photos.catalog import build_catalog
from plantnet.photos.pixels import pixel_store
from plantnet.photos.sources import list_folder
from plantnet.photos.twins.plates import SOURCE

CLASSES = 299


def own_memory_gb() -> float:
    """Memory that the system cannot take back, unlike the store's pages. Linux only."""
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["RssAnon"].split()[0]) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=int)
    count = parser.parse_args().photos
    prepare_process()
    with tempfile.TemporaryDirectory() as work:
        os.environ["PLANTNET_CACHE"] = f"{work}/cache"
        generate(Path(work, "photos"), count, np.linspace(1, 4, CLASSES), (128, 128))
        last = time.process_time()

        def done(step: str) -> None:
            nonlocal last
            print(
                f"{step}: {time.process_time() - last:.1f} core-seconds, {own_memory_gb():.2f} GB"
            )
            last = time.process_time()

        listing = list_folder(Path(work, "photos"))
        done("list and hash")
        build_catalog(listing, [SOURCE], "identical")
        done("decode and store")
        photos = build_catalog(listing, [SOURCE]).photos
        done(f"find copies and bursts ({photos['twin'].nunique()} groups)")
        split_photos(photos, SplitRule(folds=5, val_fraction=0.1))
        done("split")
        rows = pixel_store(SOURCE).rows(photos["sha256"])
        random = np.random.default_rng(0)
        read = sum(rows[b].nbytes for b in np.array_split(random.permutation(count), count // 32))
        done(f"read {read / 1e9:.1f} GB in shuffled batches")


if __name__ == "__main__":
    main()
