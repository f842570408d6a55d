"""The audit's page: each finding's photos, the surest first, to keep, relabel or drop."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from plantnet.auditing import report
from plantnet.auditing.records import Findings
from plantnet.photos.catalog import Catalog
from plantnet.photos.twins.conflicts import differ_within
from plantnet.reports.review import ReviewPhoto, ReviewSection, write_review
from plantnet.reports.tables import Table

# With more, the page opens slowly, and each photo gets too few pixels to judge.
MOST_PHOTOS = 1000
MOST_IN_A_SET = 40
MOST_UNUSABLE = 200
NOTHING_TO_DO = "Training keeps each set on one side of the split, so nothing needs doing."
LEAK_ADVICE = "Training leaves out the training side by itself. To decide yourself, drop one side."


class Topic(NamedTuple):
    """A kind of finding, with all of its sets."""

    title: str
    advice: str
    sets: list[list[ReviewPhoto]]
    needs_action: bool = True


def write_audit_page(
    page: Path, findings: Findings, catalog: Catalog, table: pd.DataFrame, commands: list[str]
) -> None:
    """`table` is what the page downloads, and `commands` show how to use it."""
    topics = [topic for topic in _topics(findings, catalog) if topic.sets]
    sections, room = [], MOST_PHOTOS
    for topic in topics:
        sections.append(_section(topic, room))
        room -= sum(map(len, sections[-1].sets))
    unusable = [[file.path, file.reason] for file in findings.unreadable + findings.left_out]
    write_review(
        page,
        f"Audit of {findings.root}",
        table,
        list(findings.classes),
        sections,
        "audit.html",
        topics=topics,
        sentences=report.sentences(findings),
        commands=commands,
        class_table=report.class_table(findings),
        unusable=Table(["File", "Why"], unusable[:MOST_UNUSABLE]),
        unusable_count=len(unusable),
    )


def label_table(photos: pd.DataFrame) -> pd.DataFrame:
    """A row for every photo, so that `train` reads from it just what the audit did."""
    table = photos[["path", "label"]].copy()
    if photos["site"].any():
        table["group"] = photos["site"]
    if photos["split"].any():
        # A photo that gets its first label on the page must have a split too.
        table["split"] = photos["split"].replace("", "train")
    return table.sort_values("path")


def _topics(findings: Findings, catalog: Catalog) -> list[Topic]:
    """Each set of twins is shown once and whole, under the first topic that fits it."""
    photos = catalog.photos[catalog.photos["twin"].duplicated(keep=False)]
    unshown = _twin_sets(photos, catalog)

    def take(fits: pd.Series) -> list[list[ReviewPhoto]]:
        twins = set(photos.loc[fits, "twin"])
        return [unshown.pop(twin) for twin in list(unshown) if twin in twins]

    conflicts = take(photos["path"].isin(catalog.conflicts["path"]))
    differing = take(differ_within(photos, "twin", "label"))
    copy_leaks = take(differ_within(photos, "copy", "split"))
    burst_leaks = take(differ_within(photos, "twin", "split"))
    bursts = take(differ_within(photos, "twin", "copy"))
    copies = take(differ_within(photos, "copy", "sha256"))
    suspects = [
        ReviewPhoto(
            suspect.path,
            catalog.listing.locate(suspect.path),
            guess=suspect.suggested,
            note=f"looks like {suspect.suggested} ({suspect.confidence:.0%})",
        )
        for suspect in findings.suspect_labels or []
    ]
    return [
        Topic(
            report.CONFLICTS,
            "Training leaves these out until they agree. Give each set one label, or drop it.",
            conflicts,
        ),
        Topic(
            report.DIFFERING,
            "These differ in a spot or in their view, so both labels can be right, as before and "
            "after infection. Training uses them all. If one label is wrong, correct it.",
            differing,
        ),
        Topic("Copies on both sides of the split", LEAK_ADVICE, copy_leaks),
        Topic("Second shots on both sides of the split", LEAK_ADVICE, burst_leaks),
        Topic(
            report.SUSPECTS,
            "A simple model that did not see these photos is confident of another class. "
            "It can be wrong too, so judge by the photo.",
            [[photo] for photo in suspects],
        ),
        Topic(report.IDENTICAL, "Training counts each set once.", list(unshown.values()), False),
        Topic(report.COPIES, NOTHING_TO_DO, copies, needs_action=False),
        Topic(report.BURSTS, NOTHING_TO_DO, bursts, needs_action=False),
    ]


def _twin_sets(photos: pd.DataFrame, catalog: Catalog) -> dict[str, list[ReviewPhoto]]:
    """By twin, with sets of identical files first, then of copies, and then of second shots."""
    identical = photos["sha256"].duplicated(keep=False)
    copied = photos["copy"].duplicated(keep=False)
    doubt = 2 - identical.astype(int) - copied.astype(int)
    ranked = photos.assign(
        doubt=doubt,
        set_doubt=doubt.groupby(photos["twin"]).transform("max"),
        # One photo of each label and split leads, so that a set that is cut still shows its fault.
        repeat=photos.duplicated(["twin", "label", "split"]),
    ).sort_values(["set_doubt", "twin", "repeat", "path"])
    sets: dict[str, list[ReviewPhoto]] = {}
    for row in ranked.itertuples():
        kind = ("identical file", "copy", "another shot")[row.doubt]
        note = f"{kind}, in {row.split}" if row.split else kind
        photo = ReviewPhoto(row.path, catalog.listing.locate(row.path), note=note)
        sets.setdefault(row.twin, []).append(photo)
    return sets


def _section(topic: Topic, room: int) -> ReviewSection:
    """As many of the topic's sets as `room` photos allow, and a word on the rest."""
    shown = []
    for photos in topic.sets:
        room -= len(photos[:MOST_IN_A_SET])
        if room < 0:
            break
        shown.append(photos[:MOST_IN_A_SET])
    note = topic.advice
    if hidden := sum(map(len, topic.sets)) - sum(map(len, shown)):
        note += f" This page has no room for {report.counted(hidden, 'more photo')} of this kind"
        note += ", which audit.json lists."
        if topic.needs_action:
            note += " Audit again with your table: what you correct or drop makes room."
    return ReviewSection(topic.title, note, shown, folded=not topic.needs_action)
