"""What adapting a run changed, as a table and in sentences."""

from plantnet.errors import some
from plantnet.reports.tables import Table, with_interval
from plantnet.runs.metrics import Adaptation, Change


def change_table(adaptation: Adaptation) -> Table:
    rows = [_row("New photos", adaptation.farm), _row("At home", adaptation.home)]
    return Table(["Accuracy (95% interval)", "Before", "After", "Change"], rows)


def sentences(adaptation: Adaptation) -> list[str]:
    found = [
        f"It was adapted from {adaptation.run} with {adaptation.labelled:,} labelled photos. "
        "Each was scored while held out, and the model then learned from them all. Suggested "
        "photos are typical ones, so for a score to quote, evaluate on others."
    ]
    _, least, most = adaptation.farm.difference
    if most < 0:
        found.append("It did worse on them than the old run; check the labels, or label more.")
    elif least <= 0:
        found.append("These photos do not show that it is better; more labels would tell.")
    if (fall := -adaptation.home.difference[0]) > 0:
        found.append(f"Its accuracy at home fell by {100 * fall:.1f} points.")
    if not adaptation.familiar:
        found.append(
            "Too few classes have labels to vouch for the new setting, so its photos are flagged "
            "as before; label the other classes too, and adapt again."
        )
    if adaptation.added_classes:
        found.append(f"New classes: {some(adaptation.added_classes, 8)}.")
    if adaptation.unlabelled_classes:
        found.append(
            f"It keeps {some(adaptation.unlabelled_classes, 8)}, but has no label for them from "
            "the new setting, so it may miss them there."
        )
    return found


def _row(name: str, change: Change) -> list[str]:
    gain, least, most = change.difference
    return [
        f"{name}, {change.photos:,}",
        with_interval(*change.before),
        with_interval(*change.after),
        f"{gain:+.3f} ({least:+.3f} to {most:+.3f})",
    ]
