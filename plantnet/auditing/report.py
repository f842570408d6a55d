"""An audit's findings as sentences, and as a page with the photos side by side."""

from pathlib import Path
from typing import Any

import numpy as np

from plantnet.auditing import embeddings
from plantnet.errors import some
from plantnet.photos.pixels import pixel_store
from plantnet.photos.sources import Listing
from plantnet.reports.pages import write_page
from plantnet.reports.tables import Table

SETS = {
    "label_conflicts": ("One photo under several labels", "Training leaves these out."),
    "leaks": (
        "Leaks across the given split",
        "Training drops the twins of held-out photos.",
    ),
    "identical_groups": ("Identical files", "Each set counts once."),
    "copy_groups": ("Resized, re-encoded, flipped or turned copies", "Each set shares a fold."),
    "burst_groups": ("Bursts and close look-alikes", "Each set shares a fold."),
}
CUES = {"image_size": "Image size", "border": "The border"}
MOST_SETS = 24
MOST_IN_A_SET = 6


def class_table(findings: dict[str, Any]) -> Table:
    rows = [[name, str(n["files"]), str(n["distinct"])] for name, n in findings["classes"].items()]
    return Table(["Class", "Files", "Distinct photos"], rows)


def sentences(findings: dict[str, Any]) -> list[str]:
    lines = [f"{findings['files']} readable photos in {len(findings['classes'])} classes."]
    for key, title in (("unreadable", "Unreadable"), ("left_out", "Left out")):
        named = some((f"{entry['path']} ({entry['reason']})" for entry in findings[key]), 3)
        lines.append(f"{title}: {len(findings[key])}{': ' if named else '.'}{named}")
    lines += [
        f"Spelt in several ways, and counted here as one class: {some(map(repr, spellings))}."
        for spellings in findings["spelling_variants"]
    ]
    lines.append(f"Byte-for-byte copies of other files: {findings['identical_copies']}.")
    for key, (title, _) in SETS.items():
        if findings[key] is None:
            lines.append(f"{title}: not checked.")
            continue
        files = sum(map(len, findings[key]))
        count = f"{files} files in {len(findings[key])} sets" if files else "none"
        lines.append(f"{title}: {count}.")
    if findings["groups_across_splits"]:
        lines.append(f"Groups in several splits: {some(findings['groups_across_splits'])}.")
    for key, cue in findings["shortcuts"].items():
        lines.append(
            f"{CUES[key]} alone predicts the class {cue['accuracy']:.0%} of the time (chance "
            f"{cue['chance']:.0%}): {'a shortcut' if cue['flagged'] else 'no shortcut found'}."
        )
    if not findings["shortcuts"]:
        return [*lines, "Too few photos or classes to look for shortcuts and wrong labels."]
    suspects = findings["suspect_labels"]
    return [
        *lines,
        f"Labels worth a second look: {'not checked' if suspects is None else len(suspects)}.",
    ]


def write_audit_page(path: Path, findings: dict[str, Any], listing: Listing) -> None:
    hashes = dict(zip(listing.photos["path"], listing.photos["sha256"], strict=True))
    store = pixel_store(embeddings.SIZE)

    def pictured(photo: dict[str, Any], remark: str) -> tuple[np.ndarray, str]:
        return store.rows([hashes[photo["path"]]])[:][0], f"{remark}: {photo['path']}"

    sections = [
        {
            "title": title,
            "note": note,
            "hidden": max(len(findings[key]) - MOST_SETS, 0),
            "sets": [
                [pictured(p, f"{p['label']} {p['split']}".strip()) for p in photos[:MOST_IN_A_SET]]
                for photos in findings[key][:MOST_SETS]
            ],
        }
        for key, (title, note) in SETS.items()
        if findings[key]
    ]
    suspects = [
        pictured(p, f"{p['label']}, but looks like {p['suggested']} ({p['confidence']:.0%})")
        for p in (findings["suspect_labels"] or [])[: 2 * MOST_SETS]
    ]
    unusable = [list(entry.values()) for entry in findings["unreadable"] + findings["left_out"]]
    write_page(
        path,
        "audit.html",
        title=f"Audit of {findings['root']}",
        sentences=sentences(findings),
        classes=class_table(findings),
        unusable=Table(["File", "Why"], unusable[:200]),
        suspects=suspects,
        sections=sections,
    )
