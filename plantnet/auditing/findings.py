"""What is wrong with a set of photos, before any training."""

from typing import Any

import numpy as np
import pandas as pd

from plantnet.auditing import embeddings, probes
from plantnet.parallel import in_parallel
from plantnet.photos.catalog import build_catalog
from plantnet.photos.decode import stored_size
from plantnet.photos.names import name_variants, settle_names
from plantnet.photos.pixels import pixel_store
from plantnet.photos.sources import Listing
from plantnet.photos.twins.duplicates import THUMBNAIL


def audit(listing: Listing, grouping: str = "bursts") -> dict[str, Any]:
    """The findings, as plain JSON values; docs/photos.md describes them."""
    variants = name_variants(listing.photos["label"])
    listing.photos = settle_names(listing.photos, "merge")
    catalog = build_catalog(listing, [embeddings.SIZE], grouping)
    photos = catalog.photos
    distinct = photos.drop(catalog.conflicts.index).drop_duplicates("copy")
    counts = photos.groupby("label").agg(files=("path", "size"), distinct=("copy", "nunique"))
    findings = {
        "root": listing.name,
        "files": len(photos),
        "classes": counts.to_dict("index"),
        "spelling_variants": variants,
        "unreadable": _reasons(catalog.unreadable),
        "left_out": _reasons(listing.left_out),
        "identical_copies": len(photos) - photos["sha256"].nunique(),
        "identical_groups": _sets(photos, "sha256", "path"),
        "copy_groups": _sets(photos, "copy", "sha256"),
        "burst_groups": _sets(photos, "twin", "copy") if grouping == "bursts" else None,
        "label_conflicts": _sets(catalog.conflicts, "copy", "label"),
        "leaks": _sets(photos, "twin", "split"),
        "groups_across_splits": _straddling_sites(photos),
        "shortcuts": {},
        "suspect_labels": None,
    }
    # Too rare a class cannot be both learned and tested.
    probed = distinct[distinct.groupby("label")["twin"].transform("nunique") >= probes.FOLDS]
    if probed["label"].nunique() >= 2:
        hashes = list(probed["sha256"])
        sizes = list(in_parallel(lambda p: stored_size(listing.locate(p)), list(probed["path"])))
        findings["shortcuts"] = {
            "image_size": probes.size_shortcut(probed, np.array(sizes)),
            "border": probes.border_shortcut(probed, pixel_store(THUMBNAIL).rows(hashes)[:]),
        }
        if grouping == "bursts":
            findings["suspect_labels"] = probes.suspect_labels(
                probed, embeddings.embeddings(hashes)
            )
    return findings


def _reasons(by_path: dict[str, str]) -> list[dict[str, str]]:
    return [{"path": path, "reason": reason} for path, reason in sorted(by_path.items())]


def _sets(photos: pd.DataFrame, same: str, different: str) -> list[list[dict[str, str]]]:
    """Photos that agree in one column and differ in another, the largest sets first."""
    mixed = photos[photos.groupby(same)[different].transform("nunique") > 1].sort_values("path")
    records = mixed[["path", "label", "split"]].to_dict("records")
    sets = [[records[row] for row in rows] for rows in mixed.groupby(same).indices.values()]
    return sorted(sets, key=len, reverse=True)


def _straddling_sites(photos: pd.DataFrame) -> list[str]:
    splits = photos[photos["site"] != ""].groupby("site")["split"].nunique()
    return list(splits.index[splits > 1])
