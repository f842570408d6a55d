"""Settles which class and group names are one: by their spelling, or by the user's table."""

import csv
import io
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from plantnet.console import say
from plantnet.errors import InputError, require_choice, some
from plantnet.photos.renames import read_renames
from plantnet.photos.spelling import alike_sets, spelling_keys


def settle_names(photos: pd.DataFrame, policy: str, rename: Path | None = None) -> pd.DataFrame:
    """The photos with their classes renamed, and with look-alike names refused, merged or kept."""
    require_choice("data.letter_case", policy, ("refuse", "merge", "keep"))
    if rename is not None:
        new_names = _new_names(rename, set(photos["label"]) - {""})
        photos = photos.assign(label=_replaced(photos["label"], new_names))
    if policy == "keep":
        return photos
    for column in ("label", "site"):
        variants = name_variants(photos[column])
        commonest = {name: alike[0] for alike in variants for name in alike[1:]}
        if variants and policy == "refuse":
            raise _look_alike(column, variants, commonest)
        photos = photos.assign(**{column: _replaced(photos[column], commonest)})
    return photos


def name_variants(names: pd.Series) -> list[list[str]]:
    """Names that differ only in case, separators, a plural or the like, the commonest first."""
    counts = names[names != ""].value_counts().sort_index()
    return alike_sets(counts.sort_values(ascending=False, kind="stable").index)


def match_classes(labels: pd.Series, classes: Sequence[str]) -> pd.Series:
    """The labels, spelt as a model's classes are. Those that match no class stay as they are.

    Call it after `settle_names`: look-alikes that are still apart then are meant to be.
    """
    return _replaced(labels, _respellings(set(labels) - {""}, classes))


def _respellings(names: Collection[str], known: Collection[str]) -> dict[str, str]:
    """For each name that is not known, the known one that it alone resembles, if any."""
    keys = {name: spelling_keys(name) for name in {*names, *known}}
    found = {}
    for name in set(names) - set(known):
        alike = [other for other in known if keys[other] & keys[name]]
        if len(alike) == 1 and sum(bool(keys[alike[0]] & keys[rival]) for rival in names) == 1:
            found[name] = alike[0]
    return found


def _replaced(names: pd.Series, new_names: dict[str, str]) -> pd.Series:
    return names.map(lambda name: new_names.get(name, name)) if new_names else names


def _look_alike(column: str, variants: list[list[str]], commonest: dict[str, str]) -> InputError:
    noun, remedy = "group", "spell them alike"
    if column == "label":
        rows = " | ".join(map(_csv_row, commonest.items()))
        noun, remedy = "class", f"give data.rename=FILE a table with the rows [ {rows} ]"
    examples = some((f"({some(map(repr, alike))})" for alike in variants), 3)
    return InputError(
        f"The {noun} names {examples} differ only in letter case or spelling. To join them, "
        f"{remedy}, or set data.letter_case=merge; to keep them apart, data.letter_case=keep."
    )


def _csv_row(cells: Sequence[str]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(cells)
    return text.getvalue()


def _new_names(file: Path, classes: set[str]) -> dict[str, str]:
    """The table's new name for each class that it lists. All rows apply at once."""
    table = read_renames(file, classes)
    respelt = _respellings(table, classes)
    new_names = {respelt.get(old, old): new for old, new in table.items()}
    if unused := [old for old in new_names if old not in classes]:
        say(f"{file.name}: no class here is called {some(map(repr, unused))}.")
    return new_names
