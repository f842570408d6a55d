"""`plantnet audit`."""

import json
from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from plantnet.auditing.findings import find_faults
from plantnet.auditing.page import label_table, write_audit_page
from plantnet.auditing.records import Findings
from plantnet.auditing.report import class_table, sentences
from plantnet.console import pasteable, results, say, show_table
from plantnet.files import new_folder, refuse_inside, write_json
from plantnet.outputs import Outputs
from plantnet.photos.catalog import build_catalog
from plantnet.photos.names import name_variants, settle_names
from plantnet.photos.sources import Listing, list_folder
from plantnet.photos.twins.plates import SOURCE
from plantnet.runs.folder import require_empty

RECORD = "audit.json"
PAGE = "audit.html"


def main(arguments: Namespace) -> None:
    out = arguments.out or new_folder("audit")
    findings = audit_into(
        out,
        arguments.photos,
        arguments.labels,
        dict(arguments.column),
        arguments.class_folders,
        arguments.rename,
        bursts=not arguments.no_bursts,
    )
    if arguments.json:
        print(json.dumps(asdict(findings), indent=1))
    else:
        if findings.classes:
            show_table(*class_table(findings))
        results.print("\n".join(sentences(findings)))
    say(f"See the photos, and keep, relabel or drop them: {out / PAGE}")


def audit_into(
    out: Path,
    photos: Sequence[Path],
    labels: Path | None = None,
    columns: Mapping[str, str | None] | None = None,
    class_folders: str | None = None,
    rename: Path | None = None,
    bursts: bool = True,
) -> Findings:
    """Audits the folders as one set, and writes audit.json and audit.html."""
    for root in photos:
        refuse_inside(out, root, "--out FOLDER")
    audited_before = (out / RECORD).is_file() and b'"identical_copies"' in (
        out / RECORD
    ).read_bytes()
    if not audited_before:
        require_empty(out, "an audit")
    outputs = Outputs(out, "audit", "--out FOLDER", own=audited_before)
    outputs.check([RECORD, PAGE])

    listing = list_folder(photos, labels, columns, class_folders, keep_unlabelled=True)
    renamed = settle_names(listing.photos, "keep", rename)
    variants = name_variants(renamed["label"])
    listing.photos = settle_names(renamed, "merge")
    table = label_table(listing.photos)
    if labels:
        listing = _without_dropped(listing)
    catalog = build_catalog(listing, [SOURCE] if bursts else [], "bursts" if bursts else "copies")
    findings = find_faults(catalog, variants, bursts)

    with outputs.writing(RECORD) as scratch:
        write_json(scratch, asdict(findings))
    with outputs.writing(PAGE) as scratch:
        write_audit_page(scratch, findings, catalog, table, _next_commands(photos))
    return findings


def _without_dropped(listing: Listing) -> Listing:
    """In a table that has labels, a photo with none is one that the user has dropped."""
    dropped = listing.photos["label"] == ""
    if dropped.all():
        return listing
    reasons = dict.fromkeys(listing.photos.loc[dropped, "path"], "no label in the table")
    return replace(listing, photos=listing.photos[~dropped], left_out=listing.left_out | reasons)


def _next_commands(photos: Sequence[Path]) -> list[str]:
    root = photos[0] if len(photos) == 1 else f"[{','.join(map(str, photos))}]"
    return [
        pasteable("plantnet", "audit", *photos, "--labels", "labels.csv"),
        pasteable(
            "plantnet", "train", "data=folder", f"data.root={root}", "data.labels=labels.csv"
        ),
    ]
