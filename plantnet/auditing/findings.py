"""What is wrong with a set of photos, before any training."""

import pandas as pd

from plantnet.auditing.records import ClassCount, Cue, Findings, Member, Sets, Suspect, Unusable
from plantnet.photos.catalog import Catalog
from plantnet.photos.twins.conflicts import differ_within
from plantnet.photos.twins.duplicates import THUMBNAIL
from plantnet.scoring.shortcuts import find_shortcuts

FOLDS = 5
SHORTCUT_SAMPLE = 2500
CUE_KEYS = {"size": "image_size", "border": "border"}


def find_faults(catalog: Catalog, spelling_variants: list[list[str]], bursts: bool) -> Findings:
    photos = catalog.photos
    labelled = photos[photos["label"] != ""]
    counts = labelled.groupby("label").agg(files=("path", "size"), distinct=("copy", "nunique"))
    undisputed = labelled[~labelled["twin"].isin(catalog.conflicts["twin"])]
    straddling = labelled[differ_within(labelled, "site", "split") & (labelled["site"] != "")]
    probed = _probed(labelled.drop(catalog.conflicts.index))
    return Findings(
        root=catalog.listing.name,
        files=len(photos),
        unlabelled=len(photos) - len(labelled),
        classes={name: ClassCount(*row) for name, *row in counts.itertuples()},
        spelling_variants=spelling_variants,
        unreadable=_unusable(catalog.unreadable),
        left_out=_unusable(catalog.listing.left_out),
        identical_copies=len(photos) - photos["sha256"].nunique(),
        identical_groups=_sets(photos, "sha256", "path"),
        copy_groups=_sets(photos, "copy", "sha256"),
        burst_groups=_sets(photos, "twin", "copy") if bursts else None,
        label_conflicts=_sets(catalog.conflicts, "copy", "label"),
        differing_labels=_sets(undisputed, "twin", "label"),
        leaks=_sets(photos, "twin", "split"),
        groups_across_splits=sorted(set(straddling["site"])),
        shortcuts=_shortcuts(probed, catalog) if len(probed) else {},
        suspect_labels=_suspects(probed) if bursts and len(probed) else None,
    )


def _probed(photos: pd.DataFrame) -> pd.DataFrame:
    """One copy of each photo, in the classes that are large enough to both learn and test."""
    distinct = photos.drop_duplicates("copy")
    probed = distinct[distinct.groupby("label")["twin"].transform("nunique") >= FOLDS]
    return probed if probed["label"].nunique() >= 2 else probed[:0]


def _shortcuts(photos: pd.DataFrame, catalog: Catalog) -> dict[str, Cue]:
    by_twin = photos.assign(group=photos["twin"])
    found = find_shortcuts(by_twin, catalog.listing, THUMBNAIL, SHORTCUT_SAMPLE)
    return {CUE_KEYS[cue.cue]: Cue(cue.accuracy, cue.chance, cue.flagged) for cue in found}


def _suspects(photos: pd.DataFrame) -> list[Suspect] | None:
    from plantnet.auditing.suspects import suspect_labels  # the one check that needs torch

    return suspect_labels(photos, FOLDS)


def _unusable(reasons: dict[str, str]) -> list[Unusable]:
    return [Unusable(path, reason) for path, reason in sorted(reasons.items())]


def _sets(photos: pd.DataFrame, same: str, different: str) -> Sets:
    """Photos that agree in one column and differ in another, the largest sets first."""
    mixed = photos[differ_within(photos, same, different)].sort_values("path")
    members = [Member(*row) for row in mixed[["path", "label", "split"]].itertuples(index=False)]
    sets = [[members[row] for row in rows] for rows in mixed.groupby(same).indices.values()]
    return sorted(sets, key=len, reverse=True)
