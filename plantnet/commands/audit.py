"""`plantnet audit`."""

import json
from argparse import Namespace

from plantnet.auditing.findings import audit
from plantnet.auditing.report import class_table, sentences, write_audit_page
from plantnet.console import results, say, show_table
from plantnet.files import new_folder, refuse_inside, write_json
from plantnet.photos.sources import list_folder
from plantnet.runs.folder import require_empty


def main(arguments: Namespace) -> None:
    out = arguments.out or new_folder("audit")
    refuse_inside(out, arguments.photos[0], "--out FOLDER")
    if not (out / "audit.json").exists():
        require_empty(out, "an audit")
    columns = dict(column.partition("=")[::2] for column in arguments.column)
    listing = list_folder(arguments.photos[0], arguments.labels, columns)
    findings = audit(listing, "copies" if arguments.no_bursts else "bursts")
    write_json(out / "audit.json", findings)
    write_audit_page(out / "audit.html", findings, listing)
    if arguments.json:
        print(json.dumps(findings, indent=1))
    else:
        show_table(*class_table(findings))
        results.print("\n".join(sentences(findings)))
    say(f"With the photos side by side: {out / 'audit.html'}")
