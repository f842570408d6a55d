"""Labels that a simple model, which did not see those photos, is confident are wrong."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression

from plantnet.auditing.records import Suspect
from plantnet.console import say, track
from plantnet.data.splits import deal
from plantnet.errors import InputError
from plantnet.models.backbone import TimmClassifier
from plantnet.models.devices import full_precision, usable_device
from plantnet.models.fusion import folded
from plantnet.photos.pixels import DECODER_VERSION, pixel_store
from plantnet.photos.store import Computed, Store, fill
from plantnet.photos.twins.plates import SOURCE, resized

MODEL = "mobilenetv2_100.ra_in1k"
SIZE = 128
BATCH = 32
# Small features regularise as C=0.01 would, an argument that scikit-learn is replacing.
SPREAD = 0.1
CONFIDENCE = 0.8  # in another class, that makes a label suspect


def suspect_labels(photos: pd.DataFrame, folds: int) -> list[Suspect] | None:
    """The surest first, or None if the weights cannot be had."""
    try:
        features = _embeddings(list(photos["sha256"])).astype(np.float32)
    except InputError:
        say(f"Could not download {MODEL} from huggingface.co, so wrong labels are not looked for.")
        return None
    features -= features.mean(0)
    features *= SPREAD / max(float(features.std()), 1e-6)
    probabilities = _held_out(features, photos, folds)
    guesses = photos[["path", "label"]].assign(
        suggested=probabilities.idxmax(axis=1), confidence=probabilities.max(axis=1).round(3)
    )
    differing = guesses[guesses["suggested"] != guesses["label"]]
    sure = differing[differing["confidence"] >= CONFIDENCE]
    ranked = sure.sort_values("confidence", ascending=False, kind="stable")
    return [Suspect(*row) for row in ranked.itertuples(index=False)]


def _held_out(features: np.ndarray, photos: pd.DataFrame, folds: int) -> pd.DataFrame:
    """Each photo's class probabilities, from a model that saw neither it nor its twins."""
    labels = photos["label"].to_numpy()
    classes = pd.Index(sorted(set(labels)))
    probabilities = np.zeros((len(photos), len(classes)))
    fold_of = deal(photos["label"], photos["twin"], folds)
    for fold in np.unique(fold_of):
        held = fold_of == fold
        model = LogisticRegression(tol=1e-3, class_weight="balanced")
        model.fit(features[~held], labels[~held])
        columns = classes.get_indexer(model.classes_)
        probabilities[np.ix_(held, columns)] = model.predict_proba(features[held])
    return pd.DataFrame(probabilities, photos.index, classes)


def _embeddings(hashes: Sequence[str]) -> np.ndarray:
    """One row for each photo, which must be in the pixel store at `SOURCE`."""

    def embed(missing: list[str]) -> Computed:
        device = usable_device()
        with torch.random.fork_rng(devices=[]):
            network = folded(TimmClassifier(2, MODEL, SIZE, freeze="all").eval()).to(device)
        batches = pixel_store(SOURCE).rows(missing).batches(BATCH)
        keys = iter(missing)
        for batch in track(batches, "Checking labels", math.ceil(len(missing) / BATCH)):
            pixels = torch.from_numpy(np.stack([resized(photo, SIZE) for photo in batch]))
            with torch.no_grad(), full_precision():
                rows = network.embed(pixels.to(device)).half().cpu().numpy()
            yield from ((next(keys), [row]) for row in rows)

    store = Store(f"embeddings-v{DECODER_VERSION}-{MODEL}-{SIZE}")
    fill([store], hashes, embed)
    return store.rows(hashes)[:]
