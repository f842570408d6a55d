"""ImageNet embeddings of stored photos, to tell which ones show the same subject."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from plantnet.console import track
from plantnet.models.backbone import TimmClassifier
from plantnet.models.devices import best_accelerator
from plantnet.models.fusion import folded
from plantnet.photos.pixels import DECODER_VERSION, pixel_store
from plantnet.photos.store import Computed, Store, fill

# Fixed, whatever model is trained, so that all models get the same folds.
MODEL = "mobilenetv2_100.ra_in1k"
SIZE = 128
BATCH = 32


def embeddings(hashes: Sequence[str]) -> np.ndarray:
    """One row for each photo, which must be in the pixel store at `SIZE`."""

    def embed(missing: list[str]) -> Computed:
        remedy = "or skip the search for bursts with data.grouping=copies (audit: --no-bursts)"
        model = TimmClassifier(2, MODEL, SIZE, freeze="all", offline_remedy=remedy)
        device = best_accelerator()
        network = folded(model.eval()).to(device)
        batches = pixel_store(SIZE).rows(missing).batches(BATCH)
        keys = iter(missing)
        for pixels in track(batches, "Comparing photos", math.ceil(len(missing) / BATCH)):
            with torch.no_grad():
                rows = network.embed(torch.from_numpy(pixels).to(device)).half().cpu().numpy()
            yield from ((next(keys), [row]) for row in rows)

    store = Store(f"embeddings-v{DECODER_VERSION}-{MODEL}-{SIZE}")
    fill([store], hashes, embed)
    return store.rows(hashes)[:]
