"""Simple models, scored on photos they did not see, that expose shortcuts and wrong labels."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from plantnet.data.splits import deal

FOLDS = 5
# A cue is flagged if it closes this share of the gap from chance to perfect, and not by luck.
SHORTCUT_GAIN = 0.1
SHORTCUT_P = 0.001
# A label is suspect if another class gets at least this probability.
SUSPECT_CONFIDENCE = 0.8


def size_shortcut(photos: pd.DataFrame, sizes: np.ndarray) -> dict[str, Any]:
    features = np.column_stack([sizes, sizes[:, 0] / sizes[:, 1]])
    return _shortcut(DecisionTreeClassifier(min_samples_leaf=3, random_state=0), features, photos)


def border_shortcut(photos: pd.DataFrame, thumbnails: np.ndarray) -> dict[str, Any]:
    """From the colour of the outermost sixteenth of each side."""
    ring = np.ones(thumbnails.shape[1:3], bool)
    ring[1:-1, 1:-1] = False
    border = thumbnails[:, ring].astype(np.float32)
    features = np.column_stack([border.mean(1), border.std(1)])
    neighbours = int(np.clip(len(photos) / photos["label"].nunique() / 4, 1, 15))
    # Whitened, or brightness would drown a tint.
    whitened = np.linalg.svd(features - features.mean(0), full_matrices=False)[0]
    return _shortcut(KNeighborsClassifier(neighbours), whitened, photos)


def suspect_labels(photos: pd.DataFrame, embeddings: np.ndarray) -> list[dict[str, Any]]:
    features = embeddings.astype(np.float32)
    features -= features.mean(0)
    features /= max(features.std(), 1e-6)
    model = LogisticRegression(C=0.01, tol=1e-3, class_weight="balanced")
    probabilities = _held_out(model, features, photos)
    guesses = photos[["path", "label"]].assign(
        suggested=probabilities.idxmax(axis=1), confidence=probabilities.max(axis=1).round(3)
    )
    suspect = (guesses["suggested"] != guesses["label"]) & (
        guesses["confidence"] >= SUSPECT_CONFIDENCE
    )
    return guesses[suspect].sort_values("confidence", ascending=False).to_dict("records")


def _shortcut(model: Any, features: np.ndarray, photos: pd.DataFrame) -> dict[str, Any]:
    right = _held_out(model, features, photos).idxmax(axis=1) == photos["label"]
    chance = float(photos["label"].value_counts(normalize=True).max())
    p = stats.binomtest(int(right.sum()), len(right), chance, "greater").pvalue
    flagged = (right.mean() - chance) / (1 - chance) > SHORTCUT_GAIN and p < SHORTCUT_P
    return {"accuracy": float(right.mean()), "chance": chance, "flagged": bool(flagged)}


def _held_out(model: Any, features: np.ndarray, photos: pd.DataFrame) -> pd.DataFrame:
    """Each photo's class probabilities, from a model that saw neither it nor its twins."""
    labels = photos["label"].to_numpy()
    classes = pd.Index(sorted(set(labels)))
    probabilities = np.zeros((len(photos), len(classes)))
    fold_of = deal(photos["label"], photos["twin"], FOLDS)
    for fold in np.unique(fold_of):
        held = fold_of == fold
        fitted = clone(model).fit(features[~held], labels[~held])
        columns = classes.get_indexer(fitted.classes_)
        probabilities[np.ix_(held, columns)] = fitted.predict_proba(features[held])
    return pd.DataFrame(probabilities, photos.index, classes)
